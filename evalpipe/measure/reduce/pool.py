"""What the pool shows of heavy rows that a sample of it missed.

Every row's answer is known, labelled or not. Where the labelled rows' weights add up to less than
the pool has of an answer, thinly sampled rows are missing, and their labels could be anything.
"""

from dataclasses import dataclass

import numpy as np

from evalpipe.data.tables import LABEL, pool_weights
from evalpipe.measure.decisions.decision import Decision
from evalpipe.measure.design import Scope
from evalpipe.measure.reduce.accumulator import Accumulator, ByScope
from evalpipe.measure.reduce.batches import Batch
from evalpipe.metrics.arrays import Floats, total_by


def _unrepresented(batch: Batch) -> Floats:
    """Each row's weight in the pool, less its weight in the sample."""
    assert batch.weight is not None
    is_labelled = batch.frame[LABEL].is_not_null().to_numpy()
    return np.asarray(pool_weights(batch.frame).to_numpy() - batch.weight * is_labelled)


@dataclass(frozen=True)
class Shortfall(ByScope[Floats]):
    """The pool's weight less the sample's, by [level, answer]. The last answer is any at all."""

    decision: Decision

    def add(self, batch: Batch) -> dict[Scope, Floats]:
        design, missing = batch.design, batch.once(_unrepresented)
        answers = self.decision.apply(batch.frame)
        sums = {x: np.zeros((x.size, len(design.classes) + 1)) for x in design.measured_scopes}
        for k in range(len(design.classes) + 1):
            part = missing * answers.given(k) if k < len(design.classes) else missing
            for scope, table in sums.items():
                table[:, k] = total_by(batch.level(scope), part, scope.size)
        return sums


class HeaviestRow(Accumulator[float]):
    """The largest weight of a labelled row."""

    def add(self, batch: Batch) -> float:
        assert batch.weight is not None
        return float(batch.weight[batch.frame[LABEL].is_not_null().to_numpy()].max(initial=0))

    def merge(self, first: float, second: float) -> float:
        return max(first, second)


def missed_weights(shortfall: Floats, heaviest: float) -> Floats:
    """The weight of a row that the sample missed, by [given the class or not, level, class].

    It may be the whole of the shortfall, up to the weight of the heaviest row that was seen.

    >>> missed_weights(np.array([[60.0, -10, 900]]), 200).tolist()
    [[[60.0, 0.0]], [[200.0, 200.0]]]
    """
    given, whole = shortfall[:, :-1], shortfall[:, -1:]
    return np.clip(np.stack([given, whole - given]), 0, heaviest)
