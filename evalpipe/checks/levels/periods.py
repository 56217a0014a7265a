"""The main metrics for each day, week or month of `dataset.time`."""

from collections.abc import Iterator

from evalpipe.checks.check import Check, Need, Result
from evalpipe.measure.estimate.records import estimates
from evalpipe.measure.evaluate import Evaluation
from evalpipe.results.statistics import Records


def _run(evaluation: Evaluation) -> Iterator[Result]:
    design, scope, found = evaluation.design, evaluation.design.scope("period"), []
    assert scope and evaluation.by_period
    wanted = evaluation.task.roles.by_level
    for index, candidate in enumerate(design.candidates):
        measures = evaluation.by_period.measures[index].values()
        kept = [each for each in measures if each.metric.id in wanted and not each.form.named]
        found += estimates(kept, candidate.who, scope, design)
    yield Records(periods=found)


_PERIODS = Need[Evaluation](
    "periods", lambda e: e.design.scope("period"), "The rows are not divided by `dataset.time`."
)
CHECK = Check("periods", _run, [_PERIODS], records=["periods"])
