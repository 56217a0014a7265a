"""Each candidate against the headline, and against any model that a gate names, on all rows."""

from evalpipe.analyses.analysis import Analysed, Analysis, Need
from evalpipe.evaluation.estimate.differences import adjusted, compare
from evalpipe.evaluation.evaluate import Evaluation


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
    return Analysed(comparisons=adjusted(found, catalogue, evaluation.design.confidence))


_RIVAL = Need[Evaluation]("candidates", lambda e: e.reduced.pairs, "There is only one candidate.")
ANALYSIS = Analysis("comparisons", _run, [_RIVAL])
