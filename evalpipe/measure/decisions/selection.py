"""Selection bias: how much worse a cutoff does on new rows than on those that chose it.

It is estimated by cross-fitting. Four fifths of the rows choose a cutoff, and the error rates on
the other fifth are set against their own; each fifth takes its turn.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from evalpipe.intervals.effective_size import kish
from evalpipe.measure.design import CROSSFIT_FOLDS, Design
from evalpipe.measure.reduce.tally import NEG, POS
from evalpipe.metrics.answers import ABSTAINED, NO_CLASS
from evalpipe.metrics.arrays import Floats, Integers, divide


class FurtherErrors(NamedTuple):
    """Kinds of mistake, each with the further share of the rows open to it that will make it."""

    actual: Integers
    taken_for: Integers
    rate: Floats


@dataclass(frozen=True)
class CutoffBias:
    """For a cutoff on the score of one of two classes."""

    optimism: Floats  # by class: the further share of its rows that will be wrong
    goal: str | None = None  # the metric whose value, and not only its interval, is corrected
    only_widens: ClassVar[bool] = False  # as in `Measure`

    def further_errors(self, confusion: Floats) -> FurtherErrors:
        """What new rows add to the mistakes. `confusion` is by [actual class, answer]."""
        return FurtherErrors(np.array([0, 1]), np.array([1, 0]), self.optimism)


class TagCutoffBias(CutoffBias):
    """For a cutoff on each tag's score. Its `optimism` is by [tag, NEG or POS]."""

    def further_errors(self, confusion: Floats) -> FurtherErrors:
        tags = np.arange(len(self.optimism))
        none = np.full_like(tags, len(tags) + NO_CLASS)
        rates = np.r_[self.optimism[:, POS], self.optimism[:, NEG]]
        return FurtherErrors(np.r_[tags, none], np.r_[none, tags], rates)


class ConfidenceCutoffBias(CutoffBias):
    """For a cutoff on confidence. Its `optimism` is one pair of shares of all the rows.

    They are the further wrong answers that are given, and the right ones that are withheld.
    """

    # The estimate is so noisy that moving both ends of an interval by it cost coverage.
    only_widens = True

    def further_errors(self, confusion: Floats) -> FurtherErrors:
        classes = np.arange(len(confusion))
        # New wrong answers fall like those seen. A trace on the next class stands in for none.
        seen = confusion[:, classes] * (classes[:, None] != classes)
        seen[classes, (classes + 1) % len(classes)] += 1e-9 * confusion.sum()
        actual, taken_for = np.nonzero(seen)
        spread = seen[actual, taken_for] / seen.sum() * confusion.sum()
        wrong = self.optimism[NEG] * np.nan_to_num(divide(spread, confusion.sum(axis=1)[actual]))
        declined = self.optimism[POS] - np.bincount(actual, wrong)
        abstention = np.full_like(classes, len(classes) + ABSTAINED)
        return FurtherErrors(
            np.r_[actual, classes], np.r_[taken_for, abstention], np.r_[wrong, declined]
        )


def cross_fit(
    design: Design,
    edges: Floats,
    weight: Floats,
    squares: Floats,
    choose: Callable[[Floats, Floats], float],
) -> tuple[Floats, Floats]:
    """The cutoff chosen without each fold, and the optimism by NEG or POS.

    Optimism is the share that is wrong in a fold at its cutoff, less that in the other folds. Sums
    are by [part, bin, NEG or POS], and `choose` takes those of the weights and of their squares.
    """
    if not design.grouped:
        weight, squares = _dealt(weight.sum(axis=0), squares.sum(axis=0), design.random(5))
    others = [np.arange(CROSSFIT_FOLDS) != fold for fold in range(CROSSFIT_FOLDS)]
    cutoffs = np.array([choose(weight[x].sum(axis=0), squares[x].sum(axis=0)) for x in others])
    flagged = edges >= cutoffs[:, None]
    wrong = np.einsum("cbs,fbs->cfs", np.stack([flagged, ~flagged], axis=-1), weight)
    sizes, held_out = weight.sum(axis=1), np.einsum("ffs->fs", wrong)
    in_sample = np.nan_to_num(divide(wrong.sum(axis=1) - held_out, sizes.sum(axis=0) - sizes))
    excess = (held_out - in_sample * sizes).sum(axis=0)
    return cutoffs, np.nan_to_num(divide(excess, sizes.sum(axis=0)))


def _dealt(weight: Floats, squares: Floats, random: np.random.Generator) -> tuple[Floats, Floats]:
    """The sums divided at random into folds, so that the order of the rows plays no part.

    Each bin of each class is dealt as its effective number of rows, all of one weight.
    """
    held = weight > 0
    rows = np.maximum(np.round(kish(weight[held], squares[held]) + 1e-6), 1).astype(int)
    share = np.zeros((CROSSFIT_FOLDS, *weight.shape))
    share[:, held] = random.multinomial(rows, [1 / CROSSFIT_FOLDS] * CROSSFIT_FOLDS).T / rows
    return share * weight, share * squares
