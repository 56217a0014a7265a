from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from sklearn import model_selection as oracle
from sklearn.datasets import load_breast_cancer

from evalpipe.data import splits as module
from evalpipe.data.splits import SplitColumns, inner_folds, make_splits
from evalpipe.errors import InputError
from tests.models.tables import load, numbers

TABLE = numbers().with_columns(
    patient=pl.int_range(200) // 4,
    day=pl.Series([date(2024, 1, 1) + timedelta(row * 7 % 200 // 3) for row in range(200)]),
)
LABELS, PATIENTS, DAYS = (TABLE[name].to_numpy() for name in ("y", "patient", "day"))


@pytest.fixture
def split(tmp_path):
    return lambda table=TABLE, **settings: make_splits(*load(tmp_path, table, **settings))


@pytest.mark.parametrize("stratify", [True, False])
@pytest.mark.parametrize("names", [("no", "yes"), (10, 2)])
def test_holdout_is_train_test_split(split, stratify, names):
    labels = np.where(LABELS == "no", *names)
    (fold,) = split(
        TABLE.with_columns(y=labels),
        dataset={"positive": str(names[0])},
        split={"stratify": stratify},
        seed=7,
    ).folds
    train, test = oracle.train_test_split(
        np.arange(200), random_state=7, stratify=labels if stratify else None
    )
    assert fold.train.tolist() == train.tolist()
    assert fold.test.tolist() == sorted(test)


def test_built_in_data_splits_as_scikit_learns_copy_does(split):
    (fold,) = split(None, dataset={"builtin": "breast_cancer", "positive": "benign"}).folds
    target = load_breast_cancer().target
    train, _ = oracle.train_test_split(np.arange(569), random_state=0, stratify=target)
    assert fold.train.tolist() == train.tolist()


@pytest.mark.parametrize(
    ("settings", "splitter"),
    [
        ({}, oracle.StratifiedKFold(5, shuffle=True, random_state=0)),
        ({"stratify": False, "folds": 3}, oracle.KFold(3, shuffle=True, random_state=0)),
        ({"repeats": 2}, oracle.RepeatedStratifiedKFold(n_repeats=2, random_state=0)),
    ],
)
def test_kfold_is_scikit_learns(split, settings, splitter):
    folds = split(split={"method": "kfold", **settings}).folds
    assert [(f.train.tolist(), f.test.tolist()) for f in folds] == [
        (train.tolist(), test.tolist()) for train, test in splitter.split(LABELS, LABELS)
    ]


@pytest.mark.parametrize("many", [10, 10_000])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"stratify": False},
        {"method": "kfold", "repeats": 2},
        {"method": "kfold", "stratify": False},
        {"method": "time", "test_size": 0.1},
    ],
)
def test_no_group_is_on_both_sides_even_of_inner_folds(split, monkeypatch, settings, many):
    monkeypatch.setattr(module, "MANY_GROUPS", many)
    for fold in split(dataset={"group": "patient", "time": "day"}, split=settings).folds:
        assert not set(PATIENTS[fold.train]) & set(PATIENTS[fold.test])
        groups = PATIENTS[fold.train]
        inner = inner_folds(SplitColumns((LABELS[fold.train] == "yes").astype(int), groups), 3, 0)
        assert len(inner) == 3
        assert not any(set(groups[each.train]) & set(groups[each.test]) for each in inner)


def test_time_tests_the_latest_rows_and_keeps_a_day_together(split):
    made = split(dataset={"time": "day"}, split={"method": "time", "test_size": 0.2})
    (fold,) = made.folds
    # Three rows a day: the latest 40 reach into day 53, which starts at the 160th row.
    assert (len(fold.train), len(fold.test)) == (159, 41)
    assert DAYS[fold.train].max() < DAYS[fold.test].min()
    assert "from 2024-02-23 on" in made.summary.description


def test_a_rolling_origin_is_time_series_split(split):
    table = TABLE.with_columns(day=pl.date_range(date(2024, 1, 1), date(2024, 7, 18)))
    folds = split(table, dataset={"time": "day"}, split={"method": "time", "folds": 3}).folds
    inner = inner_folds(SplitColumns(np.arange(200) % 2, time=np.arange(200)), 3, 0)
    expected = [(a.tolist(), b.tolist()) for a, b in oracle.TimeSeriesSplit(3).split(LABELS)]
    for made in (folds, inner):
        assert [(fold.train.tolist(), fold.test.tolist()) for fold in made] == expected


def test_a_second_file_is_the_test_rows(split, tmp_path):
    TABLE[150:].write_parquet(tmp_path / "later.parquet")
    made = split(TABLE[:150], split={"method": "file", "path": str(tmp_path / "later.parquet")})
    assert made.table["a"].gather(made.folds[0].test).equals(TABLE["a"][150:])
    assert (made.summary.train_rows, made.summary.test_rows) == (150, 50)


def test_a_class_of_one_row_trains(split):
    table = TABLE.with_columns(y=pl.Series(["rare"] + ["p", "q"] * 99 + ["p"]))
    assert 0 in split(table).folds[0].train


@pytest.mark.parametrize("dataset", [{}, {"group": "patient"}])
def test_unlabelled_rows_are_tested_once_and_never_train(split, dataset):
    table = TABLE.with_columns(y=pl.when(pl.int_range(200) >= 50).then("y"))
    made = split(table, dataset=dataset, split={"method": "kfold"}, thresholds={"t": {"top": 5}})
    assert sorted(np.concatenate([fold.test for fold in made.folds])) == list(range(200))
    assert min(fold.train.min() for fold in made.folds) == 50
    assert made.summary.test_rows == 30
    if dataset:
        assert not any(set(PATIENTS[f.train]) & set(PATIENTS[f.test]) for f in made.folds)


@pytest.mark.parametrize(
    ("table", "settings", "said"),
    [
        (TABLE, {"split": {"test_size": 0.001}}, "cannot put every class on both sides"),
        (
            TABLE,
            {"split": {"method": "kfold", "folds": 60}, "dataset": {"group": "patient"}},
            "60 folds are too many: 50 groups",
        ),
        (
            TABLE.with_columns(day=date(2024, 1, 1)),
            {"split": {"method": "time"}, "dataset": {"time": "day"}},
            "1 distinct times",
        ),
        (
            TABLE.with_columns(part="y"),
            {"split": {"method": "column", "column": "part", "test": "yes"}},
            "only 'no' rows to train on",
        ),
        (
            TABLE.with_columns(part=pl.int_range(200) % 2),
            {
                "split": {"method": "column", "column": "part", "test": 1},
                "dataset": {"group": "patient"},
            },
            "50 value.* of 'patient' occur in both",
        ),
    ],
)
def test_an_impossible_split_is_refused(split, table, settings, said):
    with pytest.raises(InputError, match=said):
        split(table, **settings)
