"""Each candidate against the champion, and against any model that a gate names, on all rows."""

from evalpipe.checks.analysis import Analysed, Analysis, Need
from evalpipe.config.schema import Config
from evalpipe.errors import InputError
from evalpipe.measure.estimate.differences import adjusted, compare
from evalpipe.measure.evaluate import Evaluation
from evalpipe.metrics import Catalogue
from evalpipe.tasks import Task


def check_primary(config: Config, task: Task) -> None:
    if not (metric := Catalogue(config.metrics).get(config.primary or "")):
        return
    if fault := task.lone_figure_fault(metric):
        raise InputError(fault, ("primary",))
    if metric.priced_by_costs and not (task.prices or task.costs(config)):
        raise InputError("The errors have no price. Set `costs`.", ("primary",))


def _run(evaluation: Evaluation) -> Analysed:
    measures, catalogue = evaluation.measures, evaluation.catalogue
    wanted = evaluation.compared(catalogue, evaluation.task.roles.compared_by_class)
    found = [
        comparison
        for one, other in evaluation.reduced.pairs
        for comparison in compare(
            evaluation.overall, (one, other), measures[one], measures[other], wanted
        )
    ]
    confidence = evaluation.design.confidence
    return Analysed(comparisons=adjusted(found, evaluation.lookup, catalogue, confidence))


_RIVAL = Need[Evaluation]("candidates", lambda e: e.reduced.pairs, "There is only one candidate.")
ANALYSIS = Analysis("comparisons", _run, [_RIVAL])
