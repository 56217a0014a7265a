"""The bootstrap of the metrics that read a sweep, for all of a candidate's classes at once."""

from collections.abc import Sequence

import numpy as np

from evalpipe.intervals.unseen_rows import unseen_weights, with_half_a_row
from evalpipe.measure.design import Ranking, Scope
from evalpipe.measure.estimate.bootstrap import Bootstrap
from evalpipe.measure.reduce.cells import cell_scores
from evalpipe.measure.reduce.sweeps import sweep_metrics
from evalpipe.measure.reduce.tally import NEG, POS
from evalpipe.measure.reduced import Reduced
from evalpipe.metrics import Metric
from evalpipe.metrics.arrays import Floats, defined_mean, divide
from evalpipe.metrics.sweep import CellSweep
from evalpipe.workers import cached_property

# Of cells × replicates: the most at once for one ranking, and for several together.
_CHUNK_VALUES, _BLOCK_VALUES = 2**19, 2**17
_HEAVIER = 2  # times a typical row; unequal weights give less than this by chance
_EVERY = slice(None)


class Rankings:
    """Rankings of one candidate and one kind, in one scope. A side is NEG or POS."""

    def __init__(
        self, reduced: Reduced, scope: Scope, bootstrap: Bootstrap, rankings: Sequence[Ranking]
    ) -> None:
        self.bootstrap, self.design, self._first = bootstrap, reduced.design, rankings[0]
        self.is_balanced = self._first.balanced
        self.swept = [reduced.swept[each][scope] for each in rankings]
        self._classes = [each.class_index for each in rankings]
        summed = [each for each in rankings if each in reduced.cells]  # none, without `details`
        self._cells = [(reduced.cells[r][scope], reduced.tallies[r][scope]) for r in summed]
        self._width = max((cells.count for cells, _ in self._cells), default=0)
        in_use = self.design.buckets_in_use(scope)
        self._buckets = [reduced.cell_weights[each][scope][:in_use] for each in summed]

    @property
    def has_intervals(self) -> bool:
        """Whether the plan asked for the sums that intervals need."""
        return bool(self._cells)

    def values(self, metric_id: str) -> Floats:
        """By [level, ranking]."""
        values = np.stack([each.values[metric_id] for each in self.swept], axis=-1)
        # Sums of weights leave a perfect score just beside 1, where its interval would differ.
        return np.where(np.abs(values - 1) < 1e-12, 1.0, values)

    @cached_property
    def effective_rows(self) -> Floats:
        """The effective sample size, by [side, level, ranking]."""
        sides = np.stack([self.bootstrap.independent_others, self.bootstrap.independent_rows])
        return sides.sum(-1, keepdims=True) if self._first.pooled else sides[..., self._classes]

    @cached_property
    def cautious_rows(self) -> Floats:
        """`effective_rows`, fewer where a class may have heavy rows among the other's scores."""
        if not self.design.weighted:
            return self.effective_rows
        unseen, rows = self._stray_weight, self.effective_rows
        return np.where(unseen > _HEAVIER, rows / with_half_a_row(rows, rows, unseen), rows)

    @cached_property
    def stray_draws(self) -> Floats | float:
        """By [level, ranking]: the sample size for a class's rows that score like the other's.

        A pick favours the rows that score like their class, so it may miss all the others. This
        many draws leave room for as many of them as Poisson's bound on a count of 0.
        """
        if not self.design.picked:
            return np.inf
        return np.asarray(np.fmin.reduce(self.effective_rows / self._stray_weight + 2))

    @cached_property
    def deviations(self) -> dict[str, tuple[Floats, Floats]]:
        """Each metric's replicates, and its value at their mean weights, by [..., level, ranking].

        Both are less its value, and all three are from the cells.
        """
        if not self._metrics:
            return {}
        multipliers, (*_, levels, count) = self.bootstrap.multipliers, self._weight.shape
        amounts = self.bootstrap.rows_for_rankings(self._first.candidate)
        pooled = self._first.pooled
        amounts = amounts.sum(axis=1, keepdims=True) / 2 if pooled else amounts[:, self._classes]
        amounts = np.ascontiguousarray(amounts.T)  # by [side, ranking, replicate]
        drawn = {each.id: np.empty((len(multipliers), levels, count)) for each in self._metrics}
        mean, cells = np.empty_like(self._weight), self._width * levels
        step = max(1, _CHUNK_VALUES // cells)
        together = max(1, _BLOCK_VALUES // (cells * len(multipliers)))
        for block in (slice(at, at + together) for at in range(0, count, together)):
            buckets = self._stacked([each.T for each in self._buckets[block]], axis=-2)
            shape, flat = buckets.shape[:-1], buckets.reshape(-1, buckets.shape[-1])
            mean[..., block] = (flat @ multipliers.mean(axis=0)).reshape(shape)
            for chunk in (slice(at, at + step) for at in range(0, len(multipliers), step)):
                plain = (flat @ multipliers[chunk].T).reshape(*shape, -1)
                padded = self._pseudo_row[..., block, None] * amounts[:, None, None, block, chunk]
                padded += plain
                without, with_them = (self._sweep(each, block) for each in (plain, padded))
                for metric in self._metrics:
                    assert metric.of_sweep
                    # The slope gets no pseudo-rows: one with extreme log odds would dominate it.
                    values = metric.of_sweep(without if metric.interval == "student" else with_them)
                    drawn[metric.id][chunk, :, block] = values.transpose(2, 0, 1)
        mean += self._pseudo_row * amounts.mean(axis=-1)[:, None, None]
        return {
            metric.id: (drawn[metric.id] - value, self._value(metric, mean) - value)
            for metric in self._metrics
            for value in [self._value(metric, self._weight)]
        }

    def fall_from_unseen_negative(self, metric: Metric) -> Floats:
        """What the first ranking loses if half a negative, at its extra weight, scored highest.

        Where each sampled negative stands for many, the top scores seem purer than they are.
        """
        typical, own = self.bootstrap.row_weight, self._first.class_index
        with_it = self._weight.copy()
        with_it[NEG, 0, :, 0] += (typical[:, 1 - own] - typical[:, own]).clip(0) / 2
        fall = self._value(metric, self._weight) - self._value(metric, with_it)
        return np.nan_to_num(fall[:, :1])

    @cached_property
    def _weight(self) -> Floats:
        """By [side, cell, level, ranking]."""
        return self._stacked([each.sum(axis=0).T for each in self._buckets])

    @cached_property
    def _metrics(self) -> list[Metric]:
        """DeLong's interval needs no replicates, but groups, comparisons and averages do."""
        design = self.design
        is_alone = len(design.candidates) == len(design.rankings) == 1 and not design.grouped
        metrics = sweep_metrics(design, self._first)
        return [each for each in metrics if not (is_alone and each.interval == "delong")]

    @cached_property
    def _unseen_weight(self) -> Floats:
        """Like `_weight`: one more row's weight, over its class's typical weight."""
        if not self.design.weighted:
            return np.ones((2, 1, 1, 1))
        gathered = [
            np.stack([cells.gather(tally.squares[..., side]).T for side in (NEG, POS)])
            for cells, tally in self._cells
        ]
        weights, squares = self._weight, self._stacked(gathered)
        typical = divide(squares.sum(axis=1, keepdims=True), weights.sum(axis=1, keepdims=True))
        unseen = unseen_weights(weights, squares, by_outcome=not self.design.picked)
        return np.nan_to_num(unseen / typical, nan=1)

    @cached_property
    def _stray_weight(self) -> Floats:
        """By [side, level, ranking]: `_unseen_weight` among the other class's scores."""
        return defined_mean(self._unseen_weight, self._weight[::-1], axis=1)

    @cached_property
    def _pseudo_row(self) -> Floats:
        """Like `_weight`: a row with one side's label, and a score drawn from the other side."""
        sizes = self._weight.sum(axis=1)
        unit = divide(sizes, self.effective_rows)
        unit = np.nan_to_num(np.where(sizes > 0, unit, unit[::-1]))
        shares = np.nan_to_num(divide(self._weight, sizes[:, None]))
        return np.asarray(shares[::-1] * unit[:, None] * self._unseen_weight)

    @cached_property
    def _scores(self) -> Floats:
        """Like `_weight`, with the mean score and the mean log odds in place of the sides."""
        if all(each.kind == "ranking" for each in self._metrics):  # these read only the order
            return np.zeros_like(self._weight)
        return self._stacked([np.swapaxes(cell_scores(*each), 1, 2) for each in self._cells])

    def _stacked(self, arrays: Sequence[Floats], axis: int = -1) -> Floats:
        """Arrays by [side, cell, ...] along a new axis. Empty cells make them all one width."""
        shape = [2, self._width, *arrays[0].shape[2:]]
        stacked = np.zeros(np.insert(shape, len(shape) + 1 + axis, len(arrays)))
        for place, each in zip(np.moveaxis(stacked, axis, 0), arrays, strict=True):
            place[:, : each.shape[1]] = each
        return stacked

    def _sweep(self, weight: Floats, block: slice = _EVERY) -> CellSweep:
        score, log_odds = self._scores[..., block, None]
        return CellSweep(score, weight[POS], weight[NEG], np.zeros(1, int), log_odds)

    def _value(self, metric: Metric, weight: Floats) -> Floats:
        assert metric.of_sweep
        return metric.of_sweep(self._sweep(weight[..., None]))[..., 0]
