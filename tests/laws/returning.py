"""The law that a run with few or none of a level's rows does not become its baseline."""

import polars as pl

from tests.laws.case import pick
from tests.laws.facts import facts
from tests.laws.law import law


# On growing rows the two earlier runs have one date, so the second replaces the first as a retry.
@law(lambda case: case.has("history"), omit=("trained", "growing_rows"))
def returning_baseline(trial, random):
    """A level that one run could not judge is held to the baseline that it had before that run."""
    case = trial.case.copy()
    metric = "f1_micro" if case.has("multilabel") else "accuracy"
    gate = {"model": "each", "metric": metric, "slice": "site", "versus": "previous"}
    case.config |= {"gates": [gate | {"margin": 0.5, "min_n": 3}], "waivers": [], "fail_on": []}
    if not case.has("slices"):
        case.append("slices", "site")
    is_north = pl.col("site").eq_missing("north")
    rows = case.rows.with_row_index("item")
    earlier = rows.filter(file="earlier").with_columns(file=pl.lit("between"))
    earlier = earlier.with_columns(pl.col("item") + len(rows))
    left = earlier.filter(is_north).head(pick(random, 0, 1, 2))
    interrupted = case.copy(rows=pl.concat([rows, earlier.filter(~is_north), left]))

    def view(document):
        keys = ("gate", "model", "level", "value", "low", "high")
        gates = [{key: x[key] for key in keys} for x in document["gates"] if x["level"] == "north"]
        return facts({"dataset": {"classes": []}, "gates": gates})

    trial.assert_same(interrupted, view, one=case)
