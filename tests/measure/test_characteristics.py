"""Who is in the data, against NumPy on the rows themselves."""

import numpy as np
import polars as pl
import pytest

from evalpipe import pipeline
from evalpipe.checks.levels import characteristics
from evalpipe.config.loading import load_config
from evalpipe.report.sections.record.characteristics import who_is_in_the_data
from evalpipe.report.view import View

random = np.random.default_rng(0)
TABLE = pl.DataFrame(
    {
        "y": random.choice(["no", "yes"], 400),
        "s": random.random(400),
        "age": [None] * 20 + random.normal(50, 10, 380).tolist(),
        "plan": ["secret"] * 2 + ["Basic"] * 3 + random.choice(["basic", "plus"], 395).tolist(),
        "site": random.choice(["a", "b"], 397).tolist() + ["tiny"] * 3,
        "w": random.integers(1, 4, 400),
        "unlisted": random.random(400),
    }
)


def described(dataset=None, table=TABLE, streaming=False, **keys):
    keys = {"models": {"m": {"scores": "s"}}, "intervals": {"replicates": 100}, **keys}
    keys["dataset"] = {
        "target": "y",
        "positive": "yes",
        "features": ["age", "plan"],
        **(dataset or {}),
    }
    options = pipeline.Options(jobs=1, frame=table, streaming=streaming)
    document = pipeline.run(load_config(keys), options).document
    return document, {
        (x.column, x.level, x.class_ or x.sample): x for x in document.characteristics
    }


def quartiles(cell):
    return pytest.approx([cell.lower_quartile, cell.median, cell.upper_quartile])


def by_numpy(values):
    return np.quantile(values, [0.25, 0.5, 0.75], method="averaged_inverted_cdf").tolist()


def test_shares_quartiles_and_missing_values_overall_and_by_class():
    document, cells = described(slices=["site"])
    for class_, rows in ((None, TABLE), ("yes", TABLE.filter(y="yes"))):
        assert by_numpy(rows["age"].drop_nulls()) == quartiles(cells["age", None, class_])
        assert cells["age", "(missing)", class_].rows == rows["age"].null_count()
        assert cells["site", "a", class_].share == pytest.approx((rows["site"] == "a").mean())
        assert cells["plan", "basic", class_].rows == rows["plan"].str.ends_with("asic").sum()
    assert {column for column, _, _ in cells} == {"site", "age", "plan"}
    assert document.status_of("ignored-key") == "clear"
    (fold,) = who_is_in_the_data(View(document))
    assert [x.text for x in fold.parts[0].columns[1:]] == ["All evaluated", "“no”", "“yes”"]


def test_small_levels_and_classes_show_no_ones_data():
    document, cells = described(slices=["site"])
    assert "secret" not in document.model_dump_json()
    for column, level, size in (("site", "tiny", 3), ("plan", "(other)", 2)):
        assert (cells[column, level, None].rows, cells[column, level, None].share) == (size, None)
        assert cells[column, level, "yes"].rows is cells[column, level, "no"].share is None
    _, cells = described(table=TABLE.with_columns(y=pl.Series(["no"] * 397 + ["yes"] * 3)))
    assert {(x.rows, x.median) for key, x in cells.items() if key[2] == "yes"} == {(None, None)}


def test_weights_count_as_copies_and_pieces_add_up(monkeypatch):
    monkeypatch.setattr("evalpipe.data.readers.pieces.PIECE_ROWS", 15)
    _, cells = described({"weight": "w"}, streaming=True)
    copies = TABLE[np.repeat(np.arange(400), TABLE["w"])]
    assert by_numpy(copies["age"].drop_nulls()) == quartiles(cells["age", None, None])
    assert cells["plan", "plus", None].share == pytest.approx((copies["plan"] == "plus").mean())


def test_a_sample_has_a_column_in_the_datasets_own_ranges():
    _, cells = described(
        {"where": "w = 1"},
        samples={"earlier": {"where": "w > 1"}},
        slices=["site", {"column": "age", "bins": [50]}],
    )
    rows = TABLE.filter(pl.col("w") > 1)
    assert by_numpy(rows["age"].drop_nulls()) == quartiles(cells["age", None, "earlier"])
    assert cells["age", "≥ 50", "earlier"].rows == (rows["age"] >= 50).sum()
    assert cells["site", "b", "earlier"].share == pytest.approx((rows["site"] == "b").mean())


def test_repeated_folds_count_each_row_once():
    split = {"method": "kfold", "folds": 2, "repeats": 2}
    _, cells = described(
        models={"m": {"estimator": "sklearn.linear_model.LogisticRegression"}}, split=split
    )
    assert cells["plan", "plus", None].rows == (TABLE["plan"] == "plus").sum()


def test_an_endless_text_names_no_value_however_it_is_cut(monkeypatch):
    monkeypatch.setattr("evalpipe.data.readers.pieces.PIECE_ROWS", 100)
    monkeypatch.setattr(characteristics, "_MOST_TEXTS", 50)
    table = TABLE.with_columns(plan=pl.Series([f"t{x}" for x in range(100)] + ["t1"] * 300))
    _, cells = described(table=table, streaming=True)
    assert {level for column, level, _ in cells if column == "plan"} == {"(other)"}


def test_two_runs_give_the_same_shares_to_the_last_digit():
    table = TABLE.with_columns(w=pl.col("unlisted") + 0.1)
    first, *others = (described({"weight": "w"}, table)[1] for _ in range(4))
    assert all(each == first for each in others)
