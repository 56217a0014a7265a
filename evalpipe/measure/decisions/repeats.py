"""What an item's runs say together: whether they agree, and whether most of them are right."""

from dataclasses import dataclass

import numpy as np

from evalpipe.measure.decisions.decision import Decision
from evalpipe.measure.design import Scope
from evalpipe.measure.reduce.accumulator import ByScope
from evalpipe.measure.reduce.batches import Batch
from evalpipe.measure.reduce.classes import ClassSums, row_sums
from evalpipe.metrics.arrays import Floats

_ROUNDING = 1e-5


def wrong_by_item(decision: Decision, batch: Batch) -> Floats:
    """How much of each item is wrong.

    Under repeats that is the upper median of its runs, so it is right only if most of them are.
    """
    wrong = batch.once(decision.mistakes).by_row(len(batch))
    if batch.item_share is None:
        return wrong
    order = np.lexsort((wrong, batch.item))
    # An item's shares add up to 1, so the middle of item i lies at i + 0.5.
    middles = np.arange(len(batch.item_starts)) + 0.5 + _ROUNDING
    return wrong[order[np.searchsorted(batch.item_share[order].cumsum(), middles)]]


@dataclass(frozen=True)
class Inconsistent(ByScope[ClassSums]):
    """The items whose runs do not all give the same answer."""

    decision: Decision

    def add(self, batch: Batch) -> dict[Scope, ClassSums]:
        answers = self.decision.apply(batch.frame).in_words(batch.design.classes)
        first = answers.gather(batch.item_starts[batch.item])
        differs = np.logical_or.reduceat(answers.ne_missing(first).to_numpy(), batch.item_starts)
        share = np.asarray(differs[batch.item], dtype=float)
        return {scope: row_sums(batch, scope, share) for scope in batch.slots}
