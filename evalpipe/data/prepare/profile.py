"""Passes over the rows, and what the first learns. Profiles of pieces add up to the table's."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from functools import partial
from itertools import accumulate
from typing import TypeVar

import polars as pl

from evalpipe.config.models import ModelConfig
from evalpipe.data.model_files.items import item_column
from evalpipe.data.model_files.matching import Matches
from evalpipe.data.parsing.distinct import value_counts
from evalpipe.data.parsing.spelling import Spelling, as_key
from evalpipe.data.prepare.cells import ROUNDING
from evalpipe.data.prepare.keys import SeenKeys, hash_column
from evalpipe.data.prepare.pool import Picks
from evalpipe.data.prepare.rows import RowReader, UsableRows
from evalpipe.data.prepare.usable import TAGS, predicted_column, score_column, slice_column
from evalpipe.data.tables import GROUP, IS_TEST, LABEL, TIME, WEIGHT, is_all_or_nothing, labelled
from evalpipe.workers import Workers

# Well above the limit on classes and levels, since several spellings may be one value.
MOST_VALUES = 5_000
_GLANCE = 4 * MOST_VALUES
TYPICAL_WEIGHT = "__median weight"
SUM_TOLERANCE = 0.025  # probabilities rounded to two decimals still count as summing to 1
_FAR_FROM_ONE = 0.1  # no rounding explains this much

Found = TypeVar("Found")
Step = Callable[[RowReader, UsableRows], Found]


class Passes:
    """Passes over the pieces, whether their rows are held in memory or read again each time."""

    def __init__(self, readers: Sequence[RowReader], workers: Workers, *, hold: bool) -> None:
        self.readers = readers
        self._workers = workers
        self._held = [reader.rows() for reader in readers] if hold else None

    def map(self, step: Step[Found], label: str) -> Iterator[Found]:
        """The step's result for each piece, in order. `label` names the pass in a progress bar."""
        if self._held is None:
            return self._workers.map(partial(_read_and_apply, step), self.readers, label)
        return map(step, self.readers, self._held)

    def drain(self) -> Iterator[tuple[RowReader, UsableRows]]:
        """A last pass, in this process, that lets go of each piece as it moves on."""
        for reader in self.readers:
            yield reader, self._held.pop(0) if self._held else reader.rows()


def _read_and_apply(step: Step[Found], reader: RowReader) -> Found:
    return step(reader, reader.rows())


@dataclass
class ValueCounts:
    """A column's values as text, with their counts. Past MOST_VALUES it holds only examples."""

    counts: Counter[str] = field(default_factory=Counter)
    missing: int = 0
    overflowed: bool = False
    runs: int = 1  # the most values that one item may have given

    @property
    def fewest_items(self) -> Counter[str]:
        """How many items at least have each value, since one item's runs are not several."""
        return Counter({value: -(-times // self.runs) for value, times in self.counts.items()})

    @classmethod
    def of(cls, values: pl.Series) -> "ValueCounts":
        """Count one piece's values."""
        glance = values.head(_GLANCE)
        # A glance settles it for a continuous column, which would be slow to count.
        counted = glance if glance.n_unique() > MOST_VALUES + 1 else values
        table = value_counts(counted)
        shown = table.sort("value").head(MOST_VALUES)
        return cls(Counter(dict(shown.rows())), values.null_count(), table.height > MOST_VALUES)

    def add(self, other: "ValueCounts") -> None:
        """Add another piece's counts to these."""
        if not self.overflowed:
            self.counts += other.counts
        self.missing += other.missing
        self.overflowed |= other.overflowed or len(self.counts) > MOST_VALUES


@dataclass
class AnswerCounts(ValueCounts):
    """Counts of predicted labels. Past MOST_VALUES, as in free text, it keeps the commonest."""

    @classmethod
    def of(cls, values: pl.Series) -> "AnswerCounts":
        table = value_counts(values.explode().drop_nulls() if values.dtype == pl.List else values)
        kept = table.sort("len", "value", descending=[True, False]).head(MOST_VALUES)
        return cls(Counter(dict(kept.rows())), values.null_count(), table.height > MOST_VALUES)

    def add(self, other: ValueCounts) -> None:
        counts = self.counts + other.counts
        self.counts = Counter(dict(counts.most_common(MOST_VALUES)))
        self.runs = max(self.runs, other.runs)
        self.missing += other.missing
        self.overflowed |= other.overflowed or len(counts) > MOST_VALUES


@dataclass
class Profile:
    """What the first pass counts. Values, times and groups are those of the labelled rows."""

    read: list[int] = field(default_factory=list)  # rows in each piece
    kept: list[int] = field(default_factory=list)
    matched: int = 0
    unlabelled: int = 0
    unpredicted: int = 0
    picks: Picks = field(default_factory=Picks)
    excluded: Counter[str] = field(default_factory=Counter)
    dropped: Counter[str] = field(default_factory=Counter)
    labels_read: set[str] = field(default_factory=set)
    markers: set[tuple[str, str]] = field(default_factory=set)
    values: dict[str, ValueCounts] = field(default_factory=dict)
    # The lowest and highest score of each column, of each model's row sums, and of the weights.
    ranges: dict[str, tuple[float, float]] = field(default_factory=dict)
    short_of_one: Counter[str] = field(default_factory=Counter)  # by model: rows that sum to less
    graded: set[str] = field(default_factory=set)  # score columns that are not all 0, 1 or −1
    fractional: set[str] = field(default_factory=set)  # those with a score between 0 and 1
    # By score column: its values that are no probability.
    outside: defaultdict[str, ValueCounts] = field(default_factory=lambda: defaultdict(ValueCounts))
    far_from_one: Counter[str] = field(default_factory=Counter)  # by model: rows with such a sum
    keys: dict[tuple[str, ...], SeenKeys] = field(default_factory=dict)
    matches: dict[str, Matches] = field(default_factory=dict)  # by model, as is the next
    runs: defaultdict[str, Counter[int]] = field(default_factory=lambda: defaultdict(Counter))
    moments: list[datetime] = field(default_factory=list)  # each piece's first and last
    days: set[date] = field(default_factory=set)
    arrivals: Counter[datetime] = field(default_factory=Counter)
    groups: pl.Series = field(default_factory=lambda: pl.Series(dtype=pl.String))
    unlabelled_groups: pl.Series = field(default_factory=lambda: pl.Series(dtype=pl.String))

    @property
    def starts(self) -> list[int]:
        """For each piece, the rows read before it."""
        return [0, *accumulate(self.read[:-1])]

    def answers_of(self, model: ModelConfig) -> ValueCounts:
        """The values in a model's column of predicted labels."""
        return self.values[predicted_column(str(model.predictions))]

    def outputs_of(self, model: str) -> int:
        """How many outputs a model gave for the usable rows: one for each run."""
        return sum(times * rows for times, rows in self.runs[model].items()) or sum(self.kept)

    def add(self, other: "Profile") -> None:
        """Add the next piece's profile to this one."""
        self.read += other.read
        self.kept += other.kept
        self.matched += other.matched
        self.unlabelled += other.unlabelled
        self.unpredicted += other.unpredicted
        self.picks += other.picks
        self.excluded += other.excluded
        self.dropped += other.dropped
        self.labels_read |= other.labels_read
        self.markers |= other.markers
        for name, values in other.values.items():
            self.values.setdefault(name, type(values)()).add(values)
        for name, (low, high) in other.ranges.items():
            lowest, highest = self.ranges.get(name, (low, high))
            self.ranges[name] = min(low, lowest), max(high, highest)
        self.short_of_one += other.short_of_one
        self.graded |= other.graded
        self.fractional |= other.fractional
        for name, values in other.outside.items():
            self.outside[name].add(values)
        self.far_from_one += other.far_from_one
        for key, seen in other.keys.items():
            self.keys.setdefault(key, SeenKeys()).add(seen)
        for name, found in other.matches.items():
            self.matches[name] = self.matches[name] + found if name in self.matches else found
            self.runs[name] += other.runs[name]
        self.moments += other.moments
        self.days |= other.days
        self.arrivals.update(other.arrivals)
        self.groups = _union(self.groups, other.groups)
        self.unlabelled_groups = _union(self.unlabelled_groups, other.unlabelled_groups)


def sum_column(model: str) -> str:
    """The name for the sum of a model's scores over the classes."""
    return f"__sum {model}"


def is_outside(score: pl.Expr) -> pl.Expr:
    """Whether a score is further outside 0 to 1 than rounding explains."""
    return ~score.is_between(-ROUNDING, 1 + ROUNDING)


def sums_far_from_one(columns: Sequence[str]) -> pl.Expr:
    """Whether a row's scores in these columns clearly do not sum to 1."""
    total = pl.sum_horizontal(map(score_column, columns), ignore_nulls=False)
    return (total - 1).abs() > _FAR_FROM_ONE


def defining_rows(reader: RowReader, rows: UsableRows) -> pl.DataFrame:
    """The rows that decide the levels: the whole of a pool, or else the labelled rows."""
    return rows.frame if reader.roles.has_pool else labelled(rows.frame)


def profile_rows(models: Mapping[str, ModelConfig], reader: RowReader, rows: UsableRows) -> Profile:
    """The profile of one piece."""
    roles, frame, judged = reader.roles, rows.frame, labelled(rows.frame)
    profile = Profile(
        read=[rows.read],
        kept=[frame.height],
        matched=rows.matched,
        unlabelled=rows.unlabelled.height,
        unpredicted=rows.unpredicted.height,
        excluded=rows.excluded,
        dropped=rows.dropped,
        labels_read=rows.labels_read,
        markers=rows.markers,
        arrivals=rows.arrivals,
        keys={key: SeenKeys.of(frame[hash_column(key)]) for key in roles.keys},
        matches=rows.matches,
    )
    for name in (LABEL, *([IS_TEST] if roles.split else [])):
        profile.values[name] = ValueCounts.of(judged[name])
    for name in map(slice_column, [*roles.slices, *roles.derived]):
        profile.values[name] = ValueCounts.of(defining_rows(reader, rows)[name])
    profile.values |= {name: AnswerCounts.of(frame[name]) for name in roles.labellers}
    if roles.inclusion:
        profile.picks = Picks.of(frame)
    if roles.tags:
        profile.values[TAGS] = AnswerCounts.of(judged[TAGS])
    add_outputs(profile, {name: x for name, x in models.items() if not x.path}, frame)
    for file in reader.files:
        add_outputs(profile, {file.model: models[file.model]}, file.every_run(frame))
        runs = file.runs_of(frame[item_column(file.model)])
        profile.runs[file.model] = Counter(dict(runs.value_counts().rows()))
        if (model := models[file.model]).predictions:
            profile.answers_of(model).runs = max(profile.runs[file.model], default=1)
    if roles.weight and frame.height:
        _add_ranges(profile, [frame[WEIGHT], pl.Series(TYPICAL_WEIGHT, [frame[WEIGHT].median()])])
    judged = judged if roles.watched is None else frame
    if roles.time and len(times := (frame if roles.has_pool else judged)[TIME]):
        profile.moments = [times.min(), times.max()]  # type: ignore[list-item]
        profile.days = set(times.dt.date().unique())
    if roles.group:
        profile.groups = as_key(judged[GROUP].unique(), Spelling())
        unlabelled = frame[GROUP].filter(frame[LABEL].is_null())
        profile.unlabelled_groups = as_key(unlabelled.unique(), Spelling())
    return profile


def add_outputs(profile: Profile, models: Mapping[str, ModelConfig], frame: pl.DataFrame) -> None:
    """Enter in the profile what these models' columns of the frame hold."""
    for name in {predicted_column(x.predictions) for x in models.values() if x.predictions}:
        profile.values[name] = AnswerCounts.of(frame[name])
    if not frame.height:
        return
    for name in dict.fromkeys(name for model in models.values() for name in model.score_columns):
        column = frame[score_column(name)]
        _add_ranges(profile, [column])
        low, high = profile.ranges.get(column.name, (0, 1))
        # The range mostly settles these, which counts where there are a thousand columns.
        if 0 < low < 1 or 0 < high < 1 or column.is_between(0, 1, closed="none").any():
            profile.fractional.add(name)
        if name in profile.fractional or not is_all_or_nothing(column.abs()):
            profile.graded.add(column.name)
        if low < 0 or high > 1:
            outside = column.to_frame().filter(is_outside(pl.first())).to_series()
            profile.outside[name] = ValueCounts.of(outside)
    for name, model in models.items():
        if by_class := model.class_columns:
            each = pl.DataFrame({k: frame[score_column(c)] for k, c in by_class.items()})
            _add_ranges(profile, [total := each.sum_horizontal().alias(sum_column(name))])
            profile.short_of_one[name] = int((total < 1 - SUM_TOLERANCE).sum())
            far = sums_far_from_one([*by_class.values()])
            profile.far_from_one[name] = frame.select(far.sum()).item()


def _add_ranges(profile: Profile, columns: Sequence[pl.Series]) -> None:
    known = (column for column in columns if column.count())
    profile.ranges |= {each.name: (each.min(), each.max()) for each in known}  # type: ignore[misc]


def _union(first: pl.Series, second: pl.Series) -> pl.Series:
    return pl.concat([first, second]).unique() if len(second) else first
