"""The tables that stages hand to each other, and their fixed column names.

Features keep the user's names; every other column is one of ours, so the two cannot collide.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, Protocol, cast

import numpy as np
import polars as pl

from evalpipe.config.dataset import Period
from evalpipe.data.parsing.spelling import Spelling
from evalpipe.data.windows import Arrivals
from evalpipe.metrics.arrays import Floats
from evalpipe.results.calibration import Recalibration
from evalpipe.results.document import Candidate, DatasetSummary, SplitSummary
from evalpipe.results.figures import Unpredicted
from evalpipe.results.keys import CandidateId
from evalpipe.results.monitoring import SampleSummary
from evalpipe.tasks import Task, task_of

ROW = "__row"  # position among the rows read, from 0; only where a model runs, or rows are named
LABEL = "__label"  # UInt16 index into the classes; null in a scored row that has no label
WEIGHT = "__weight"  # Float64, above 0; only with `dataset.weight`, `inclusion` or `prevalence`
INCLUSION = "__inclusion"  # Float64, by which WEIGHT was divided; null in a row that was not picked
PROXY = "__proxy"  # UInt16 like LABEL, from `dataset.proxy`; null where that is no class
GROUP = "__group"  # UInt32, dense from 0, the same in every partition; only where rows share one
TIME = "__time"  # Datetime; only with `dataset.time`
KEY = "__key "  # before the name of a column that is kept for exports
IS_TEST = "__is_test"  # Boolean; only for the `column` and `file` splits
RUN = "__run"  # UInt32, from 0 within an item's rows, which lie together; only under repeats
ITEM_SHARE = "__item share"  # Float64: the part of its item that such a row stands for
FOLD = "__fold"  # UInt16, counted across repeats; only when something is trained

Partition = Callable[[], pl.DataFrame]
"""Loads part of the rows. It pickles, and gives the same rows on every call."""


@dataclass(frozen=True)
class Held:
    """A partition that is in memory."""

    frame: pl.DataFrame

    def __call__(self) -> pl.DataFrame:
        return self.frame


def confidence_column(model: str) -> str:
    """Float64 from 0 to 1, or null: how sure the model is of the label that it gave."""
    return f"__confidence {model}"


def measure_column(model: str, name: str) -> str:
    """Float64, or null: one of the model's `measures`."""
    return f"__measure{(model, name)!r}"


def watched_column(feature: str) -> str:
    """A feature that is only looked at, with the type that its own piece suggests."""
    return f"__watched {feature}"


def runs_column(model: str) -> str:
    """UInt32: how often the model was run on the row's item; only if it has repeats."""
    return f"__runs {model}"


def one_run_each(frame: pl.DataFrame) -> pl.DataFrame:
    """Under repeats, each item's first row, whose run is a random one, with the item's weight."""
    if RUN not in frame:
        return frame
    whole = pl.col(WEIGHT) / pl.col(ITEM_SHARE), pl.lit(1.0).alias(ITEM_SHARE)
    return frame.filter(pl.col(RUN) == 0).with_columns(whole)


def tag_column(tag: int) -> str:
    """Boolean: whether the row has the tag. LABEL is then 0, or null if its tags are unknown."""
    return f"__tag {tag}"


def vote_column(rater: int) -> str:
    """UInt16 like LABEL, or null. A label that is no class has a code after the classes'."""
    return f"__vote {rater}"


def is_all_or_nothing(scores: pl.Series) -> bool:
    """Whether every score is 0 or 1."""
    # A glance settles it for nearly every column.
    return all(((part == 0) | (part == 1)).all() for part in (scores.head(100), scores))


def weights_of(frame: pl.DataFrame) -> Floats:
    """Each row's weight, which is 1 with no `dataset.weight`."""
    return frame[WEIGHT].to_numpy() if WEIGHT in frame else np.ones(frame.height)


def pool_weights(frame: pl.DataFrame) -> pl.Series:
    """What each row weighs among all the table's rows, labelled or not."""
    weights = frame[WEIGHT] if WEIGHT in frame else pl.ones(frame.height, eager=True)
    return weights * frame[INCLUSION].fill_null(1) if INCLUSION in frame else weights


def labelled(frame: pl.DataFrame) -> pl.DataFrame:
    """The rows that have a label."""
    return frame.drop_nulls(LABEL) if frame[LABEL].has_nulls() else frame


@dataclass(frozen=True)
class ColumnLevels:
    """The levels of one column of a slice: its values, or else ranges between `edges`."""

    names: list[str]
    edges: Sequence[float] | None


@dataclass(frozen=True)
class Slicing:
    """A division of the rows. `column` is a UInt16 index into `levels`, never null."""

    name: str
    column: str
    levels: list[str]
    caveat: str | None = None
    columns: Mapping[str, ColumnLevels] = field(default_factory=dict)
    is_crossing: bool = False  # of two protected columns, unasked: every pair of their levels


@dataclass(frozen=True)
class Coding:
    """How values become codes. A run's row sets share it, so that their figures line up."""

    classes: Sequence[str] = ()  # as the data spells them
    positive: str | None = None
    period: Period | None = None
    slices: Mapping[str, Mapping[str, ColumnLevels]] = field(default_factory=dict)


@dataclass(frozen=True)
class LeftOut:
    """What is known of the rows that were dropped for want of a label or of a model's output."""

    # A seeded sample of those with no label, with the dataset's columns less levels and periods.
    unlabelled: pl.DataFrame | None = None
    sampled: float = 1.0  # the share of them that it holds
    why_unscored: str | None = None  # set where there are such rows, and no sample
    unpredicted: Sequence[Unpredicted] = ()  # only with gates, or several models
    # Whether the labelled rows' weights add up to about all the rows, as sampling weights do.
    is_weighted_sample: bool = False
    # For each gated slice and level, the rows with no label and with one. None is for the levels
    # that no labelled row has.
    by_level: Mapping[str, Mapping[str | None, tuple[int, int]]] = field(default_factory=dict)


@dataclass(frozen=True)
class RepeatedKey:
    """An `id` or a join key that has fewer distinct values than there are rows."""

    name: str
    rows: int
    distinct: int


@dataclass(frozen=True)
class WrittenColumn:
    """A column before any cleaning."""

    values: pl.Series  # in the rows that were asked for
    distinct: pl.Series  # in all the rows, if it is text and was surveyed; else `values` again
    spelling: Spelling
    rows: pl.Series


class Uncleaned(Protocol):
    """The table as it was written; see `written.py`."""

    @property
    def names(self) -> list[str]:
        """The columns that a model may ask for by name."""

    @property
    def features(self) -> list[str]:
        """Those that it gets if it asks for none."""

    @property
    def header(self) -> Sequence[str]:
        """Every column of the table, in its order."""

    def read(
        self, names: Sequence[str], rows: pl.Series, surveyed: Collection[str]
    ) -> dict[str, WrittenColumn]:
        """These columns at these values of ROW."""

    def parsed(self, column: WrittenColumn) -> pl.Series:
        """The column as numbers, booleans or dates, or else as trimmed text."""

    def native(self, names: Sequence[str], rows: pl.Series) -> Any:
        """These columns in the frame that the model's author would hold, if one is at hand."""


@dataclass(frozen=True)
class Dataset:
    """The usable rows, cleaned. Those with no label are kept as a pool, or for a `top` rule."""

    summary: DatasetSummary
    fingerprint: str
    partitions: Sequence[Partition]  # exactly one unless streaming
    size: int = 0  # the rows in them, labelled or not
    streaming: bool = False
    candidates: list[Candidate] = field(default_factory=list)  # `scores` and `predictions` models
    slicings: list[Slicing] = field(default_factory=list)
    periods: Slicing | None = None  # named day, week or month; levels are ISO dates, ascending
    only_answered: Sequence[int] = ()  # the classes that no label or config names
    why_dropped: str = ""  # the causes of `summary.dropped`, in words
    unused_keys: list[str] = field(default_factory=list)  # reader options that did not apply
    left_out: LeftOut = field(default_factory=LeftOut)
    written: Uncleaned | None = None
    grades: Slicing | None = None
    diagnoses: Sequence[str] = ()  # those of the config, for the report's own rows only
    examined: list[str] = field(default_factory=list)  # `written` has them
    watched: list[str] = field(default_factory=list)  # each has a `watched_column`
    measures: Sequence[tuple[str, str]] = ()  # by model and name; each has a `measure_column`
    quotable_columns: frozenset[str] = frozenset()  # the config's
    repeated_keys: Sequence[RepeatedKey] | None = None  # None if the rows have no key
    as_of: datetime | None = None  # what a window was counted back from
    arrivals: Arrivals | None = None  # only with a window
    # Under repeats, it turns a frame of items into one of runs, once every model has answered.
    every_run: Callable[[pl.DataFrame], pl.DataFrame] | None = None

    @property
    def lost_most_rows(self) -> bool:
        """Whether more rows were dropped than kept, and no weights make up for them."""
        summary = self.summary
        if summary.pool:
            return summary.blank > summary.rows or summary.dropped - summary.blank > summary.pool
        return summary.dropped > summary.rows and not self.left_out.is_weighted_sample

    @property
    def task(self) -> Task:
        """The kind of classification, with these rows' classes."""
        return task_of(self.summary)

    def materialised(self, partitions: Iterable[Partition]) -> list[Partition]:
        """These partitions, loaded into memory unless the rows are streamed."""
        return [load if self.streaming else Held(load()) for load in partitions]

    def may_quote(self, column: str) -> bool:
        """Whether an output may show values of this column, which takes the config's naming it."""
        return column.casefold() in self.quotable_columns

    def extending(self, earlier: Coding) -> Coding:
        """The earlier coding, with the classes, period and slices that these rows add to it."""
        if not earlier.classes:
            period = cast(Period, self.periods.name) if self.periods else None
            earlier = Coding(self.summary.classes, self.summary.positive, period)
        # Two classes may have other words in each row set. The first's stand.
        classes = earlier.classes if earlier.positive else self.summary.classes
        slices = {each.name: each.columns for each in self.slicings}
        return replace(earlier, classes=classes, slices={**slices, **earlier.slices})


@dataclass(frozen=True)
class Shuffled:
    """A candidate's outputs on some rows, with each group of features shuffled in turn."""

    groups: list[list[str]]
    rows: pl.Series  # values of ROW; the same ones once for each repeat of the shuffle
    outputs: list[list[pl.Series]]  # by group, under the names of its own output columns


@dataclass(frozen=True)
class Predictions:
    """The rows to evaluate with every candidate's output, and without features.

    Under cross-validation a row appears once a repeat, with the fold that tested it. Where
    a model was run several times, an item has a row for each run, and WEIGHT and GROUP are set.
    """

    dataset: Dataset
    partitions: Sequence[Partition]
    candidates: list[Candidate]  # in config order, so the headline is first
    split: SplitSummary | None = None
    # For fitted threshold rules: each trained candidate's out-of-fold scores within the training
    # rows of each FOLD, beside LABEL and WEIGHT, keyed by the candidate's output column.
    inner: dict[str, pl.DataFrame] = field(default_factory=dict)
    # Those of the dataset's sample of unlabelled rows that would have been tested, likewise.
    unlabelled: pl.DataFrame | None = None
    shuffled: Mapping[CandidateId, Shuffled] = field(default_factory=dict)
    # A partition's further columns for an export, once the rows have been judged.
    outcomes: Callable[[pl.DataFrame], list[pl.Series]] | None = None
    libraries: Sequence[str] = ()  # the packages behind the models that ran
    recalibrations: Sequence[Recalibration] = ()  # the maps to deploy
    raw: Sequence[Candidate] = ()  # those that were recalibrated, as they were; with their columns


@dataclass(frozen=True)
class MonitoredRows:
    """Whole row sets, labelled or not, in one coding and with the features that are monitored."""

    latest: Predictions  # the dataset's rows up to the run's date
    reference: Predictions | None  # the first sample or, under a lag, the rows that were judged
    samples: dict[str, Predictions]
    summaries: list[SampleSummary]
    features_listed: bool  # by the config or a model; else they are all columns with no role

    @property
    def reference_name(self) -> str | None:
        """The sample that is the reference, if one is."""
        return next(iter(self.samples), None)
