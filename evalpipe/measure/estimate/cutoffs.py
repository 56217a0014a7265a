"""Confusion metrics along one ranking's cutoffs, which take the place of a slice's levels."""

from collections.abc import Sequence

import numpy as np

from evalpipe.measure.design import Ranking
from evalpipe.measure.estimate.bootstrap import Bootstrap
from evalpipe.measure.estimate.counts import Counted
from evalpipe.measure.estimate.folds import widened_for_folds
from evalpipe.measure.estimate.measure import Measure
from evalpipe.measure.reduce.cells import curve_cells
from evalpipe.measure.reduce.classes import ClassSums
from evalpipe.measure.reduce.grid import to_internal, to_own_units
from evalpipe.measure.reduce.tally import NEG, POS, both_sides
from evalpipe.measure.reduced import Reduced
from evalpipe.metrics import Metric
from evalpipe.metrics.arrays import Floats, Integers, Mask
from evalpipe.metrics.engine import Form, Settings


class AlongCutoffs:
    """Arrays have an entry for each cutoff, from flagging no row to flagging every row."""

    def __init__(self, reduced: Reduced, ranking: Ranking, multipliers: Floats) -> None:
        self.design, self.ranking, self._multipliers = reduced.design, ranking, multipliers
        self.candidate = self.design.candidates[ranking.candidate]
        tally = reduced.tallies[ranking][self.design.overall]
        self.tally = tally
        cells = curve_cells(tally, reduced.curve_bins[ranking])
        self.edges = tally.grid.edges[reduced.curve_bins[ranking]]
        self.cutoffs = to_own_units(self.edges, ranking.flipped)
        self.last_flagged = tally.last_flagged(self.edges)
        is_shown = len(self.design.rankings_of(ranking.candidate)) == 1
        self.printed = np.array(tally.printed(self.cutoffs.tolist()) if is_shown else [])
        held = np.count_nonzero(tally.total)
        self.has_every_score = tally.grid.single.all() and held <= self.design.task.curve_points
        if is_shown and not (ranking.probability or self.has_every_score):
            self._print_round_cutoffs(reduced.curve_bins[ranking])
        buckets = reduced.curve_weights[ranking][self.design.overall][: multipliers.shape[1], 0]
        squares = np.stack([cells.gather(tally.squares[..., side])[0] for side in (NEG, POS)], 1)
        self.weight = buckets.sum(axis=0)  # that each cutoff adds, by NEG or POS
        self.score_sum = cells.gather(both_sides(tally.score_sum))[0].cumsum()  # of flagged rows
        self._added = buckets, squares
        # Each of many classes is read once, and their running sums would take much memory.
        self._kept = self._running() if is_shown else None

    def _running(self) -> tuple[Floats, Floats]:
        return self._added[0].cumsum(axis=1), self._added[1].cumsum(axis=0)

    def _print_round_cutoffs(self, bins: Integers) -> None:
        """A stop that flags the same rows as a round cutoff is shown as that, such as 600."""
        flipped = self.ranking.flipped
        cutoffs = self.tally.round_cutoffs() * (-1 if flipped else 1) + 0.0
        last = self.tally.last_bins(to_internal(cutoffs, flipped))
        for cutoff, bin in zip(cutoffs, last, strict=True):
            self.printed[bins == bin] = cutoff

    def at(self, cutoffs: Integers, settings: Settings | None = None) -> Counted:
        """The errors at the cutoffs with these positions."""
        return self._counted(*self._errors(cutoffs), settings or {})

    @staticmethod
    def end_to_end(curves: Sequence["AlongCutoffs"], settings: Settings) -> Counted:
        """The errors at every cutoff of several of one candidate's rankings, one after another."""
        actual, missed, cuts = zip(
            *(x._errors(np.arange(len(x.edges))) for x in curves), strict=True
        )
        sums = ClassSums.of_levels(actual), ClassSums.of_levels(missed)
        return curves[0]._counted(*sums, np.concatenate(cuts), settings)

    def _counted(
        self, actual: ClassSums, missed: ClassSums, cuts: Mask, settings: Settings
    ) -> Counted:
        sums, candidate = (missed, missed.reversed()), self.ranking.candidate
        return Counted(
            self._bootstrap(actual), *sums, candidate, None, settings, cuts_a_stratum=cuts
        )

    def _errors(self, cutoffs: Integers) -> tuple[ClassSums, ClassSums, Mask]:
        """Each side's rows, its mistakes, and whether the cutoff cuts a thin stratum."""
        buckets, squares = self._kept or self._running()
        everything = np.full_like(cutoffs, -1)
        # Unlike an index, `take` keeps the buckets outermost, so sums over them are quick.
        actual = self._sums(buckets.take(everything, axis=1), squares[everything])
        # The errors are the negatives that are flagged and the positives that are not.
        wrong = buckets.take(cutoffs, axis=1), squares[cutoffs]
        for part, whole in zip(wrong, (actual.buckets, actual.squares), strict=True):
            part[..., POS] = whole[..., POS] - part[..., POS]
        cuts = np.zeros((len(cutoffs), 1), bool)
        if self.design.weighted:
            cuts = self.tally.cuts_a_thin_stratum(self.edges[cutoffs])
        return actual, self._sums(*wrong), cuts

    def between(self, cutoffs: Integers) -> Counted:
        """The labels of the rows between each two of these cutoffs, lowest scores first."""
        buckets, squares = self._kept or self._running()
        inside = (
            np.diff(buckets[:, cutoffs], axis=1)[:, ::-1],
            np.diff(squares[cutoffs], axis=0)[::-1],
        )
        return Counted.of_labels(self._bootstrap(self._sums(*inside)))

    def measure(self, counted: Counted, metric: Metric) -> Measure:
        """One metric of the ranking's class, at each of the counted cutoffs."""
        return widened_for_folds(
            counted.measure(Form(metric, range(POS, POS + 1))), self.design, None
        )

    def _bootstrap(self, actual: ClassSums) -> Bootstrap:
        clustered = self.design.clustered(self.design.overall)
        return Bootstrap(self.design, actual, self._multipliers, clustered)

    def _sums(self, buckets: Floats, squares: Floats) -> ClassSums:
        """Cells keep no row counts, so these are estimated from the mean weight of a row."""
        per_row = self.weight.sum() / self.design.rows if self.design.weighted else 1
        return ClassSums(buckets, squares, buckets.sum(axis=0) / per_row)
