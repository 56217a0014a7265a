"""Which rows count, which others they are compared with, and how they are read."""

import polars as pl

from tests.laws.case import feature, pick
from tests.laws.features.models import score_columns


def _some(case, random, share):
    return pl.Series(random.random(len(case.rows)) < share)


def _blank(case, columns, is_blank):
    case.add(**{column: pl.when(~is_blank).then(column) for column in columns})


def _set_aside(case, random, file):
    """Move a third of the dataset's rows to another file. Mostly, these then differ from it."""
    is_moved = _some(case, random, 0.35) & (case.rows["file"] == "rows")
    case.add(file=pl.when(is_moved).then(pl.lit(file)).otherwise("file"))
    if random.random() < 0.6:
        case.add(x2=pl.col("x2") + 2 * is_moved.cast(int))
        is_weak = (pl.col("file") == file) & (pl.col("site") == "south").fill_null(False)
        case.rows = case.rows.filter(~is_weak)


@feature(0.4, lambda case: not case.trains)
def sample(case, random):
    _set_aside(case, random, "reference")
    case.config["samples"] = {"development": {"path": "reference.parquet"}}


@feature(0.15, lambda case: not case.trains)
def sample_by_condition(case, random):
    case.add(batch=random.choice(["old", "new"], len(case.rows), p=[0.35, 0.65]))
    case.dataset["where"] = "batch = 'new'"
    case.config.setdefault("samples", {})["backtest"] = {"where": "batch = 'old'"}


@feature(0.15)
def history(case, random):
    _set_aside(case, random, "earlier")


@feature(0.6, lambda case: case.has("history") and case.has("time") and not case.has("window"))
def growing_rows(case, random):
    """The earlier run saw the first days of these very rows, so gates have looked before."""
    kept = case.rows.filter(pl.col("file") != "earlier")
    seen = kept.filter(pl.col("day") <= pl.col("day").quantile(0.6, "lower"), file="rows")
    case.rows = pl.concat([kept, seen.with_columns(file=pl.lit("earlier"))])


@feature(0.3, lambda case: case.has("sample"))
def broken_feed(case, random):
    is_broken = pl.col("file") == "rows"
    if case.has("time"):
        is_broken &= pl.col("day") >= pl.col("day").quantile(0.5, "lower")
    filler = pick(random, None, 0.0)
    filler = 0.0 if case.has("saved") else filler  # that model refuses a missing value
    case.add(x2=pl.when(is_broken).then(filler).otherwise("x2"))


@feature(0.2, lambda case: case.has("time") and case.has("binary"))
def late_labels(case, random):
    """Most of the latest positives are not known yet, and stand as negatives."""
    is_late = (pl.col("day") >= pl.col("day").quantile(0.7, "lower")) & _some(case, random, 0.8)
    case.add(y=pl.when(is_late).then(pl.lit(case.classes[0])).otherwise("y"))


@feature(0.25)
def unlabelled_rows(case, random):
    _blank(case, case.label_columns, _some(case, random, 0.2) & (case.rows["file"] == "rows"))


@feature(0.4, lambda case: case.has("unlabelled_rows") and not case.trains)
def inclusion(case, random):
    """Most of the unlabelled rows were never picked, and the others came back blank."""
    is_picked = pl.col(case.label_columns[0]).is_not_null() | _some(case, random, 0.1)
    case.add(chance=pl.when(is_picked).then(pl.Series(random.choice([0.5, 1], len(case.rows)))))
    case.dataset["inclusion"] = "chance"
    for sample in case.config.get("samples", {}).values():
        sample["inclusion"] = "chance"


@feature(0.2, lambda case: case.has("sample") and not case.has("sample_by_condition", "history"))
def no_labels(case, random):
    _blank(case, case.label_columns, case.rows["file"] == "rows")


@feature(0.12, lambda case: case.models_with("scores"))
def missing_scores(case, random):
    model = case.models[case.models_with("scores")[0]]
    _blank(case, score_columns(model), _some(case, random, 0.05))


@feature(0.15, lambda case: not case.has("multilabel", "no_labels"))
def joined_labels(case, random):
    case.dataset["join"] = {"path": "labels.parquet", "key": "item"}
    if case.has("binary") and not case.has("unlabelled_rows"):
        case.dataset["join"] |= pick(random, {}, {"unmatched": case.classes[0]})


def _mostly(case, random, share):
    """The labels, with this share of them drawn anew."""
    other = pl.Series(random.choice(case.rows["y"].drop_nulls().to_list(), len(case.rows)))
    return pl.when(_some(case, random, share)).then(other).otherwise("y")


def _has_plain_labels(case):
    return not case.has("multilabel", "no_labels", "joined_labels")


@feature(0.15, lambda case: _has_plain_labels(case) and not case.trains)
def proxy(case, random):
    case.add(judge=_mostly(case, random, 0.1))
    case.dataset["proxy"] = "judge"
    _blank(case, ["y"], _some(case, random, 0.4) & (case.rows["file"] == "rows"))


@feature(0.12, _has_plain_labels)
def raters(case, random):
    """The first rater's column is `y`, so a row with no label there has no vote at all."""
    for name in ("second_rater", "third_rater"):
        case.add(**{name: pl.when(pl.col("y").is_not_null()).then(_mostly(case, random, 0.3))})
    case.dataset["raters"] = [case.dataset.pop("target"), "second_rater", "third_rater"]


@feature(0.12)
def for_each(case, random):
    case.add(market=random.choice(["fr", "de"], len(case.rows)))
    case.config["for_each"] = "market"


@feature(0.25)
def csv_files(case, random):
    case.suffix = "csv"


@feature(0.15, lambda case: not case.models_with("estimator", "file"))
def streaming(case, random):
    case.options["streaming"] = True
