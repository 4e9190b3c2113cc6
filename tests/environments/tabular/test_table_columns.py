"""No column is misread in silence, and a refusal's advice gives the clean table."""

import tomllib

import numpy as np
import pandas as pd
import pytest

from dpbandit import InputError
from dpbandit.environments.table import TableBandit

ROWS = 400


@pytest.fixture
def clean():
    rng = np.random.default_rng(1)
    amount = rng.integers(100, 5000, ROWS)
    return pd.DataFrame({"amount": amount, "y": rng.choice(["a", "b"], ROWS)})


def advice(path, **options):
    """The options that a refusal lists."""
    with pytest.raises(InputError) as refusal:
        TableBandit(path, "y", **options)
    return str(refusal.value), tomllib.loads(str(refusal.value).partition("the options are:")[2])


@pytest.mark.parametrize("mark", ["-", ".", "None", "unknown", "#DIV/0!"])
@pytest.mark.parametrize("share", [0.1, 0.6, 0.97])
def test_marks_for_gaps_never_make_categories(clean, stream, mark, share):
    gaps = np.random.default_rng(0).random(ROWS) < share
    marked = clean.assign(amount=clean.amount.astype(object).mask(gaps, mark))
    assert f'missing = {{ amount = ["{mark}"] }}' in advice(marked)[0]
    env = TableBandit(marked, "y", missing={"amount": [mark]})
    assert stream(env) == stream(TableBandit(clean.assign(amount=clean.amount.mask(gaps)), "y"))


@pytest.mark.parametrize(
    "pattern",
    [
        "{}°C",
        "{}mmHg",
        "{} months",
        "{}K",
        "R${}",
        "${:,}",
        "{} mg/dL",
        "{} kg/m2",
        "USD {}",
        "{:,}",
    ],
)
def test_advice_reads_units_and_separators(clean, stream, pattern):
    clean["twin"] = clean.amount[::-1].to_numpy()
    dirty = clean.assign(**{key: clean[key].map(pattern.format) for key in ("amount", "twin")})
    message, options = advice(dirty)
    assert f"{dirty.amount[0]!r} in column 'amount'" in message
    assert stream(TableBandit(dirty, "y", **options)) == stream(TableBandit(clean, "y"))


@pytest.mark.parametrize("rounding", [1, 1000])
def test_a_point_that_may_separate_thousands_is_refused(clean, stream, tmp_path, rounding):
    clean["amount"] = clean.amount.where(clean.amount < 1000, clean.amount // rounding * rounding)
    written = clean.amount.map("{:,}".format).str.replace(",", ".")
    clean.assign(amount=written).to_csv(path := tmp_path / "t.tsv", sep="\t", index=False)
    assert 'could separate thousands; pass thousands = "."' in advice(path)[0]
    assert stream(TableBandit(path, "y", thousands=".")) == stream(TableBandit(clean, "y"))


def test_three_decimals_are_no_cause_for_doubt(clean, stream, tmp_path):
    clean["amount"] = clean.amount / 1000 + 1
    clean.to_csv(tmp_path / "t.csv", float_format="%.3f", index=False)
    env = TableBandit(tmp_path / "t.csv", "y")
    np.testing.assert_allclose(stream(env)[2], stream(TableBandit(clean, "y"))[2], atol=1e-6)


@pytest.mark.parametrize(
    ("cells", "options"),
    [
        (["5 kg", "11 lb"], {}),
        (["45K", "900"], {"units": {"amount": "K"}}),
        (["1,5", "1,500"], {"thousands": ","}),
    ],
)
def test_no_option_reads_mixed_scales(clean, cells, options):
    with pytest.raises(InputError, match="not a plain number"):
        TableBandit(clean.assign(amount=cells * (ROWS // 2)), "y", **options)


def test_one_refusal_settles_a_whole_clinical_file(clean, stream):
    rng, table, dirty = np.random.default_rng(2), clean[["y"]].copy(), clean[["y"]].copy()
    for i in range(57):
        table[f"lab {i}"] = values = pd.Series(rng.integers(1, 3000, ROWS)).mask(
            rng.random(ROWS) < 0.3
        )
        pattern, mark = ["{:.0f} mg", "{:,.0f}", "{:.0f}"][i % 3], ["", "n.d."][i % 3 // 2]
        dirty[f"lab {i}"] = values.map(pattern.format, na_action="ignore").fillna(mark)
    dirty["name"] = [f"Patient {i}" for i in range(ROWS)]
    dirty["record no"] = rng.permutation(10**6)[:ROWS]
    dirty["ward"] = "west"
    dirty.loc[7, "y"] = table.loc[7, "y"] = None
    message, options = advice(dirty, drop=["ward"])
    assert message.startswith("60 columns need a decision")
    assert options["drop"] == ["ward", "name", "record no"]
    expected = stream(TableBandit(table, "y", unlabelled="skip"))
    assert stream(TableBandit(dirty, "y", **options)) == expected


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("Unnamed: 0", np.arange(ROWS)[::-1] * 2),
        ("Id", np.arange(ROWS) + 1),
        ("n", np.arange(ROWS)),
    ],
)
def test_a_row_number_is_left_out_unless_asked_for(clean, name, values):
    clean[name] = values
    assert TableBandit(clean, "y").feature_names == ("amount", "constant")
    assert TableBandit(clean, "y", features=[name]).feature_names == (name, "constant")


@pytest.mark.parametrize(
    "values", [np.arange(ROWS) ** 2, np.random.default_rng(0).permutation(ROWS)]
)
@pytest.mark.parametrize("options", [{}, {"ranges": [0, 1], "arms": ["a", "b"]}])
def test_a_filtered_or_shuffled_row_number_is_refused(clean, values, options):
    with pytest.raises(InputError, match=r"column 'n' .* row number"):
        TableBandit(clean.assign(n=values), "y", **options)


@pytest.mark.parametrize("levels", [["1st", "2nd", "3rd"], ["10-19", "20-29"], ["A11", "A12"]])
def test_words_with_digits_are_categories(clean, levels):
    env = TableBandit(clean.assign(amount=np.resize(levels, ROWS)), "y")
    assert env.feature_names[:-1] == tuple(f"amount = {level}" for level in levels)


def test_the_usual_marks_for_gaps_mix(clean, stream):
    cells = clean.amount.astype(object)
    cells[::5], cells[1::5], cells[2::25] = "NAN", "NA", "na"
    expected = stream(TableBandit(clean.assign(amount=pd.to_numeric(cells, "coerce")), "y"))
    assert stream(TableBandit(clean.assign(amount=cells), "y")) == expected


def test_unlabelled_rows_are_skipped_on_request(clean):
    clean.loc[[3, 50, 99], "y"] = [None, "NA", " "]
    assert 'pass unlabelled = "skip" to leave out the 3' in advice(clean)[0]
    env = TableBandit(clean, "y", unlabelled="skip")
    assert len(env.public_rows) + env.problem.horizon == ROWS - 3
