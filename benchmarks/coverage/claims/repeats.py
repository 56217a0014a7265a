"""Models with files of their own, in which items were run several times."""

from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from uuid import uuid4

import numpy as np
import polars as pl

from benchmarks.coverage.claims.study import Event, Outcomes, Study
from benchmarks.coverage.running import FEW_REPLICATES, measured, raises

_CLAIM = "Repeated runs"
ACCURACY = Event(_CLAIM, "give an interval that holds the accuracy", least=0.92)
CONSISTENCY = Event(_CLAIM, "give an interval that holds the consistency", least=0.92)
DIFFERENCE = Event(_CLAIM, "give an interval that holds the difference of two models", least=0.92)
FALSE_ALARM = Event("`unmatched-keys`", "is raised when every key has its row", most=0)
FOUND = Event("`unmatched-keys`", "is raised when one key has none", least=1)
NONE_FAILED = Event("`failed-runs`", "is raised when every run has an output", most=0)
FAILED = Event("`failed-runs`", "is raised when one run has none", least=1)
_GAIN = 0.2  # the share of the old model's errors that the new one does not make


def _runs(random: np.random.Generator, items: int, spread: float, old: int, new: int) -> Outcomes:
    """An item's chance of an error is Beta(spread, 4 × spread), and so a fifth on average."""
    labels, chance = random.integers(2, size=items), random.beta(spread, 4 * spread, items)
    has_stray, models = random.random() < 0.5, {}
    for name, runs, own in (("old", old, chance), ("new", new, chance * (1 - _GAIN))):
        item = np.repeat(np.arange(items), runs)
        lines = pl.DataFrame(
            {"id": item, "y": labels[item] ^ (random.random(len(item)) < own[item])}
        )
        path = Path(gettempdir()) / f"{uuid4()}.parquet"
        pl.concat(
            [lines, lines[:1].with_columns(pl.col("id") - 1)] if has_stray else [lines]
        ).write_parquet(path)
        models[name] = {"path": str(path), "predictions": "y"}
    columns = {"id": np.arange(items), "y": labels}
    run = measured(columns, ["comparisons"], dataset={"id": "id"}, models=models)
    for model in models.values():
        Path(model["path"]).unlink()

    found = {each.metric: each for each in run.estimates if each.model == "old"}
    gain = next(each for each in run.comparisons if each.metric == "accuracy")
    # The chance that all runs are wrong, or that all are right, is a moment of the beta.
    steps = np.arange(old)
    agree = sum(np.prod((side * spread + steps) / (5 * spread + steps)) for side in (1, 4))
    yield ACCURACY, found["accuracy"].low <= 0.8 <= found["accuracy"].high
    yield CONSISTENCY, found["consistency"].low <= agree <= found["consistency"].high
    yield DIFFERENCE, gain.low <= 0.2 * _GAIN <= gain.high
    yield FOUND if has_stray else FALSE_ALARM, raises(run, "unmatched-keys")


def _failures(random: np.random.Generator, items: int) -> Outcomes:
    rows = pl.DataFrame({"id": np.arange(items), "y": random.integers(2, size=items)})
    has_failure = random.random() < 0.5
    failed = rows[: int(has_failure)].with_columns(pl.lit(None, pl.Int64).alias("y"))
    with TemporaryDirectory() as folder:
        pl.concat([rows, failed, rows]).write_parquet(path := f"{folder}/runs.parquet")
        models = {"m": {"path": path, "predictions": "y"}}
        run = measured(rows, dataset={"id": "id"}, models=models, **FEW_REPLICATES)
    yield FAILED if has_failure else NONE_FAILED, raises(run, "failed-runs")


STUDIES = [
    Study("50 items, 2 runs", _failures, (50,), 0.04, quick=4),
    Study("200 items, 5 runs that mostly agree", _runs, (200, 0.05, 5, 5), 0.2, quick=6),
    Study("40 items, 3 runs against 2", _runs, (40, 0.5, 3, 2), 0.2),
    Study("100 items, 10 runs that vary freely, against 1", _runs, (100, 10, 10, 1), 0.2),
]
