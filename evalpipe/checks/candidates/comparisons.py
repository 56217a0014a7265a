"""Each candidate against the champion, against any model that a gate names, and head to head."""

from collections.abc import Iterator
from itertools import combinations

from evalpipe.checks.check import Check, Result
from evalpipe.checks.needs import RIVALS
from evalpipe.config.schema import Config
from evalpipe.errors import InputError
from evalpipe.measure.estimate.differences import adjusted, compare, with_outcomes
from evalpipe.measure.estimate.measure import Measures
from evalpipe.measure.evaluate import Evaluation
from evalpipe.results.figures import Comparison
from evalpipe.results.statistics import Records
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
    among_challengers = list(_head_to_head(evaluation))
    yield Records(head_to_head=with_outcomes(among_challengers, catalogue, confidence))


def primary_measures(evaluation: Evaluation, candidate: int) -> Measures:
    """A candidate's measure of the primary metric at its main threshold, if it has one."""
    return {
        (form, threshold): measure
        for (form, threshold), measure in evaluation.measures[candidate].items()
        if form.metric.id == evaluation.primary and not form.named
        if evaluation.lookup.is_main(evaluation.design.candidates[candidate], threshold)
    }


def _head_to_head(evaluation: Evaluation) -> Iterator[Comparison]:
    """Every two challengers on the primary metric, from replicates that are at hand already.

    Which is chosen depends on the figures and the gates, so all the pairs are one family.
    """
    own = {
        at: primary_measures(evaluation, at)
        for at, who in enumerate(evaluation.design.candidates)
        if who.who != evaluation.champion.who
    }
    wanted = {form for measures in own.values() for form, _ in measures}
    by_name = sorted(own, key=lambda at: evaluation.design.candidates[at].who)
    for pair in combinations(by_name, 2):
        mine, theirs = own[pair[0]], own[pair[1]]
        found = compare(evaluation.overall, pair, mine, theirs, wanted, evaluation.by_period)
        yield from (each for each in found if each.p is not None)


CHECK = Check("comparisons", _run, [RIVALS], records=["comparisons", "head_to_head"])
