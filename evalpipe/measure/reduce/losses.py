"""Row losses, such as the squared error, by bucket and level."""

from dataclasses import dataclass

import numpy as np

from evalpipe.measure.design import Scope
from evalpipe.measure.reduce.accumulator import Additive, ByScope
from evalpipe.measure.reduce.batches import Batch
from evalpipe.measure.reduce.classes import ClassSums, row_sums
from evalpipe.metrics.arrays import Floats, Integers, total_by
from evalpipe.metrics.engine import Form


@dataclass(frozen=True)
class LossSums(Additive):
    """The total of a loss in each bucket and level."""

    buckets: Floats  # by [bucket, level]
    mislabelled: Floats  # the total loss of a few rows if their labels were wrong, and their number


@dataclass(frozen=True)
class Losses(ByScope[LossSums]):
    """Sums one candidate's loss on one metric."""

    candidate: int
    form: Form

    def add(self, batch: Batch) -> dict[Scope, LossSums]:
        scores, few = batch.scores(self.candidate), slice(None, None, max(1, len(batch) // 4096))
        loss = self.form.row_losses(scores, batch.label)
        loss = loss if batch.weight is None else loss * batch.weight
        label = batch.label[few]
        wrong = (label + 1) % len(batch.design.classes) if label.ndim == 1 else _one_flipped(label)
        if_wrong = self.form.row_losses({k: score[few] for k, score in scores.items()}, wrong)
        mislabelled = np.array([if_wrong.sum(), len(wrong)])
        return {
            scope: LossSums(total_by(slot, loss, scope.buckets, scope.size), mislabelled)
            for scope, slot in batch.slots.items()
        }


def _one_flipped(tags: Integers) -> Integers:
    rows, count = tags.shape
    return np.asarray(tags ^ (np.arange(rows)[:, None] % count == np.arange(count)))


@dataclass(frozen=True)
class Misses(ByScope[ClassSums]):
    """The rows that count against a share which the scores alone decide."""

    candidate: int
    metric_id: str

    def add(self, batch: Batch) -> dict[Scope, ClassSums]:
        row_miss = batch.design.task.catalogue()[self.metric_id].row_miss
        assert row_miss
        missed = row_miss(batch.scores(self.candidate).values(), batch.label)
        return {scope: row_sums(batch, scope, missed) for scope in batch.slots}
