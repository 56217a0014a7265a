"""Measures that are a share of the rows, or a mean of what each mistake costs."""

from dataclasses import replace

import numpy as np

from evalpipe.measure.estimate.bootstrap import Bootstrap
from evalpipe.measure.estimate.counts import Counted
from evalpipe.measure.estimate.measure import Measure, with_bootstrap_interval
from evalpipe.measure.estimate.scores import loss_measure
from evalpipe.measure.reduce.classes import ClassSums
from evalpipe.measure.reduce.losses import LossSums
from evalpipe.measure.reduce.tally import POS
from evalpipe.metrics.engine import Form
from evalpipe.metrics.formula import Formula

_FOUND = Formula("tp / (tp + fn)")


def share_measure(
    form: Form, bootstrap: Bootstrap, candidate: int, against: ClassSums, left_out: ClassSums | None
) -> Measure:
    """It is the recall of a class that holds the rows which count, and so gets that interval."""
    nothing = against / np.inf
    left_out = left_out or nothing
    actual = left_out.beside(bootstrap.whole.less(left_out))
    missed = nothing.beside(against)
    two_classes = Bootstrap(bootstrap.design, actual, bootstrap.multipliers, bootstrap.clustered)
    as_recall = Form(replace(form.metric, formula=_FOUND), range(POS, POS + 1))
    counted = Counted(two_classes, missed, missed.reversed(), candidate)
    is_compared = len(bootstrap.design.candidates) > 1 or bootstrap.design.uses_proxy
    return replace(counted.measure(as_recall, is_compared), form=form)


def penalty_measure(form: Form, counted: Counted, penalties: ClassSums) -> Measure:
    """The error that a small sample may have missed is a typical one of guessing."""
    bootstrap, classes = counted.bootstrap, len(counted.bootstrap.design.classes)
    assert form.metric.penalty
    actual, given = np.indices((classes, classes))
    table = form.metric.penalty(actual, given, classes)
    unseen = np.array([table.sum(), np.count_nonzero(table)])
    mean = loss_measure(form, bootstrap, LossSums(penalties.buckets[..., 0], unseen))
    assert mean.replicates is not None
    value = form.of_penalty(mean.value, counted.weights)
    replicates = form.of_penalty(mean.replicates, counted.replicates)
    return with_bootstrap_interval(replace(mean, value=value, replicates=replicates), bootstrap)
