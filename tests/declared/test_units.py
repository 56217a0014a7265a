"""Rows that share an id or a join key are one unit."""

import numpy as np
import polars as pl
import pytest

from evalpipe import pipeline
from evalpipe.config.loading import load_config
from evalpipe.data.parsing.spelling import Spelling
from evalpipe.data.prepare import keys
from evalpipe.data.prepare.keys import SeenKeys, hashed
from evalpipe.errors import InputError

ANSWERS = {"m": {"predictions": "said"}}
NEIGHBOURS = {"m": {"estimator": "sklearn.neighbors.KNeighborsClassifier"}}


def run(dataset, streaming=False, **config):
    config = {"dataset": {"target": "y", **dataset}, "models": {"m": {"scores": "s"}}, **config}
    return pipeline.run(load_config(config), pipeline.Options(streaming=streaming, jobs=1)).document


def codes(document):
    return [each.code for each in document.findings]


def thirty_items():
    item = np.repeat(np.arange(30), 10)
    return pl.DataFrame({"item": item, "y": item % 2, "said": (item + (item >= 25)) % 2})


@pytest.mark.parametrize("by", ["id", "join"])
def test_ten_answers_to_an_item_are_one_unit(tmp_path, pick, by):
    rows = thirty_items()
    rows.select("item", "y").unique().write_csv(tmp_path / "gold.csv")
    (rows if by == "id" else rows.drop("y")).write_csv(tmp_path / "t.csv")
    key = "item" if by == "id" else {"path": str(tmp_path / "gold.csv"), "key": "item"}
    gates = [{"metric": "accuracy", "min": 0.75}]
    document = run({"path": str(tmp_path / "t.csv"), by: key}, models=ANSWERS, gates=gates)
    accuracy = pick(document.estimates, "accuracy")
    # Wilson's interval for 25 of 30 is 0.664 to 0.927. With Student's t it is a little wider.
    assert (accuracy.low, accuracy.high) == pytest.approx((0.664, 0.927), abs=0.04)
    assert (document.verdict, document.dataset.groups) == ("inconclusive", 30)
    assert "repeated-ids" in codes(document)


@pytest.mark.parametrize("streaming", [False, True])
def test_a_file_that_lands_twice_gives_the_one_files_interval(tmp_path, scored, pick, streaming):
    rows = pl.DataFrame(scored(600)).with_columns(id=pl.format("c-{}", pl.int_range(600)))
    for name in ("a.csv", "b.csv"):
        rows.write_csv(tmp_path / name)
    once, twice = (
        run({"path": str(tmp_path / name), "id": "id"}, streaming) for name in ("a.csv", "*.csv")
    )
    for metric in ("recall", "accuracy", "roc_auc"):
        ours, theirs = pick(twice.estimates, metric), pick(once.estimates, metric)
        assert (ours.low, ours.high) == pytest.approx((theirs.low, theirs.high), abs=0.006)
    assert "repeated-ids" in codes(twice)
    assert "repeated-ids" not in codes(once)
    assert once.dataset.group is None


def test_an_id_splits_as_a_group_does(assess, pick):
    random = np.random.default_rng(0)
    subject = np.repeat(np.arange(40), 6)
    columns = {
        "who": [f"S{each}" for each in subject],
        "y": subject % 2,
        "x": random.normal(size=40)[subject] + random.normal(0, 0.001, 240),
    }
    by_id, by_group = (
        assess(columns, dataset={key: "who"}, models=NEIGHBOURS, split={"method": "kfold"})
        for key in ("id", "group")
    )
    assert by_id.estimates == by_group.estimates
    assert pick(by_id.estimates, "roc_auc").value < 0.75


@pytest.mark.parametrize(
    ("ids", "groups", "units"),
    [
        ([1, 1, 2, 2, 3, 4, 5, 6], None, 6),
        (["a", " a", None, None, "", "", "b", "c"], None, 7),
        (["7", "7.0", "8", "9", "10", "11", "12", "13"], None, 7),
        ([1, 1, 2, 2, 3, 4, 5, 6], [*"aaaabbcc"], 3),
        ([1, 2, 2, 3, 3, 4, 5, 6], [*"aabbccdd"], 2),
    ],
)
def test_the_units_are_the_linked_rows(assess, scored, ids, groups, units):
    columns = scored(8) | {"y": [0, 1] * 4, "id": ids, "site": groups or ids}
    document = assess(columns, dataset={"id": "id", "group": "site" if groups else None})
    assert (document.dataset.rows, document.dataset.groups) == (8, units)


def test_a_table_of_attributes_makes_no_units(tmp_path, scored):
    pl.DataFrame(scored(200) | {"shop": [1, 2] * 100}).write_csv(tmp_path / "t.csv")
    pl.DataFrame({"shop": [1, 2], "region": ["north", "south"]}).write_csv(tmp_path / "shops.csv")
    join = {"path": str(tmp_path / "shops.csv"), "key": "shop"}
    document = run({"path": str(tmp_path / "t.csv"), "join": join}, slices=["region"])
    assert document.dataset.group is None


def test_a_samples_repeats_are_units_too(tmp_path, scored, pick):
    rows = pl.DataFrame(scored(400)).with_row_index("id")
    rows.write_csv(tmp_path / "t.csv")
    pl.concat([rows] * 4).write_csv(tmp_path / "copies.csv")
    rows.drop("id").write_csv(tmp_path / "bare.csv")
    samples = {name: {"path": str(tmp_path / f"{name}.csv")} for name in ("copies", "bare")}
    document = run({"path": str(tmp_path / "t.csv"), "id": "id"}, samples=samples)
    copies, bare = (pick(document.sample_estimates, "accuracy", sample=name) for name in samples)
    assert copies.low == pytest.approx(bare.low, abs=0.006)


@pytest.mark.parametrize("models", [{"m": {"scores": "s"}}, NEIGHBOURS])
def test_rows_with_no_label_keep_their_unit(assess, scored, models):
    rows = pl.DataFrame(scored(400) | {"id": np.arange(400) // 2})
    rows = rows.with_columns(y=pl.when(pl.int_range(400) % 8 > 2).then("y"))
    document = assess(rows, dataset={"id": "id"}, models=models)
    assert (document.dataset.rows, document.dataset.groups) == (250, 150)
    (check,) = (each for each in document.checks if each.code == "selective-labels")
    assert check.status == "clear"


@pytest.mark.parametrize("classes", [2, 3])
def test_the_long_layout_is_named(assess, classes):
    random = np.random.default_rng(0)
    columns = {
        "id": np.repeat(np.arange(50), classes),
        "y": np.repeat(np.arange(50) % classes, classes),
        "s": random.dirichlet(np.ones(classes), 50).ravel(),
    }
    with pytest.raises(InputError, match="long layout"):
        assess(columns, dataset={"id": "id"})


def test_a_key_has_one_hash_in_every_type():
    columns = [pl.Series([7, 8], dtype=pl.Int8), pl.Series([7.0, 8.0]), pl.Series([" 7", "8.0"])]
    assert len({tuple(hashed([each], [Spelling()])) for each in columns}) == 1


@pytest.mark.parametrize("repeats", [False, True])
def test_many_keys_take_bounded_memory(monkeypatch, repeats):
    monkeypatch.setattr(keys, "MOST_HASHES", 1000)
    seen = SeenKeys()
    for start in [*range(0, 20_000, 500), *([0] if repeats else [])]:
        seen.add(SeenKeys.of(pl.Series(range(start, start + 500)).hash()))
    assert sum(map(len, seen.pieces)) <= 1000
    assert seen.may_repeat() is repeats
