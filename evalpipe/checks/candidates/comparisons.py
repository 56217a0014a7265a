"""Each candidate against the champion, and against any model that a gate names, on all rows."""

from collections.abc import Iterator

from evalpipe.checks.check import Check, Need, Result
from evalpipe.config.schema import Config
from evalpipe.errors import InputError
from evalpipe.measure.estimate.differences import adjusted, compare
from evalpipe.measure.evaluate import Evaluation
from evalpipe.results.figures import Records
from evalpipe.tasks import Task


def check_primary(config: Config, task: Task) -> None:
    """Refuse a `primary` metric that has no single value on this task."""
    if not (metric := config.catalogue.get(config.primary or "")):
        return
    if fault := task.lone_figure_fault(metric):
        raise InputError(fault, ("primary",))
    if metric.priced_by_costs and not (task.prices or task.costs(config)):
        raise InputError("The errors have no price. Set `costs`.", ("primary",))


def _run(evaluation: Evaluation) -> Iterator[Result]:
    measures, catalogue = evaluation.measures, evaluation.catalogue
    wanted = evaluation.compared(catalogue, evaluation.task.roles.compared_by_class)
    found = [
        comparison
        for one, other in evaluation.reduced.pairs
        for comparison in compare(
            evaluation.overall,
            (one, other),
            measures[one],
            measures[other],
            wanted,
            evaluation.by_period,
        )
    ]
    confidence = evaluation.design.confidence
    yield Records(comparisons=adjusted(found, evaluation.lookup, catalogue, confidence))


_RIVAL = Need[Evaluation]("candidates", lambda e: e.reduced.pairs, "There is only one candidate.")
CHECK = Check("comparisons", _run, [_RIVAL], records=["comparisons"])
