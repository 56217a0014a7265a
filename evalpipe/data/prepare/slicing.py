"""The levels of each slice and the periods of `dataset.time`, and which one each row is in."""

import math
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import partial
from itertools import combinations as pairs_of

import numpy as np
import polars as pl

from evalpipe.config.dataset import Period
from evalpipe.config.divisions import Slice
from evalpipe.config.schema import Config
from evalpipe.data.parsing.bins import bin_names, number_name, quantile_edges
from evalpipe.data.parsing.distinct import recode
from evalpipe.data.parsing.inference import typed
from evalpipe.data.parsing.numbers import numbers
from evalpipe.data.parsing.spelling import Ambiguous, BadValue, in_order, meaning
from evalpipe.data.parsing.vocabulary import Vocabulary, find, merging_notes
from evalpipe.data.prepare.profile import Passes, Profile, ValueCounts, defining_rows
from evalpipe.data.prepare.rows import (
    AmbiguousFormat,
    RowReader,
    UsableRows,
    refusal,
    shared_spelling,
)
from evalpipe.data.prepare.usable import slice_column
from evalpipe.data.readers.pieces import matching
from evalpipe.data.row_set import RowSet
from evalpipe.data.tables import WEIGHT, ColumnLevels, Slicing, pool_weights
from evalpipe.errors import InputError, KeyPath

MOST_LEVELS = 1_000
MOST_LEVELS_TIMES_CLASSES = 10_000
MISSING_LEVEL = "(missing)"
_MOST_CROSSED_LEVELS = 200
_UNBINNED = 20  # a numeric column with no more values than this keeps them as its levels
_DEFAULT_BINS = 4
_SAMPLE = 200_000
# The longest spans that are shown by day and by week.
_BY_DAY, _BY_WEEK = timedelta(days=31), timedelta(weeks=26)


@dataclass(frozen=True)
class SliceColumn:
    """One column's levels, by `codes` of its spellings or else by `edges`. Missing comes last."""

    column: str
    levels: list[str]
    codes: dict[str, int] | None = None
    edges: Sequence[float] = ()
    caveat: str | None = None  # set where ranges were made that the config did not ask for

    def code(self, frame: pl.DataFrame, reader: RowReader) -> pl.Series:
        """The index of each row's level."""
        if self.codes is not None:
            coded = recode(frame[slice_column(self.column)], self.codes.get)
        else:
            values = _numbers(self.column, frame, reader)
            coded = pl.Series(self.edges, dtype=pl.Float64).search_sorted(values, side="right")
            coded = coded.cast(pl.UInt16).set(values.is_null(), None)
        return coded.fill_null(len(self.levels) - 1)

    def code_if_any(self, frame: pl.DataFrame, reader: RowReader) -> pl.Series:
        """Each row's level, or null if it is in none. For rows that did not help define them."""
        values, codes = frame[slice_column(self.column)], self.codes
        if codes is None:
            with suppress(InputError):
                return self.code(frame, reader)
            return pl.repeat(None, len(values), dtype=pl.UInt16, eager=True)
        places = {level: place for place, level in enumerate(self.levels)}
        coded = recode(values, lambda s: codes.get(s, places.get(find(s, places) or "")))
        return coded.set(values.is_null(), len(self.levels) - 1)


@dataclass(frozen=True)
class Division:
    """A slice: the combinations of its columns' levels."""

    name: str
    axes: list[SliceColumn]
    combinations: Sequence[int] = ()  # of levels, those that occur, ascending
    is_crossing: bool = False

    @property
    def column(self) -> str:
        """The name of the column that holds each row's level."""
        return f"__level {self.name}"

    @property
    def slicing(self) -> Slicing:
        """What later stages need of it: the names of its levels."""
        indices = np.unravel_index(
            list(self.combinations), [len(axis.levels) for axis in self.axes]
        )
        names = [
            [axis.levels[i] for i in each] for axis, each in zip(self.axes, indices, strict=True)
        ]
        levels = [" × ".join(parts) for parts in zip(*names, strict=True)]
        caveat = " ".join(axis.caveat for axis in self.axes if axis.caveat)
        columns = {
            axis.column: ColumnLevels(axis.levels, axis.edges if axis.codes is None else None)
            for axis in self.axes
        }
        return Slicing(self.name, self.column, levels, caveat or None, columns, self.is_crossing)

    def combination(self, frame: pl.DataFrame, reader: RowReader) -> pl.Series:
        """Each row's index among all combinations, whether they occur or not."""
        first, *rest = self.axes
        combinations = first.code(frame, reader)
        for axis in rest:
            combinations = combinations.cast(pl.Int64) * len(axis.levels) + axis.code(frame, reader)
        return combinations

    def code(self, frame: pl.DataFrame, reader: RowReader) -> pl.Series:
        """Each row's index among the combinations that occur."""
        combinations = self.combination(frame, reader)
        if len(self.axes) > 1 or self.combinations[-1] >= len(self.combinations):
            combinations = pl.Series(self.combinations, dtype=combinations.dtype).search_sorted(
                combinations, side="left"
            )
        # Only an unlabelled row can be in no level, and no level's figures count it.
        coded = combinations.clip(upper_bound=len(self.combinations) - 1).cast(pl.UInt16)
        return coded.alias(self.column)

    def level_if_any(self, frame: pl.DataFrame, reader: RowReader) -> pl.Series:
        """Each row's level, or null if it is in none. For rows that did not help define them."""
        combinations = pl.zeros(frame.height, pl.Int64, eager=True)
        for axis in self.axes:
            combinations = combinations * len(axis.levels) + axis.code_if_any(frame, reader)
        levels = range(len(self.combinations))
        return combinations.replace_strict(self.combinations, levels, default=None)


def find_divisions(
    rows: RowSet, profile: Profile, passes: Passes, scored: int
) -> tuple[list[Division], list[str]]:
    """The divisions, and notes on how their values were read. `scored` classes have a score."""
    sliced = {column for spec in rows.divisions.values() for column in spec.columns}
    sliced.update(matching(rows.config.for_each or "", [name for name, _ in profile.markers]))
    notes = [
        f"In {name!r}, {mark!r} was read as missing: if it is a level, set read.null_values to []."
        for name, mark in sorted(profile.markers)
        if name in sliced
    ]
    divisions, problems = [], []
    for at, spec in rows.divisions.items():
        try:
            shared = rows.coding.slices.get(spec.name, {})
            axes = [_axis(x, spec, shared.get(x), profile, passes, notes) for x in spec.columns]
            divisions.append(_division(spec, axes, profile, passes, notes))
            _check_size(len(divisions[-1].combinations), scored, "Slice by a coarser column.")
        except AmbiguousFormat:
            raise
        except InputError as error:
            problems += [replace(each, at=at) for each in error.problems]
    if problems:
        raise InputError(problems)
    return divisions, list(dict.fromkeys(notes))


def find_crossings(
    config: Config, divisions: Sequence[Division], scored: int
) -> tuple[list[Division], list[str]]:
    """Each pair of protected columns that no slice crosses yet, and notes on any too large."""
    protected = {each.name for each in config.fairness if len(each.columns) == 1}
    asked = [set(each.columns) for each in config.sliced.values()]
    crossings, notes = [], []
    for one, other in pairs_of([each for each in divisions if each.name in protected], 2):
        if {one.name, other.name} in asked:
            continue
        width = len(other.axes[0].levels)
        cells = [a * width + b for a in one.combinations for b in other.combinations]
        if len(cells) > min(_MOST_CROSSED_LEVELS, MOST_LEVELS_TIMES_CLASSES // scored):
            notes.append(f"{one.name!r} and {other.name!r} have too many levels to be crossed.")
        else:
            name = f"{one.name} × {other.name}"
            crossings.append(Division(name, one.axes + other.axes, cells, is_crossing=True))
    return crossings, notes


def _check_size(levels: int, classes: int, cure: str, at: KeyPath = ()) -> None:
    if levels * classes > MOST_LEVELS_TIMES_CLASSES:
        raise InputError(
            f"{levels:,} levels of {classes:,} classes pass the limit of "
            f"{MOST_LEVELS_TIMES_CLASSES:,} combinations. {cure}",
            at,
        )


def find_periods(days: Collection[date], chosen: Period | None, scored: int) -> Slicing | None:
    """The periods of these days. None if there is only one, or too many to show."""
    if not days:
        return None
    span = max(days) - min(days)
    period = chosen or ("day" if span < _BY_DAY else "week" if span < _BY_WEEK else "month")
    starts = sorted({_start(day, period) for day in days})
    if chosen and len(starts) > MOST_LEVELS:
        raise InputError(
            f"The rows span {len(starts):,} {period}s; the limit is {MOST_LEVELS:,}. Choose a "
            "longer period, or set a window.",
            ("dataset", "period"),
        )
    if chosen:
        _check_size(len(starts), scored, "Choose a longer period.", ("dataset", "period"))
    if not 1 < len(starts) <= min(MOST_LEVELS, MOST_LEVELS_TIMES_CLASSES // scored):
        return None
    return Slicing(period, "__period", [start.isoformat() for start in starts])


def period_codes(times: pl.Series, periods: Slicing) -> pl.Series:
    """The index of the period that holds each time."""
    later_starts = pl.Series(periods.levels[1:]).str.to_date().cast(times.dtype)
    return later_starts.search_sorted(times, side="right").cast(pl.UInt16).alias(periods.column)


def _start(day: date, period: Period) -> date:
    if period == "month":
        return day.replace(day=1)
    return day - timedelta(days=day.weekday()) if period == "week" else day


def _division(
    spec: Slice, axes: list[SliceColumn], profile: Profile, passes: Passes, notes: list[str]
) -> Division:
    levels = {level for axis in axes for level in axis.levels}
    if absent := [repr(name) for name in spec.order or () if not find(name, levels)]:
        notes.append(f"No row of {spec.name!r} has the level {', '.join(absent[:12])}.")
    axes = [_ordered(axis, spec.order) if spec.order else axis for axis in axes]
    division = Division(spec.name, axes)
    if math.prod(len(axis.levels) for axis in axes) >= 2**63:
        raise _too_many(spec.name)
    if len(axes) == 1 and axes[0].codes is not None:
        values = profile.values[slice_column(spec.columns[0])]
        gaps = values.missing or len(axes[0].codes) < len(values.counts)
        combinations = set(range(len(axes[0].levels) - (not gaps)))
    else:
        combinations = set().union(
            *passes.map(partial(_combinations, division), f"Finding levels of {spec.name}")
        )
    if len(combinations) > MOST_LEVELS:
        raise _too_many(spec.name)
    return replace(division, combinations=sorted(combinations))


def _axis(
    column: str,
    spec: Slice,
    shared: ColumnLevels | None,
    profile: Profile,
    passes: Passes,
    notes: list[str],
) -> SliceColumn:
    """A column's levels. Those that an earlier row set has `shared` keep their edges and names."""
    if shared and shared.edges is not None:
        return SliceColumn(column, shared.names, edges=shared.edges)
    values = profile.values[slice_column(column)]
    spellings, is_binned = list(values.counts), spec.bins not in (None, "none")
    try:
        read = typed(
            pl.Series(column, spellings, pl.String), shared_spelling(passes.readers, column)
        )
    except BadValue as bad:
        if is_binned or values.overflowed:
            raise (AmbiguousFormat if isinstance(bad, Ambiguous) else InputError)(
                str(bad)
            ) from None
        read = pl.Series(spellings)
    are_amounts = read.dtype.is_numeric() and (is_binned or not _are_codes(values))
    if are_amounts and (is_binned or not (spec.bins or spec.order or spec.pool)):
        distinct = read.drop_nulls().n_unique()
        if isinstance(spec.bins, list):
            return SliceColumn(column, [*bin_names(spec.bins), MISSING_LEVEL], edges=spec.bins)
        bins = spec.bins if isinstance(spec.bins, int) else None
        if not shared and (values.overflowed or distinct > (bins or _UNBINNED)):
            edges = _quantiles(column, bins or _DEFAULT_BINS, sum(profile.kept), passes)
            caveat = None if bins else _ranges_caveat(column, len(edges) + 1, distinct)
            return SliceColumn(column, [*bin_names(edges), MISSING_LEVEL], None, edges, caveat)
    elif is_binned and len(spec.columns) == 1:
        raise InputError(f"Only numbers can be binned, and {column!r} holds {spellings[0]!r}.")
    if values.overflowed:
        raise _too_many(column)
    known = {s: value for s, value in zip(spellings, read, strict=True) if value is not None}
    # 1.1 and 1.10 are one amount, but as levels they may be two versions or two codes.
    is_one_to_one = len(set(map(meaning, known))) == len(set(known.values()))
    if read.dtype.is_temporal() or (are_amounts and (is_binned or is_one_to_one)):
        names = {s: number_name(v) if isinstance(v, float) else str(v) for s, v in known.items()}
        levels = list(dict.fromkeys(names[s] for s in sorted(known, key=known.__getitem__)))
    else:
        names = Vocabulary.of(values.counts, column, spec.order or ()).names
        levels = in_order({*names.values()} - {MISSING_LEVEL})
    notes += merging_notes(names, column)
    position = {name: index for index, name in enumerate(levels)}
    codes = {spelled: position[name] for spelled, name in names.items() if name in position}
    if shared:
        own = {find(name, levels): name for name in shared.names if name not in levels}
        levels = [x if x in shared.names else own.get(x, x) for x in levels]
    return SliceColumn(column, [*levels, MISSING_LEVEL], codes)


def _ranges_caveat(column: str, ranges: int, distinct: int) -> str:
    cure = "`bins: none` gives each value a level" if distinct <= MOST_LEVELS else "set its `bins`"
    return f"“{column}” was judged in {ranges} ranges, which can hide one bad value; {cure}."


def _ordered(axis: SliceColumn, order: Sequence[str]) -> SliceColumn:
    """The listed levels first. The others follow as they were."""
    if axis.codes is None:
        return axis
    first = filter(None, (find(name, axis.levels[:-1]) for name in order))
    levels = list(dict.fromkeys([*first, *axis.levels]))
    position = {level: index for index, level in enumerate(levels)}
    codes = {spelled: position[axis.levels[code]] for spelled, code in axis.codes.items()}
    return replace(axis, levels=levels, codes=codes)


def _are_codes(values: ValueCounts) -> bool:
    """Whether leading zeros, as in postcodes, show that the digits are not amounts."""
    return any(spelled[0] == "0" and spelled.isdigit() for spelled in values.counts if spelled[1:])


def _quantiles(column: str, bins: int, rows: int, passes: Passes) -> list[float]:
    share = min(1, _SAMPLE / rows)
    sample = pl.concat(passes.map(partial(_sample, column, share), f"Binning {column}"))
    slack = len(sample) // (200 * bins) if share < 1 else 0
    weights = sample[WEIGHT].to_numpy() if WEIGHT in sample else None
    return quantile_edges(sample["value"].to_numpy(), bins, slack, weights)


def _sample(column: str, share: float, reader: RowReader, rows: UsableRows) -> pl.DataFrame:
    frame = defining_rows(reader, rows)
    columns = [_numbers(column, frame, reader).alias("value")]
    columns += [pool_weights(frame)] if reader.roles.weight else []
    values = pl.DataFrame(columns).drop_nulls("value")
    chosen = np.random.default_rng(0).choice(len(values), math.ceil(share * len(values)), False)
    return values[chosen]


def _combinations(division: Division, reader: RowReader, rows: UsableRows) -> list[int]:
    return (
        division.combination(defining_rows(reader, rows), reader)
        .unique()
        .head(MOST_LEVELS + 1)
        .to_list()
    )


def _numbers(column: str, frame: pl.DataFrame, reader: RowReader) -> pl.Series:
    try:
        return numbers(frame[slice_column(column)].alias(column), reader.spelling(column))
    except BadValue as bad:
        raise refusal(reader.piece.origin, bad) from None


def _too_many(name: str) -> InputError:
    return InputError(
        f"{name!r} has more than {MOST_LEVELS:,} levels, the limit for a slice. Slice by a coarser "
        "column, or set bins if it is a number."
    )
