"""The main metrics for each day, week or month of `dataset.time`."""

from evalpipe.checks.analysis import Analysed, Analysis, Need
from evalpipe.measure.estimate.records import estimates
from evalpipe.measure.evaluate import Evaluation


def _run(evaluation: Evaluation) -> Analysed:
    design, scope, found = evaluation.design, evaluation.design.scope("period"), []
    assert scope
    measurer, wanted = evaluation.measurer(scope), evaluation.task.roles.by_level
    for index, candidate in enumerate(design.candidates):
        measures = measurer.measures(index).values()
        kept = [each for each in measures if each.metric.id in wanted and not each.form.named]
        found += estimates(kept, candidate.who, scope, design)
    return Analysed(periods=found)


_PERIODS = Need[Evaluation](
    "periods", lambda e: e.design.scope("period"), "The rows are not divided by `dataset.time`."
)
ANALYSIS = Analysis("periods", _run, [_PERIODS])
