"""The labelled rows that have no score or prediction, set beside the rows that were evaluated."""

from collections.abc import Iterator

import numpy as np

from evalpipe.checks.check import Check, Result
from evalpipe.measure.evaluate import Evaluation
from evalpipe.measure.reduce.classes import ClassSums, TagSums
from evalpipe.metrics.arrays import Floats
from evalpipe.results.figures import Unpredicted
from evalpipe.results.privacy import is_withheld
from evalpipe.results.statistics import Records


def _by_class(sums: ClassSums) -> Floats:
    """Weights by class that add up to all the rows. With tags, the total is shared out evenly."""
    if not isinstance(sums, TagSums):
        return sums.weight
    return np.broadcast_to(sums.whole.weight / sums.weight.shape[1], sums.weight.shape)


def _beside_the_evaluated(evaluation: Evaluation, record: Unpredicted) -> Unpredicted:
    design, split = evaluation.design, evaluation.predictions.split
    # Where the split is not random, any of them may have been a test row.
    tested = evaluation.config.split.test_size if split and split.method == "holdout" else 1.0
    known, size = np.zeros(len(design.classes)), sum(record.rows)
    for scope, sums in evaluation.reduced.actual.items():
        if scope.role == "all" and record.slice is None:
            known = _by_class(sums)[0]
        elif scope.role == "slice" and scope.name == record.slice and record.level is not None:
            known = _by_class(sums)[at := scope.levels.index(record.level)]
            size = sums.whole.rows[at, 0] or size
    scaled = {name: [x * tested for x in getattr(record, name)] for name in ("rows", "weight")}
    if record.slice and is_withheld(size, design.table_rows):
        # Only the totals stay, in the place for labels that are not known.
        known = np.zeros_like(known)
        scaled = {name: [*known.tolist(), sum(each)] for name, each in scaled.items()}
    return record.model_copy(update=scaled | {"known": known.tolist()})


def _run(evaluation: Evaluation) -> Iterator[Result]:
    records = evaluation.predictions.dataset.left_out.unpredicted
    yield Records(unpredicted=[_beside_the_evaluated(evaluation, each) for each in records])


CHECK = Check("unpredicted rows", _run, records=["unpredicted"])
