"""The labels, and how the rows were sampled. Models are scored after these."""

from datetime import date, timedelta

import numpy as np
import polars as pl

from tests.laws.case import feature, pick

FIRST_DAY = date(2025, 3, 3)


@feature(0.05, degenerate=True)
def few_rows(case, random):
    case.rows = case.rows.head(int(random.integers(4, 25)))


@feature(0.12, degenerate=True)
def rare_class(case, random):
    _thin_last_class(case, keep=int(random.integers(1, 9)))


@feature(0.06, lambda case: not case.has("rare_class"), degenerate=True)
def absent_class(case, random):
    _thin_last_class(case, keep=0)


def _thin_last_class(case, keep):
    last = case.classes[-1]
    if case.has("multilabel"):
        case.add(**{last: pl.col(last) * (pl.col(last).cum_sum() <= keep)})
    else:
        is_last = pl.col("y") == last
        beyond = is_last & (is_last.cum_sum() > keep)
        case.add(y=pl.when(beyond).then(pl.lit(case.classes[0])).otherwise("y"))
        case.dataset["classes"] = list(case.classes)


@feature(0.35)
def weights(case, random):
    case.add(w=random.choice([1, 1, 2, 5], len(case.rows)))
    case.dataset["weight"] = "w"


@feature(0.2, lambda case: case.has("weights"))
def zero_weights(case, random):
    case.add(w=pl.col("w") * (random.random(len(case.rows)) > 0.1))


@feature(0.3)
def groups(case, random):
    case.add(unit=random.integers(pick(random, 25, 80), size=len(case.rows)))
    case.dataset["group"] = "unit"


@feature(0.12, lambda case: case.has("groups"), degenerate=True)
def few_groups(case, random):
    case.add(unit=pl.col("unit") % pick(random, 1, 2, 3))


@feature(0.4)
def time(case, random):
    period, days = pick(random, ("day", 6), ("week", 35), ("month", 100))
    offsets = random.integers(days, size=len(case.rows))
    case.add(day=pl.Series([FIRST_DAY + timedelta(days=int(each)) for each in offsets]))
    case.dataset.update({"time": "day", "period": period})


@feature(0.3, lambda case: case.has("time"))
def window(case, random):
    days = (case.rows["day"].max() - FIRST_DAY).days
    case.dataset["window"] = {"last": f"{days // 2 + 1}d", "lag": f"{days // 5}d"}
    case.options["as_of"] = str(FIRST_DAY + timedelta(days=days))


@feature(0.3, lambda case: case.has("time"))
def timezone(case, random):
    case.dataset["timezone"] = pick(random, "Europe/Berlin", "America/Los_Angeles")


@feature(0.3)
def identifier(case, random):
    case.dataset.update({"id": "item", "keep": ["sex"]})


@feature(0.3, lambda case: case.has("groups") and not case.has("identifier"))
def repeated_ids(case, random):
    case.dataset["id"] = case.dataset.pop("group")


@feature(0.15, lambda case: not case.has("multilabel"))
def class_names(case, random):
    case.dataset["names"] = {name: f"{name} kind" for name in case.classes}


@feature(0.15)
def missing_features(case, random):
    for column in ("x2", "colour", "site"):
        is_kept = pl.Series(random.random(len(case.rows)) > 0.12)
        case.add(**{column: pl.when(is_kept).then(column)})


@feature(0.25, lambda case: case.has("time"))
def returning_level(case, random):
    """The middle periods lack one site, or one class, or have no row at all."""
    days = (pl.col("day") - FIRST_DAY).dt.total_days()
    is_middle = (days / days.max()).is_between(0.28, 0.65)
    is_of_a_class = pl.col(case.label_columns[0]) == (1 if case.has("multilabel") else "birch")
    is_absent = pick(random, *[pl.col("site").eq_missing("south")] * 2, is_of_a_class, True)
    case.rows = case.rows.filter(~(is_middle & is_absent))


@feature(0.08)
def level_of_one_row(case, random):
    is_first = pl.Series(np.arange(len(case.rows)) == 0)
    for column in ("site", "sex"):
        case.add(**{column: pl.when(is_first).then(pl.lit("other")).otherwise(column)})
