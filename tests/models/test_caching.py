import importlib
import sys

import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

from evalpipe.models import caching
from evalpipe.store.cache import FitCache
from tests.models.tables import LOGISTIC, numbers, run

TABLE = numbers().with_columns(plan=pl.Series(["basic", "plus"] * 100), w=pl.int_range(200) % 3 + 1)
FITTED = {"best": {"maximize": "f1"}}


@pytest.fixture
def cached(tmp_path):
    cache = FitCache(tmp_path / "cache")
    return lambda table=TABLE, **settings: run(tmp_path, table, cache=cache, **settings)


def test_a_cached_run_fits_nothing_and_gives_the_same(cached, fits):
    model = LOGISTIC | {"params": {"max_iter": 2}, "search": {"params": {"C": [1e-3, 1]}}}
    settings = {"model": model, "thresholds": FITTED, "resampling": ["smote"]}
    fresh = cached(**settings)
    fits.clear()
    again = cached(**settings)
    assert fits == []
    assert again.table.equals(fresh.table)
    assert again.predictions.candidates == fresh.predictions.candidates
    for column, inner in fresh.predictions.inner.items():
        assert again.predictions.inner[column].equals(inner)


@pytest.mark.parametrize(
    "settings",
    [
        {"model": LOGISTIC | {"preprocess": {"text": ["plan"]}}},
        {"given": make_pipeline(OneHotEncoder(handle_unknown="ignore"), LogisticRegression())},
    ],
    ids=["prose", "untidied"],
)
def test_text_is_part_of_the_key(cached, fits, settings):
    cached(**settings)
    cached(**settings)
    assert len(fits) == 1
    cached(TABLE.with_columns(TABLE["plan"].clone().scatter(0, "plus")), **settings)
    assert len(fits) == 2


def test_thresholds_gates_slices_and_text_retrain_nothing(cached, fits):
    cached()
    gates = [{"metric": "recall", "min": 0.5}]
    cached(title="New", thresholds=[0.2], gates=gates, slices=["plan"])
    assert len(fits) == 1
    cached(thresholds=FITTED)
    cached(thresholds={"cheap": {"costs": {"fp": 1, "fn": 5}}})
    assert len(fits) == 1 + 5
    assert cached().predictions.inner == {}


@pytest.mark.parametrize(
    "change",
    [
        {"table": TABLE.with_columns(a=TABLE["a"].clone().scatter(7, 0.0))},
        {"table": TABLE.with_columns(y=TABLE["y"].reverse())},
        {"dataset": {"exclude": ["b"]}},
        {"dataset": {"weight": "w"}},
        {"split": {"test_size": 0.3}},
        {"seed": 1},
        {"resampling": [{"method": "oversample"}]},
        {"model": LOGISTIC | {"params": {"C": 2}}},
        {"model": LOGISTIC | {"preprocess": {"scale": "minmax"}}},
        {"model": LOGISTIC | {"calibrate": "sigmoid"}},
    ],
)
def test_what_affects_a_fit_is_in_its_key(cached, fits, change):
    cached()
    cached(**change)
    assert len(fits) > 1


def test_a_new_library_version_or_a_damaged_entry_retrains(cached, fits, tmp_path, monkeypatch):
    fresh = cached()
    (entry,) = (tmp_path / "cache").iterdir()
    entry.write_bytes(entry.read_bytes()[:-9])
    assert cached().table.equals(fresh.table)
    monkeypatch.setattr(caching, "version", lambda name: "99")
    cached()
    assert len(fits) == 3


def test_editing_what_ones_own_estimator_uses_retrains(cached, tmp_path, monkeypatch):
    (tmp_path / "own_model.py").write_text(
        "import numpy, own_level\n"
        "from sklearn.dummy import DummyClassifier\n"
        "class Own(DummyClassifier):\n"
        "    def predict_proba(self, X):\n"
        "        return numpy.tile([1 - own_level.P, own_level.P], (len(X), 1))\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    for level in (0.5, 0.125):
        (tmp_path / "own_level.py").write_text(f"P = {level}")
        importlib.invalidate_caches()
        assert set(cached(model={"estimator": "own_model.Own"}).output()) == {level}
        del sys.modules["own_model"], sys.modules["own_level"]
    assert len(list((tmp_path / "cache").iterdir())) == 2


def test_objects_are_cached_only_if_their_parameters_say_all(cached, fits):
    for _ in range(2):
        cached(given=LogisticRegression(C=3))
    assert len(fits) == 1
    for _ in range(2):
        cached(given=make_pipeline(FunctionTransformer(lambda x: x), LogisticRegression()))
    assert len(fits) == 3
