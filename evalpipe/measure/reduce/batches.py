"""One batch of labelled predictions, as arrays."""

import copy
import zlib
from collections.abc import Callable, Hashable, Mapping
from functools import cached_property, lru_cache
from typing import Any, TypeVar

import numpy as np
import polars as pl

from evalpipe.data.tables import GROUP, ITEM_SHARE, LABEL, ROW, RUN, WEIGHT, labelled, tag_column
from evalpipe.measure.design import BUCKETS, Design, Ranking, Scope
from evalpipe.metrics.arrays import Floats, Integers, divide

UNIT = "__unit"  # numbers the rows or groups that are resampled, from 0

ClassWeights = Mapping[Scope, Floats]
"""The weight of all the rows, by [level, class]."""

_Kept = TypeVar("_Kept")


@lru_cache(maxsize=3)
def _bucket_table(seed: int, units: int, own_stream: bool) -> Integers:
    stream = zlib.crc32(b"evalpipe buckets") if own_stream else 0
    return np.random.default_rng([seed, stream]).permutation(min(units, 2**20)) % BUCKETS


def labels_of(frame: pl.DataFrame, design: Design) -> Integers:
    """Each row's class or, with several tags to a row, whether it has each, by [row, tag]."""
    if tag_column(0) not in frame:
        return frame[LABEL].to_numpy()
    return frame.select(map(tag_column, range(len(design.classes)))).to_numpy()


class Batch:
    """The rows of one partition, with what accumulators read of them."""

    def __init__(
        self, frame: pl.DataFrame, design: Design, offset: int = 0, keeps_unlabelled: bool = False
    ) -> None:
        """`offset` numbers the first row, so that batches do not repeat each other's buckets."""
        self.frame = frame if keeps_unlabelled else labelled(frame)
        self.design, self.offset = design, offset
        self.label = labels_of(self.frame, design)
        self.weight: Floats | None = self.frame[WEIGHT].to_numpy() if design.weighted else None
        self._shared: dict[object, Any] = {}
        self._kept: dict[object, Any] = {}
        self._left_over: dict[object, Any] = {}
        self._balanced: dict[Scope, Floats] = {}

    @property
    def has_tags(self) -> bool:
        """Whether the labels are by [row, tag], and not one class to a row."""
        return self.label.ndim == 2

    def __len__(self) -> int:
        return len(self.label)

    @cached_property
    def item_share(self) -> Floats | None:
        """Under repeats, the part of its item that each row stands for."""
        return self.frame[ITEM_SHARE].to_numpy() if self.design.has_runs else None

    @cached_property
    def item_starts(self) -> Integers:
        """The first row of each item. Without repeats, every row is an item."""
        if not self.design.has_runs:
            return np.arange(len(self))
        return np.flatnonzero(self.frame[RUN].to_numpy() == 0)

    @cached_property
    def item(self) -> Integers:
        """Each row's item, counted from 0."""
        starts = self.item_starts
        return np.repeat(np.arange(len(starts)), np.diff(starts, append=len(self)))

    def once(self, compute: Callable[["Batch"], _Kept]) -> _Kept:
        """For work that several accumulators need."""
        if compute not in self._shared:
            self._shared[compute] = compute(self)
        shared: _Kept = self._shared[compute]
        return shared

    def keep(self, compute: Callable[..., _Kept], *arguments: Hashable) -> _Kept:
        """As `once`, for a small result that lasts as long as the batch: through every pass."""
        if (key := (compute, *arguments)) not in self._kept:
            earlier = self._left_over.pop(key, None)
            self._kept[key] = compute(self, *arguments) if earlier is None else earlier
        kept: _Kept = self._kept[key]
        return kept

    def afresh(self, last: bool = False) -> "Batch":
        """The same rows, without the results of `once`. The `last` takes with it what it uses."""
        other = copy.copy(self)
        other._shared = {}
        if last:
            other._kept, other._left_over = {}, self._kept
        return other

    @cached_property
    def bucket(self) -> Integers:
        """Each row's bootstrap bucket. The rows of a group share one."""
        column = next((name for name in (UNIT, GROUP) if name in self.frame.columns), None)
        table = _bucket_table(self.design.seed, self.design.units, self.design.redealt)
        if not column and len(run := table[self.offset % len(table) :][: len(self)]) == len(self):
            return run
        unit = self.frame[column].to_numpy() if column else np.arange(len(self)) + self.offset
        return table[unit % len(table)]

    @cached_property
    def row_bucket(self) -> Integers:
        """Each row's bucket where rows are resampled although they have groups."""
        row = (
            self.frame[ROW].to_numpy() if ROW in self.frame else np.arange(len(self)) + self.offset
        )
        table = _bucket_table(self.design.seed, self.design.rows, True)
        return table[row % len(table)]

    def level(self, scope: Scope) -> Integers:
        """Each row's level in a scope."""
        if scope.role == "crossfit":
            return self.bucket % scope.size
        if scope.column is None:
            return np.zeros(len(self), dtype=np.uint16)
        return self.frame[scope.column].to_numpy()

    @cached_property
    def slots(self) -> dict[Scope, Integers]:
        """For each scope, each row's place in an array [bucket, level]."""
        return {scope: self._slot(scope) for scope in self.design.measured_scopes}

    def _slot(self, scope: Scope) -> Integers:
        bucket = self.bucket
        if (alone := self.design.one_group.get(scope)) is not None:
            bucket = np.where(alone[self.level(scope)], self.row_bucket, bucket)
        if scope.size == 1 and scope.buckets == BUCKETS:
            return bucket
        return (bucket & (scope.buckets - 1)) * scope.size + self.level(scope)

    def score(self, ranking: Ranking) -> Floats:
        """Each row's score, negated if need be so that higher means the ranking's class."""
        score = self.frame[ranking.column].to_numpy()
        return -score if ranking.flipped else score

    def scores(self, candidate: int) -> dict[int, Floats]:
        """By class."""
        return self.design.outputs(candidate).scores(self.frame)

    def first_choice(self, candidate: int) -> tuple[Floats, Floats]:
        """How sure the candidate is of each row's likeliest class, and whether that is right."""
        return self.keep(_first_choice, candidate)

    def is_class(self, ranking: Ranking) -> Integers:
        """Whether each row is of the ranking's class."""
        if self.has_tags:
            return self.label[:, ranking.class_index]
        return np.asarray(self.label == ranking.class_index)

    def seen_by(self, ranking: Ranking) -> "Batch":
        """The batch itself or, for a pooled ranking, its pairs of a row and a tag."""
        return self.once(Pairs) if ranking.pooled else self

    def weight_for(self, ranking: Ranking, scope: Scope, actual: ClassWeights) -> Floats | None:
        """Each row's weight in a ranking. A balanced one gives each class a total of 1."""
        if not ranking.balanced:
            return self.weight
        if scope not in self._balanced:
            weight = 1.0 if self.weight is None else self.weight
            self._balanced[scope] = divide(weight, actual[scope][self.level(scope), self.label])
        return self._balanced[scope]


def _first_choice(batch: Batch, candidate: int) -> tuple[Floats, Floats]:
    outputs = batch.design.outputs(candidate)
    return outputs.confidence(batch.frame), outputs.first_choices(batch.frame).right(batch.label)


class Pairs(Batch):
    """Each row once for each tag, tag after tag. A row's pairs share its bucket."""

    def __init__(self, rows: Batch) -> None:
        # No reference to `rows` is kept, which holds this one and could not be let go.
        self.frame, self.design, self.offset = rows.frame, rows.design, rows.offset
        self._tags = rows.label.shape[1]
        self._shared, self._kept, self._left_over = {}, {}, {}
        self.label = rows.label.T.ravel()
        self.weight = None if rows.weight is None else np.tile(rows.weight, self._tags)
        self.bucket = np.tile(rows.bucket, self._tags)
        if rows.design.one_group:
            self.row_bucket = np.tile(rows.row_bucket, self._tags)

    def level(self, scope: Scope) -> Integers:
        level = super().level(scope)
        return level if len(level) == len(self) else np.tile(level, self._tags)

    def score(self, ranking: Ranking) -> Floats:
        own = self.design.rankings_of(ranking.candidate)
        return np.concatenate([Batch.score(self, each) for each in own])

    def is_class(self, ranking: Ranking) -> Integers:
        return self.label
