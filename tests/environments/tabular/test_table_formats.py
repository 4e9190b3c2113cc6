import decimal
import zipfile

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import dump_svmlight_file

from dpbandit import InputError
from dpbandit.environments.table import TableBandit


@pytest.fixture
def plain():
    rng = np.random.default_rng(0)
    u, v = rng.uniform(-1, 1, (2, 90)).round(3)
    return pd.DataFrame({"u": u, "v": v, "y": np.where(u > v, 4, 3)})


def write_arff(frame, path):
    head = "@relation r\n@attribute u numeric\n@attribute v real\n@attribute y {3,4}\n@data\n"
    path.write_text("% a comment\n" + head + frame.to_csv(index=False, header=False))


def write_workbook(frame, path):
    frame.to_excel(path, index=False, startrow=2, startcol=1)


WRITERS = {
    **{
        f"t.csv.{kind}": lambda f, p: f.to_csv(p, index=False)
        for kind in ("gz", "bz2", "xz", "zip")
    },
    "t.txt": lambda frame, path: frame.to_csv(path, sep=" ", index=False),
    "aligned.dat": lambda frame, path: path.write_text(frame.to_string(index=False) + "\n\n"),
    "t.arff": write_arff,
    "t.xlsx": write_workbook,
    "t.svm": lambda f, p: dump_svmlight_file(f[["u", "v"]], f.y, str(p), zero_based=False),
}


@pytest.mark.parametrize("name", WRITERS)
def test_each_format_gives_the_frames_result(plain, stream, tmp_path, name):
    WRITERS[name](plain, tmp_path / name)
    assert stream(TableBandit(tmp_path / name, "y")) == stream(TableBandit(plain, "y"))


@pytest.mark.parametrize("separator", [",", " ", "\t"])
@pytest.mark.parametrize("label", [2, "2"])
def test_columns_go_by_position_without_a_header(plain, stream, tmp_path, separator, label):
    plain.to_csv(tmp_path / "t.data", sep=separator, header=False, index=False)
    env = TableBandit(tmp_path / "t.data", label, header=False)
    assert stream(env) == stream(TableBandit(plain, "y"))


@pytest.mark.parametrize("label", [2, 3, "up"])
def test_a_row_of_data_is_never_taken_for_the_header(plain, tmp_path, label):
    frame = plain.assign(u=np.arange(90) // 6 + 1, word=np.where(plain.y == 3, "up", "down"))
    frame.to_csv(tmp_path / "t.csv", header=False, index=False)
    with pytest.raises(InputError, match="header = false"):
        TableBandit(tmp_path / "t.csv", label)


@pytest.mark.parametrize(
    ("names", "options"),
    [([0, 1, 2], {}), (["u", "v", "2020"], {}), ([400.5, 410, 7], {"header": True})],
)
def test_a_header_may_hold_numbers(plain, stream, tmp_path, names, options):
    plain.to_csv(tmp_path / "t.csv", header=names, index=False)
    env = TableBandit(tmp_path / "t.csv", names[2], **options)
    assert stream(env) == stream(TableBandit(plain, "y"))


def test_names_and_cells_may_span_lines(plain, stream, tmp_path):
    frame = plain.rename(columns={"u": "weight\n(kg)"})
    frame["note"] = np.where(plain.v > 0, "one, two, three, four\nfive", "six")
    frame.to_csv(tmp_path / "t.csv", index=False)
    env = TableBandit(tmp_path / "t.csv", "y")
    assert env.feature_names[0] == "weight (kg)"
    assert stream(env) == stream(TableBandit(frame, "y"))


def test_options_name_the_format_the_separator_and_the_sheet(plain, stream, tmp_path):
    WRITERS["t.svm"](plain, tmp_path / "a9a")
    plain.to_csv(tmp_path / "t.txt", sep=":", index=False)
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        pd.DataFrame({"about": ["a study"]}).to_excel(book, sheet_name="notes")
        plain.to_excel(book, sheet_name="data", index=False)
    with pytest.raises(InputError, match=r"pass sheet, one of \['notes', 'data'\]"):
        TableBandit(tmp_path / "t.xlsx", "y")
    for env in (
        TableBandit(tmp_path / "a9a", format="libsvm"),
        TableBandit(tmp_path / "t.txt", "y", separator=":"),
        TableBandit(tmp_path / "t.xlsx", "y", sheet="data"),
    ):
        assert stream(env) == stream(TableBandit(plain, "y"))


def test_no_player_adds_a_column_to_a_sparse_file(plain, stream, tmp_path):
    WRITERS["t.svm"](plain, tmp_path / "before.svm")
    env, lines = (
        TableBandit(tmp_path / "before.svm"),
        (tmp_path / "before.svm").read_text().split("\n"),
    )
    player = plain.index.difference(env.public_rows)[0]
    lines[player] = lines[player].replace(" ", " 0:5 ", 1) + " 999:1"
    (tmp_path / "after.svm").write_text("\n".join(lines))
    assert stream(TableBandit(tmp_path / "after.svm")) == stream(env)


def test_nominal_attributes_are_categories(tmp_path):
    rows = "".join(f"{i % 3},{'ab'[i % 2]}\n" for i in range(60))
    (tmp_path / "t.arff").write_text(
        "@relation r\n@attribute code {0,1,2}\n@attribute y {a,b}\n@data\n" + rows
    )
    names = TableBandit(tmp_path / "t.arff", "y").feature_names
    assert names == ("code = 0", "code = 1", "code = 2", "constant")


def test_parquet_decimals_match_declared_arms(plain, stream, tmp_path):
    plain.assign(y=[decimal.Decimal(f"{y}.00") for y in plain.y]).to_parquet(tmp_path / "t.pq")
    assert stream(TableBandit(tmp_path / "t.pq", "y", arms=[3, 4])) == stream(
        TableBandit(plain, "y")
    )


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.json", "[]", r"a \.json file, a format that is not read"),
        ("t.sav.gz", "", r"a \.sav file"),
        ("t.csv.gz", "u,y\n1,2\n", "cannot read .*gzip"),
        ("t.csv.xz", "u,y\n1,2\n", "cannot read"),
        ("t.zip", "u,y\n1,2\n", "cannot read"),
        ("t.xlsx", "u,y\n1,2\n", "cannot read"),
        ("t.svm", "u,y\n1,2\n", "cannot read"),
        ("t.arff", "u,y\n1,2\n", "cannot read"),
        ("t.arff", "@relation r\n@attribute y string\n@data\na\n", "ARFF is read with"),
        ("t.txt", "u v y\n1 2 a\n1 b\n", "row 3 does not match"),
        ("t.txt", "u v y\n1 2 a\n1 2 3 b\n", "row 3 does not match"),
        ("t.txt", "u v y\n1 2 3 4 5 a\n1 2 3 4 5 b\n", "does not match"),
    ],
)
def test_what_cannot_be_read_is_refused_by_name(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=message):
        TableBandit(tmp_path / name, "y")


def test_an_archive_must_hold_one_file(tmp_path):
    with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
        archive.writestr("train.csv", "")
        archive.writestr("test.csv", "")
    with pytest.raises(InputError, match="holds 2 files"):
        TableBandit(tmp_path / "t.zip", "y")
