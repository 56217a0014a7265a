"""The effective number of labels: how many random ones would be as precise as those picked."""

from collections.abc import Iterator

from evalpipe.checks.check import Check, Need, Result
from evalpipe.intervals.effective_size import size_for_wilson
from evalpipe.measure.evaluate import Evaluation
from evalpipe.results.figures import EffectiveLabels
from evalpipe.results.statistics import Records


def _records(evaluation: Evaluation) -> Iterator[EffectiveLabels]:
    """Each proportion's effective size n, over the share d of the pool in its denominator.

    That size is the one at which Wilson's interval is as wide as the report's, which leaves room
    for heavy rows that the sample missed.
    """
    total, z = evaluation.overall.bootstrap.total.item(), evaluation.design.z
    for who, measures in zip(evaluation.design.candidates, evaluation.measures, strict=True):
        for (form, threshold), measure in measures.items():
            if form.named or measure.denominator is None or not measure.denominator.item() > 0:
                continue
            low, high = (end.item() for end in measure.ends())
            if form.metric.interval == "wilson_f1":
                low, high = low / (2 - low), high / (2 - high)
            size = size_for_wilson(low, high, z)
            yield EffectiveLabels(
                **who.who._asdict(),
                threshold=threshold,
                metric=form.metric.id,
                random_labels=round(size * total / measure.denominator.item()),
            )


def _run(evaluation: Evaluation) -> Iterator[Result]:
    yield Records(effective_labels=list(_records(evaluation)))


def _is_picked(evaluation: Evaluation) -> bool:
    return evaluation.design.picked and not evaluation.predictions.dataset.summary.weight


_PICKED = Need[Evaluation]("inclusion", _is_picked, "No `inclusion` alone weights the rows.")
CHECK = Check("picked rows", _run, [_PICKED], records=["effective_labels"])
