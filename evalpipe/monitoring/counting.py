"""One pass over watched rows. It leaves sums by period, and for the fresh rows."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial, reduce
from typing import Literal

import numpy as np
import polars as pl

from evalpipe.data.parsing.distinct import value_counts
from evalpipe.data.readers.columns import stacked
from evalpipe.data.tables import GROUP, ROW, TIME, WEIGHT, Partition, Predictions, watched_column
from evalpipe.metrics.arrays import Floats, Integers, total_by
from evalpipe.monitoring.bins import CategoryBins, ColumnBins
from evalpipe.monitoring.expectation import Expectation
from evalpipe.results.document import Candidate
from evalpipe.tasks import Task
from evalpipe.tasks.task import output_column
from evalpipe.workers import Workers

SAMPLED_ROWS = 200_000
_NEW_LEVELS = 50


@dataclass(frozen=True)
class Watcher:
    """One column, or one view of a model's output."""

    name: str
    kind: Literal["scores", "feature"]
    value: pl.Expr
    bins: ColumnBins

    def read(self, frame: pl.DataFrame) -> pl.Series:
        if self.kind == "feature" and watched_column(self.name) not in frame:
            return pl.Series(dtype=pl.String).clear(frame.height)
        return frame.select(self.value).to_series()


def views_of(who: Candidate, task: Task) -> list[pl.Expr]:
    """Of several scores: the highest, and whose it is."""
    columns = list(task.score_columns(who.who).values())
    if who.output == "label" and task.exclusive:
        names = pl.Series([*task.classes, "(abstained)", "(no class)"])
        return [pl.lit(names).gather(output_column(*who.who))]
    if len(columns) == 1:
        return [pl.col(columns[0])]
    top = pl.lit(pl.Series(task.classes)).gather(pl.concat_list(columns).list.arg_max())
    return [
        pl.max_horizontal(columns).cast(float)
        if task.exclusive
        else pl.sum_horizontal(columns).cast(float),
        top,
    ]


@dataclass(frozen=True)
class Counting:
    watchers: Sequence[Watcher]
    flags: Sequence[pl.Expr] = ()  # each is null where a row has no output
    expectations: Sequence[Expectation] = ()
    period: str | None = None
    periods: int = 1
    fresh_after: datetime | None = None


@dataclass
class WatchSums:
    """The first axis is the fresh rows, then each period."""

    rows: Floats
    weight: Floats
    squares: Floats
    bins: list[Floats]
    flags: list[Floats]  # by [..., unflagged or flagged or no output]
    expected: list[Floats]
    new_levels: list[Counter[str]]
    moments: list[datetime] = field(default_factory=list)
    worth: float = 1.0  # how many independent rows one is: less than 1 where rows share groups

    def __add__(self, other: "WatchSums") -> "WatchSums":
        mine, theirs = vars(self), vars(other)
        totals = {
            name: mine[name] + theirs[name] for name in ("rows", "weight", "squares", "moments")
        }
        lists = {
            name: [a + b for a, b in zip(mine[name], theirs[name], strict=True)]
            for name in ("bins", "flags", "expected", "new_levels")
        }
        return replace(self, **totals, **lists)  # type: ignore[arg-type]

    def independent(self, at: int) -> float:
        return float(self.weight[at] ** 2 / self.squares[at] * self.worth) if self.rows[at] else 0.0


def count(counting: Counting, rows: Predictions, workers: Workers) -> WatchSums:
    where = workers if rows.dataset.streaming else Workers()
    found = reduce(
        WatchSums.__add__, where.map(partial(_count, counting), rows.partitions, "Watching")
    )
    if (groups := rows.dataset.summary.groups) and counting.fresh_after is None:
        found.worth = min(groups / found.rows[0], 1)
    elif groups:
        found.worth = min(groups / max(found.rows[1:].sum(), found.rows[0], 1), 1)
    return found


def _count(counting: Counting, load: Partition) -> WatchSums:
    frame = load()
    is_fresh = np.ones(frame.height, bool)
    if counting.fresh_after:
        is_fresh = (frame[TIME] > counting.fresh_after).to_numpy()
    period = frame[counting.period].to_numpy().astype(np.intp) if counting.period else 0
    slot, weight = period * 2 + is_fresh, frame[WEIGHT].to_numpy() if WEIGHT in frame else None

    def summed(bins: Integers | int, size: int, weight: Floats | None) -> Floats:
        sums = total_by(slot * size + bins, weight, counting.periods, 2, size)
        return np.concatenate([sums[:, 1].sum(axis=0, keepdims=True), sums.sum(axis=1)])

    bins, new_levels = [], []
    for watcher in counting.watchers:
        place, size = watcher.bins.place(values := watcher.read(frame)), len(watcher.bins.names)
        bins.append(summed(place, size, weight))
        is_named = isinstance(watcher.bins, CategoryBins) and bins[-1][0, -2]
        new = value_counts(values.filter((place == size - 2) & is_fresh)).rows() if is_named else []
        new_levels.append(Counter(dict(Counter(dict(new)).most_common(_NEW_LEVELS))))
    flags = (frame.select(each.cast(int).fill_null(2)).to_series() for each in counting.flags)
    times = frame[TIME].filter(is_fresh) if TIME in frame else pl.Series([])
    powers = (None, weight, None if weight is None else weight**2)
    rows, total, squares = (summed(0, 1, each)[:, 0] for each in powers)
    return WatchSums(
        rows,
        total,
        squares,
        bins=bins,
        flags=[summed(each.to_numpy(), 3, weight) for each in flags],
        expected=[
            np.stack([summed(place, each.bins, part) for part in parts], axis=-1)
            for each in counting.expectations
            for place, parts in [each.terms(frame, weight)]
        ],
        new_levels=new_levels,
        moments=[times.min(), times.max()] if len(times) else [],  # type: ignore[list-item]
    )


def sample_of(rows: Predictions, workers: Workers, seed: int) -> pl.DataFrame:
    """All the rows, or a seeded sample of them."""
    where = workers if rows.dataset.streaming else Workers()
    total = sum(where.map(_height, rows.partitions, "Counting the reference"))
    take = partial(_take, min(SAMPLED_ROWS / total, 1), seed)
    return stacked(list(where.map(take, rows.partitions, "Sampling the reference")))


def _height(load: Partition) -> int:
    return load().height


def _take(share: float, seed: int, load: Partition) -> pl.DataFrame:
    frame = load().drop(ROW, GROUP, strict=False)
    return frame.filter(np.random.default_rng([seed, frame.height]).random(frame.height) < share)
