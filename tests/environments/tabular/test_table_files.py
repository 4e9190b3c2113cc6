import os

import pandas as pd
import pytest

from dpbandit import InputError
from dpbandit.environments.table import TableBandit
from dpbandit.environments.tabular import loading as table_loading


def csv(frame, **options):
    return frame.to_csv(index=False, **options)


SAME = {
    "plain": csv,
    "semicolons": lambda frame: csv(frame, sep=";"),
    "tabs": lambda frame: csv(frame, sep="\t"),
    "byte-order mark": lambda frame: "\ufeff" + csv(frame),
    "carriage returns": lambda frame: csv(frame, lineterminator="\r\n"),
    "all quoted": lambda frame: csv(frame, quoting=1),
    "spaces around names": lambda frame: csv(frame.rename(columns=" {} ".format)),
    "spaces around cells": lambda frame: csv(frame.assign(age=frame.age.map(" {} ".format))),
    "blank rows": lambda frame: csv(frame).replace("\n", "\n\n,,,,,\n  \n,\n", 9),
    "title": lambda frame: "Study of dose, 2024\ndose,,,,,\n\n" + csv(frame),
    "empty last columns": lambda frame: csv(frame).replace("\n", ",,\n"),
    "a saved index": lambda frame: frame.set_axis(frame.index[::-1] * 3).to_csv(),
    "NA": lambda frame: csv(frame, na_rep="NA"),
}


@pytest.mark.parametrize("form", SAME)
def test_a_file_as_people_save_it_gives_the_frames_result(people, stream, tmp_path, form):
    path = tmp_path / "people.csv"
    path.write_bytes(SAME[form](people).encode())
    assert stream(TableBandit(path, "dose")) == stream(TableBandit(people, "dose"))


def test_parquet_gives_the_frames_result(people, stream, tmp_path):
    people.set_axis(people.index[::-1] ** 2).to_parquet(tmp_path / "people.parquet")
    env = TableBandit(tmp_path / "people.parquet", "dose")
    assert stream(env) == stream(TableBandit(people, "dose"))


@pytest.mark.parametrize(
    ("saved", "message", "fix"),
    [
        ({"sep": ";", "decimal": ","}, "decimal commas", {"decimal": ","}),
        ({"encoding": "cp1252"}, "not utf-8 text", {"encoding": "cp1252"}),
        ({"encoding": "utf-16"}, "not utf-8 text", {"encoding": "utf-16"}),
        ({"na_rep": "--"}, "row 2 has '--' in column 'ratio'", {"missing": ["--"]}),
    ],
)
def test_a_refusal_names_a_fix_that_works(people, stream, tmp_path, saved, message, fix):
    path = tmp_path / "people.csv"
    people.to_csv(path, **{"index": False, **saved})
    with pytest.raises(InputError, match=message):
        TableBandit(path, "dose")
    assert stream(TableBandit(path, "dose", **fix)) == stream(TableBandit(people, "dose"))


def test_a_number_can_mark_gaps(people, stream):
    coded = TableBandit(people.fillna(-999), "dose", missing=[-999])
    assert stream(coded) == stream(TableBandit(people, "dose"))


def with_income(pattern, **options):
    return lambda frame: csv(frame.assign(income=frame.income.map(pattern.format)), **options)


REFUSED = [
    (with_income("{:,.2f}"), "thousands"),
    (with_income("${:.0f}"), "not a plain number"),
    (with_income("{:.0f} kg"), "not a plain number"),
    (with_income("{:.0f}%"), "not a plain number"),
    (with_income("{:.0f}mmHg"), "units = { income = .mmHg. }"),
    (lambda frame: csv(frame).replace("high", "high.", 1), "spell them alike"),
    (with_income("2024-01-02"), "dates"),
    (with_income("Person {}"), "free text"),
    (with_income("1.234", sep=";"), "could separate thousands"),
    (lambda frame: csv(frame) + "30,inf,1,Zürich,True,low\n", "row 202 .* not a finite"),
    (lambda frame: csv(frame) + "\n \n30,1,1,Zürich,True,\n", "row 204 .* missing"),
    (lambda frame: csv(frame) + "30,1,1,Zürich,True,Low\n", "spell them alike"),
    (lambda frame: csv(frame) + "30,1,1", "does not match the header"),
    (lambda frame: csv(frame) + '30,1,1,Zürich,True,"low\n1,1,1,a,b,c\n', "open quote"),
    (lambda frame: csv(frame) + csv(frame), "row 202"),
    (lambda frame: csv(frame).replace("ratio", "age"), "two columns are named 'age'"),
    (lambda frame: csv(frame, header=False), "no header"),
    (lambda frame: csv(frame[:0]), "0 rows"),
    (lambda frame: "", "no header"),
]


@pytest.mark.parametrize(("write", "message"), REFUSED)
def test_what_could_be_misread_is_refused(people, tmp_path, write, message):
    path = tmp_path / "people.csv"
    path.write_bytes(write(people).encode())
    with pytest.raises(InputError, match=message):
        TableBandit(path, "dose")


def test_unreadable_files_are_named(tmp_path):
    (tmp_path / "broken.parquet").write_text("no")
    for name in ("broken.parquet", "absent.csv"):
        with pytest.raises(InputError, match=name):
            TableBandit(tmp_path / name, "dose")


def test_a_file_is_read_again_only_when_it_changes(people, tmp_path, monkeypatch):
    reads, read_file = [], table_loading.read_file
    monkeypatch.setattr(table_loading, "read_file", lambda *a: reads.append(a) or read_file(*a))
    monkeypatch.setattr(table_loading, "_CLOCK_TICK", float("inf"))
    path = tmp_path / "people.csv"
    people.to_csv(path, index=False)
    for horizon in (10, 20):
        assert "low" in TableBandit(path, "dose", horizon=horizon).arm_names
    assert len(reads) == 1

    before = path.stat()
    people.replace("low", "nil").to_csv(path, index=False)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "nil" in TableBandit(path, "dose").arm_names


def test_a_missing_closing_quote_cannot_merge_two_people(tmp_path):
    rows = [f'"P{i}",{i / 7:.2f},{i % 2}' for i in range(200)]
    rows[50] = rows[50].replace('",', ",")
    (tmp_path / "t.csv").write_text("\n".join(["name,x,y", *rows]))
    with pytest.raises(InputError, match="open quote"):
        TableBandit(path=tmp_path / "t.csv", label="y", id_column="name")


def test_one_players_time_of_day_does_not_respell_others_dates():
    frame = pd.DataFrame({"d": pd.to_datetime(["2020-01-01", "2020-01-02"] * 50), "y": 0})
    options = {"label": "y", "arms": [0, 1], "categories": {"d": ["2020-01-01", "2020-01-02"]}}
    frame.loc[3, "d"] += pd.Timedelta(hours=12)
    env = TableBandit(path=frame, **options)
    env.reset(seed=0)
    assert env.next_block().contexts.sum(0).tolist() == [50, 49, 100]


def test_codes_that_a_gap_has_rounded_are_refused():
    frame = pd.DataFrame({"code": [7, 10**16, 10**16 + 1] * 40 + [None], "y": [0, 1] * 60 + [0]})
    with pytest.raises(InputError, match="lost digits"):
        TableBandit(path=frame, label="y", categorical=["code"])


def test_two_stray_quotes_cannot_swallow_the_rows_between_them(tmp_path):
    rows = [f"{i / 7:.2f},{'ab'[i % 2]},{i % 2}" for i in range(200)]
    rows[50], rows[53] = '1,"a,0', '1,b",1'
    (tmp_path / "t.csv").write_text("\n".join(["x,kind,y", *rows]))
    with pytest.raises(InputError, match=r"row 52 .* open quote"):
        TableBandit(tmp_path / "t.csv", "y")
