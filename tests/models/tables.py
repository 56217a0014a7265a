"""Small generated tables, and the stages from a config to predictions."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import polars as pl
import pytest

from evalpipe.config.loading import load_config
from evalpipe.data.loading import load_rows
from evalpipe.data.row_set import RowSet
from evalpipe.data.splits import make_splits
from evalpipe.models.checks import Trust, check_models
from evalpipe.models.context import ModelContext
from evalpipe.models.predict import predict
from evalpipe.tasks.task import output_column
from evalpipe.workers import Workers

LOGISTIC = {"estimator": "sklearn.linear_model.LogisticRegression"}
TREE = {"estimator": "sklearn.tree.DecisionTreeClassifier"}
catboost, lightgbm, xgboost = (
    partial(pytest.importorskip, name) for name in ("catboost", "lightgbm", "xgboost")
)


def numbers(rows=200, share=0.3, seed=0):
    """Two informative features and the label `y`, which is "yes" in `share` of the rows."""
    random = np.random.default_rng(seed)
    positive = random.permutation(rows) < rows * share
    return pl.DataFrame(
        {
            "a": random.normal(positive * 1.0),
            "b": random.normal(positive * 0.5),
            "y": np.where(positive, "yes", "no"),
        }
    )


def arrays(table, rows):
    return table["a", "b"].to_numpy()[rows], table["y"].to_numpy()[rows]


def load(folder, table, model=LOGISTIC, dataset=(), **settings):
    """The config and dataset for a table, with the one model `m` unless `models` is given."""
    source = {}
    if table is not None:
        table.write_parquet(folder / "rows.parquet")
        source = {"path": str(folder / "rows.parquet"), "target": "y"}
        if "y" in table and table["y"].dtype == pl.String and "yes" in table["y"]:
            source["positive"] = "yes"
    config = load_config(
        {"dataset": source | dict(dataset), "models": {"m": model}, **settings}
    ).config
    return config, load_rows(RowSet.of_dataset(config))


@dataclass
class Run:
    splits: Any
    predictions: Any

    @property
    def table(self):
        return pl.concat(load() for load in self.predictions.partitions)

    @property
    def fold(self):
        return self.splits.folds[0]

    @property
    def candidate(self):
        return self.predictions.candidates[0]

    @property
    def notes(self):
        return " ".join(note for each in self.predictions.candidates for note in each.notes)

    def output(self, resampling="none", model="m", class_index=None):
        return self.table[output_column(model, resampling, class_index)].to_numpy()


def run(folder, table, model=LOGISTIC, *, cache=None, trust=None, given=None, **settings):
    workers = settings.pop("workers", Workers())
    estimators = {} if given is None else {"m": given}
    config, dataset = load(folder, table, model, **settings)
    trust = trust or Trust()
    check_models(config, trust, estimators)
    splits = make_splits(config, dataset)
    predictions = predict(config, dataset, splits, ModelContext(trust, estimators, workers, cache))
    return Run(splits, predictions)


def called(model, dataset, **keys):
    """A fitted object on a file whose labels are in `y`."""
    models = {"m": {"fitted": "a.Model", **keys}}
    config = load_config({"dataset": {"target": "y", **dataset}, "models": models}).config
    context = ModelContext(estimators={"m": model})
    return Run(None, predict(config, load_rows(RowSet.of_dataset(config)), None, context))
