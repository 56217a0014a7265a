"""Baseline characteristics: each slice and listed feature, overall, by class and by sample."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Literal

import numpy as np
import polars as pl

from evalpipe.config.schema import Config
from evalpipe.data.parsing.bins import number_name
from evalpipe.data.parsing.dtypes import is_text
from evalpipe.data.parsing.spelling import in_order
from evalpipe.data.parsing.vocabulary import Vocabulary, find
from evalpipe.data.prepare.slicing import MISSING_LEVEL
from evalpipe.data.tables import (
    LABEL,
    WEIGHT,
    Partition,
    Predictions,
    Slicing,
    labelled,
    one_run_each,
    tag_column,
    watched_column,
    weights_of,
)
from evalpipe.measure.design import Scope
from evalpipe.measure.evaluate import Evaluation
from evalpipe.metrics.groups import MANY_CLASSES
from evalpipe.results.levels import OTHER_LEVEL, Characteristic
from evalpipe.results.privacy import FEWEST_ROWS_SHOWN, is_withheld
from evalpipe.workers import Workers

# A tally is a frame of `part`, `value`, `rows` and `weight`. A part is a class, a sample, or:
_ALL = "all"
_MOST_LEVELS = 20
_MOST_CODES = 5  # a number with no more values than this is a category
_MOST_TEXTS = 10_000  # beyond this, a text is an identifier or prose
_MOST_EXACT, _DIGITS = 100_000, 5  # beyond so many values, a number is tallied to so many digits
_ANY_TEXT = "\0"  # stands for every value of a text that has more than `_MOST_TEXTS`


def characteristics(
    config: Config, evaluation: Evaluation, samples: Mapping[str, Predictions], workers: Workers
) -> list[Characteristic]:
    """The table's cells. The slices' own come from sums that the run has made already."""
    own, classes = evaluation.predictions, evaluation.task.classes
    classes = classes if len(classes) <= MANY_CLASSES else []
    slicings = {each.name: each for each in own.dataset.slicings if not each.is_crossing}
    sliced = {column for each in slicings.values() for column in each.columns}
    # A number that is sliced into ranges gets its quartiles too.
    as_levels = {x for x, each in slicings.items() if x in sliced and each.columns[x].edges is None}
    features = [name for name in config.listed_features if name not in as_levels]
    if not (slicings or features):
        return []
    parts: dict[str, dict[str, str]] = {_ALL: {}}
    parts |= {f"class {k}": {"class": name} for k, name in enumerate(classes)}
    parts |= {f"sample {name}": {"sample": name} for name in samples}
    tallies = _tallies(own, features, len(classes), workers) if features else {}
    others = {
        f"sample {name}": _tallies(rows, [*{*features, *sliced}], None, workers)
        for name, rows in samples.items()
    }

    def in_samples(column: str) -> list[pl.DataFrame]:
        own = {part: each[column] for part, each in others.items() if column in each}
        return [x.with_columns(part=pl.lit(part)) for part, x in own.items() if not _is_merged(x)]

    cells = partial(_cells, parts, evaluation.design.table_rows)
    found: list[Characteristic] = []
    for scope in (x for x in evaluation.design.scopes if x.role == "slice" and x.name in slicings):
        slicing = slicings[str(scope.name)]
        tally = _of_slice(evaluation, scope, len(classes))
        elsewhere = [_in_levels_of(slicing, each) for each in in_samples(slicing.name)]
        shown = _largest(tally, slicing.levels, fewest=0)
        found += cells(slicing.name, "slice", _stacked([tally, *elsewhere]), shown)
    for name in (name for name in features if name in tallies):
        # Where the dataset has numbers, a sample's stray word counts as missing.
        as_own = pl.col("value").cast(tallies[name]["value"].dtype, strict=False)
        is_number = tallies[name]["value"].dtype.is_numeric() and tallies[name]["value"].count()
        elsewhere = [x.with_columns(as_own) if is_number else x for x in in_samples(name)]
        tally = _stacked([tallies[name], *elsewhere])
        if (
            tally["value"].dtype.is_numeric()
            and tally["value"].drop_nulls().n_unique() > _MOST_CODES
        ):
            found += cells(name, "feature", tally, None)
        else:
            tally = _as_categories(tally)
            levels = in_order(tally["value"].drop_nulls().unique())
            found += cells(name, "feature", tally, _largest(tally, levels, FEWEST_ROWS_SHOWN))
    return found


def _tallies(
    rows: Predictions, columns: Sequence[str], classes: int | None, workers: Workers
) -> dict[str, pl.DataFrame]:
    """Of each column that the rows have. With `classes` None, unlabelled rows count too."""
    workers = workers if rows.dataset.streaming else Workers()
    found: dict[str, pl.DataFrame] = {}
    for part in workers.map(partial(_tally, columns, classes), rows.partitions, "Describing"):
        for name, tally in part.items():
            found[name] = _bounded(_stacked([found[name], tally])) if name in found else tally
    repeats = rows.split.repeats if rows.split else 1
    return {name: x.with_columns(pl.col("rows") / repeats) for name, x in found.items()}


def _tally(columns: Sequence[str], classes: int | None, load: Partition) -> dict[str, pl.DataFrame]:
    frame = one_run_each(load() if classes is None else labelled(load()))
    truth = [x for k in range(classes or 0) if (x := tag_column(k)) in frame]
    truth = truth or ([LABEL] if classes else [])
    members = {_ALL: pl.lit(True)} | {
        f"class {k}": pl.col(tag_column(k)) if tag_column(k) in frame else pl.col(LABEL) == k
        for k in range(classes or 0)
    }
    found = {}
    for name in (name for name in columns if watched_column(name) in frame):
        table = frame.select(*truth, value=watched_column(name))
        if WEIGHT in frame or not (table["value"].dtype.is_integer() or is_text(table["value"])):
            table = table.with_columns(weight=weights_of(frame), rows=1.0)
        else:  # the values repeat, and counts add exactly, so the rows are passed over only once
            count = pl.len().cast(float)
            table = table.group_by(pl.all(), maintain_order=True).agg(weight=count, rows=count)
        values = table["value"]
        values = values.dt.year() if values.dtype in (pl.Date, pl.Datetime) else values
        values = values.to_physical() if values.dtype.is_temporal() else values
        if values.dtype.is_numeric():
            values = values.cast(pl.Float64)
            values = values.set(~values.is_finite().fill_null(True), None)
        elif values.has_nulls() and not values.count():  # an empty piece says nothing of the type
            values = pl.Series(dtype=pl.Float64).clear(len(values))
        else:
            values = values.cast(pl.String)
        table = table.with_columns(value=values)
        by_part = (
            table.filter(mask).pipe(_summed, "value").with_columns(part=pl.lit(part))
            for part, mask in members.items()
        )
        found[name] = _bounded(_stacked(list(by_part)))
    return found


def _summed(tally: pl.DataFrame, *keys: str) -> pl.DataFrame:
    """In a fixed order, or a later sum would be rounded differently from run to run."""
    return tally.group_by(keys, maintain_order=True).agg(pl.col("rows", "weight").sum())


def _stacked(tallies: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """One tally. Numbers become text if any part holds text."""
    if any(each["value"].dtype == pl.String for each in tallies):
        tallies = [each.with_columns(_as_text(each["value"])) for each in tallies]
    every = pl.concat(each.select("part", "value", "rows", "weight") for each in tallies)
    return _summed(every, "part", "value")


def _as_text(values: pl.Series) -> pl.Series:
    if values.dtype == pl.String:
        return values
    return pl.Series("value", [None if x is None else number_name(x) for x in values], pl.String)


def _bounded(tally: pl.DataFrame) -> pl.DataFrame:
    """With few enough values to stream: numbers are rounded, and endless texts become one."""
    value, is_number = pl.col("value"), tally["value"].dtype.is_numeric()
    if is_number and tally["value"].n_unique() > _MOST_EXACT:
        return _stacked([tally.with_columns(value.round_sig_figs(_DIGITS))])
    if _is_merged(tally) or (not is_number and tally["value"].n_unique() > _MOST_TEXTS):
        other = pl.when(value.is_not_null()).then(pl.lit(_ANY_TEXT))
        return _stacked([tally.with_columns(value=other)])
    return tally


def _is_merged(tally: pl.DataFrame) -> bool:
    return tally["value"].dtype == pl.String and _ANY_TEXT in tally["value"]


def _of_slice(evaluation: Evaluation, scope: Scope, classes: int) -> pl.DataFrame:
    bootstrap = evaluation.measurer(scope).bootstrap
    sums = {_ALL: (bootstrap.whole, 0)}
    sums |= {f"class {k}": (bootstrap.actual, k) for k in range(classes)}
    return pl.concat(
        pl.DataFrame(
            {"value": scope.levels, "rows": each.rows[:, k], "weight": each.weight[:, k]},
            schema_overrides={"rows": pl.Float64},
        ).with_columns(part=pl.lit(part))
        for part, (each, k) in sums.items()
    )


def _in_levels_of(slicing: Slicing, tally: pl.DataFrame) -> pl.DataFrame:
    """A sample's values, under the names that the slice gives them."""
    levels, values = slicing.columns[slicing.name], tally["value"]
    if levels.edges is not None and values.dtype.is_numeric():
        places = np.searchsorted(levels.edges, values.fill_null(0), side="right")
        named = pl.Series(levels.names)[places].set(values.is_null(), None)
    else:
        texts = _as_text(values)
        names = {x: find(x, levels.names) or OTHER_LEVEL for x in texts.drop_nulls().unique()}
        named = texts.replace(names)
    return tally.with_columns(value=named)


def _as_categories(tally: pl.DataFrame) -> pl.DataFrame:
    """With text for values, and one spelling of each."""
    tally = tally.with_columns(_as_text(tally["value"]).replace(_ANY_TEXT, OTHER_LEVEL))
    counts = tally.drop_nulls("value").group_by("value").agg(pl.sum("rows").ceil().cast(int))
    names = Vocabulary.of(dict(counts.rows()), "").names
    return _stacked([tally.with_columns(pl.col("value").replace(names))])


def _largest(tally: pl.DataFrame, levels: Sequence[str], fewest: int) -> list[str]:
    """The levels that get a line of their own, in their order."""
    whole = tally.filter(pl.col("part") == _ALL, pl.col("rows").round() >= fewest)
    weight = dict(whole.select("value", pl.col("weight").round_sig_figs(9)).rows())
    named = [x for x in levels if x in weight and x not in (MISSING_LEVEL, OTHER_LEVEL)]
    kept = set(sorted(named, key=lambda level: -weight[level])[:_MOST_LEVELS])
    return [level for level in named if level in kept]


def _cells(
    parts: Mapping[str, Mapping[str, str]],
    table_rows: int,
    column: str,
    kind: Literal["slice", "feature"],
    tally: pl.DataFrame,
    levels: Sequence[str] | None,
) -> Iterator[Characteristic]:
    """One column's cells. With `levels` None it is a number, and gets quartiles."""
    value = pl.col("value")
    named = pl.lit(None, pl.String)
    if levels is not None:
        is_listed = value.is_in([*levels, MISSING_LEVEL])
        named = pl.when(is_listed).then(value).otherwise(pl.lit(OTHER_LEVEL))
    level = pl.when(value.is_null()).then(pl.lit(MISSING_LEVEL)).otherwise(named)
    tally = tally.filter(pl.col("rows") > 0).with_columns(level=level)
    sums = {(p, x): rest for p, x, *rest in _summed(tally, "part", "level").rows()}
    totals = {part: rest for part, *rest in _summed(tally, "part").rows()}
    lines = [None] if levels is None else [*levels]
    rest = [x for x in (OTHER_LEVEL, MISSING_LEVEL) if x in {name for _, name in sums}]
    for line in [*lines, *rest]:
        for part in (part for part in parts if part in totals):
            rows, weight = sums.get((part, line), (0, 0))
            figures = {"rows": round(rows, 6), "share": weight / totals[part][1]}
            is_class = "class" in parts[part]
            size = sums.get((_ALL, line), (0, 0))[0] if is_class else rows
            if is_withheld(totals[part][0], table_rows):
                figures = {}
            elif is_withheld(size, table_rows):
                figures = {} if is_class else {"rows": figures["rows"]}
            elif line is None and round(rows) >= FEWEST_ROWS_SHOWN:
                figures |= _quartiles(tally.filter(pl.col("part") == part, value.is_not_null()))
            place = {"column": column, "kind": kind, "level": line, **parts[part]}
            yield Characteristic.model_validate(place | figures)


def _quartiles(tally: pl.DataFrame) -> dict[str, float]:
    """The value at which the weight reaches each quarter or, between two values, their mean."""
    ordered = tally.sort("value")
    values, reached = ordered["value"].to_numpy(), ordered["weight"].to_numpy().cumsum()
    quarters = reached[-1] * np.array([0.25, 0.5, 0.75])
    below, above = (values[np.searchsorted(reached, quarters * (1 + x))] for x in (-1e-10, 1e-10))
    names = "lower_quartile", "median", "upper_quartile"
    return dict(zip(names, ((below + above) / 2).tolist(), strict=True))
