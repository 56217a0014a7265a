"""How far raters agree with each other, and a model with them. Tied rows count too."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from evalpipe.data.tables import LABEL, vote_column, weights_of
from evalpipe.intervals.spread import deviation, percentiles
from evalpipe.measure.decisions.decision import Decision
from evalpipe.measure.design import BUCKETS
from evalpipe.measure.estimate.bootstrap import Bootstrap
from evalpipe.measure.evaluate import Evaluation
from evalpipe.measure.labels.every_row import with_every_row
from evalpipe.measure.reduce.accumulator import Accumulator, Additive
from evalpipe.measure.reduce.batches import Batch
from evalpipe.metrics.arrays import Floats, Integers, divide, total_by
from evalpipe.results.labellers import Agreement

_UNSEEN = 0.75  # the rows that each replicate adds, on average, to each side of a share


def _buckets(batch: Batch) -> Integers:
    """Each row's bucket when the labelled rows come first, as they do in memory."""
    order = np.argsort(batch.frame[LABEL].is_null().to_numpy(), kind="stable")
    ordered = Batch(batch.frame[order], batch.design, batch.offset, keeps_unlabelled=True)
    return ordered.bucket[np.argsort(order)]


class _Votes:
    """One batch's votes, in the rows that have two or more."""

    def __init__(self, batch: Batch) -> None:
        frame = batch.frame.select(f"^{vote_column(0)[:-1]}.*$").cast(pl.Int64).fill_null(-1)
        given = frame.to_numpy()
        self.rows = np.flatnonzero((given >= 0).sum(axis=1) > 1)
        self.given: Integers = given[self.rows]  # by [row, rater]; -1 is no vote
        self.has_voted = self.given >= 0
        self.voters = self.has_voted.sum(axis=1, keepdims=True)
        self.bucket, self.weight = _buckets(batch)[self.rows], weights_of(batch.frame)[self.rows]

    def by_bucket(self, values: Floats) -> Floats:
        """Weighted sums by [bucket, column], of values by [row, column]."""
        return np.column_stack([total_by(self.bucket, self.weight * x, BUCKETS) for x in values.T])

    def against_others(self, distance: Floats | None = None) -> Floats:
        """By [row, rater]: the vote's mean distance from the row's other votes.

        `distance` has a position for each class. Without it, any two labels are 1 apart.
        """
        total = np.zeros(self.given.shape)
        for other in self.given.T[..., None]:
            if distance is None:
                total += (self.given != other) * (other >= 0)
            else:
                total += (distance[self.given] - distance[other]) ** 2 * (other >= 0)
        return np.asarray(total * self.has_voted / (self.voters - 1))


@dataclass(frozen=True)
class _Sums(Additive):
    """Weighted sums over the rows that have two votes or more, by [bucket, ...]."""

    rows: Floats  # one number, unweighted
    weight: Floats
    votes: Floats  # for each label
    cast: Floats  # by each rater
    dissent: Floats  # of each rater's votes from the others'
    pairs: Floats  # the share of a row's pairs of votes that are alike
    models: Floats  # the share of a row's votes that are each model's answer


@dataclass(frozen=True, eq=False)
class _Agreements(Accumulator[_Sums]):
    decisions: Sequence[Decision]
    labels: int

    def add(self, batch: Batch) -> _Sums:
        votes, classes = batch.once(_Votes), len(batch.design.classes)
        dissent, (row, rater) = votes.against_others(), np.nonzero(votes.has_voted)
        place = votes.bucket[row] * self.labels + votes.given[row, rater]
        matched = np.zeros((len(votes.rows), len(self.decisions) + 1))
        for at, decision in enumerate(self.decisions):
            answers = decision.apply(batch.frame)
            for k in range(classes):
                matched[:, at] += answers.given(k)[votes.rows] * (votes.given == k).sum(axis=1)
        items = np.ones(len(batch)) if batch.item_share is None else batch.item_share
        return _Sums(
            items[votes.rows].sum(keepdims=True),
            votes.by_bucket(np.ones(votes.voters.shape)),
            total_by(place, votes.weight[row], BUCKETS, self.labels),
            votes.by_bucket(votes.has_voted.astype(float)),
            votes.by_bucket(dissent),
            votes.by_bucket(1 - dissent.sum(axis=1, keepdims=True) / votes.voters),
            votes.by_bucket(matched / votes.voters)[:, :-1],
        )


class _HighestCode(Accumulator[int]):
    def add(self, batch: Batch) -> int:
        return int(batch.once(_Votes).given.max(initial=0))

    def merge(self, first: int, second: int) -> int:
        return max(first, second)


@dataclass(frozen=True, eq=False)
class _OrdinalDissent(Accumulator[Floats]):
    ranks: Floats

    def add(self, batch: Batch) -> Floats:
        votes = batch.once(_Votes)
        return votes.by_bucket(votes.against_others(self.ranks))


def rater_agreement(evaluation: Evaluation) -> Iterator[Agreement]:
    """Alpha, then shares of like votes: among the raters, for each rater, and for each model."""
    design, names = evaluation.design, evaluation.predictions.dataset.summary.raters
    source = with_every_row(evaluation.reduced.source, evaluation.predictions)
    highest = source.accumulate([codes := _HighestCode()], "Reading votes")[codes]
    first = (evaluation.reduced.decisions_of(at)[:1] for at in range(len(design.candidates)))
    decisions = [each for own in first for each in own]
    summing = _Agreements(decisions, max(highest + 1, len(design.classes)))
    sums = source.accumulate([summing], "Comparing votes")[summing] / design.repeats
    if not (rows := round(sums.rows.item())):
        return
    dissent, ranks = sums.dissent, None
    if evaluation.config.dataset.ordered:
        ranks = (votes := sums.votes.sum(axis=0)).cumsum() - votes / 2
        ordinal = _OrdinalDissent(ranks)
        dissent = source.accumulate([ordinal], "Comparing grades")[ordinal] / design.repeats
    drawing = _Replicates(evaluation.overall.bootstrap, sums.weight.sum() / rows, rows)
    yield drawing.record("krippendorff_alpha", drawing.alpha(sums.votes, dissent, ranks), -1)
    pairs = drawing.share(sums.pairs, sums.weight)
    yield drawing.record("between_raters", pairs)
    for at, name in enumerate(names):
        cast = sums.cast[:, [at]]
        own = drawing.share(cast - sums.dissent[:, [at]], cast)
        yield drawing.record("rater_with_others", own).model_copy(update={"rater": name})
    for at, decision in enumerate(decisions):
        who, own = decision.record.who._asdict(), drawing.share(sums.models[:, [at]], sums.weight)
        yield drawing.record("model_with_raters", own).model_copy(update=who)
        yield drawing.record("model_less_raters", own - pairs, -1).model_copy(update=who)


class _Replicates:
    """Figures as arrays that hold the value, and then its bootstrap replicates."""

    def __init__(self, bootstrap: Bootstrap, row_weight: float, rows: int) -> None:
        self.bootstrap, self.row_weight, self.rows = bootstrap, row_weight, rows
        self.random = bootstrap.design.random(11)

    def _totals(self, buckets: Floats) -> Floats:
        return np.vstack([buckets.sum(axis=0), self.bootstrap.reweight(buckets)])

    def _unseen(self) -> Floats:
        """Parts of a row, so that agreement on every row still leaves an interval."""
        drawn = self.random.gamma(_UNSEEN, self.row_weight, len(self.bootstrap.multipliers))
        return np.append(0.0, drawn)

    def share(self, part: Floats, whole: Floats) -> Floats:
        """The ratio of two sums by [bucket, 1]."""
        more, against = self._unseen(), self._unseen()
        return divide(self._totals(part)[:, 0] + more, self._totals(whole)[:, 0] + more + against)

    def alpha(self, votes: Floats, dissent: Floats, ranks: Floats | None) -> Floats:
        """1 − observed / expected disagreement: Krippendorff, Computing alpha-reliability (2011).

        His ordinal distance is the squared difference of two grades' mean `ranks` among the votes.
        """
        counts, observed = self._totals(votes), self._totals(dissent).sum(axis=1)
        total = counts.sum(axis=1)
        if ranks is None:
            apart = total**2 - (counts**2).sum(axis=1)
        else:
            apart = 2 * (total * (counts @ ranks**2) - (counts @ ranks) ** 2)
        apart = np.where(np.count_nonzero(counts, axis=1) > 1, apart, 0)
        expected = divide(apart, total * (total - self.row_weight))
        # The unseen rows have two votes: at odds by more than chance makes them, or alike.
        at_odds, alike = 2 * self._unseen(), 2 * self._unseen()
        return 1 - divide(divide(observed, expected) + 2 * at_odds, total + at_odds + alike)

    def record(self, metric: str, drawn: Floats, least: float = 0) -> Agreement:
        """With the percentile interval, widened for few groups as the metrics' are."""
        value, replicates = float(drawn[0]), drawn[1:, None]
        if not np.isfinite(value):
            return Agreement(metric=metric, value=None, rows=self.rows)
        low, high = percentiles(replicates, self.bootstrap.design.confidence)
        arms = np.fmax([value - low, high - value], deviation(replicates) / 2)
        below, above = (arms * self.bootstrap.stretch).ravel().tolist()
        low_end, high_end = min(max(value - below, least), value), min(value + above, 1)
        return Agreement(metric=metric, value=value, low=low_end, high=high_end, rows=self.rows)
