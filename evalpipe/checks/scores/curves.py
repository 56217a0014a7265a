"""Counts and metrics at a few hundred cutoffs, for the curves and the explorer."""

from collections.abc import Iterator

from evalpipe.checks.check import Check, Result
from evalpipe.checks.needs import SCORES
from evalpipe.measure.estimate.cutoffs import AlongCutoffs
from evalpipe.measure.estimate.records import band
from evalpipe.measure.evaluate import Evaluation
from evalpipe.measure.reduce.tally import POS
from evalpipe.results.curves import Band, Curve
from evalpipe.results.lookup import grouped
from evalpipe.results.statistics import Records

_CLASSES_AT_ONCE = 32


def _curves(evaluation: Evaluation, classes: list[AlongCutoffs]) -> Iterator[Curve]:
    """Of one candidate. They are measured as one long curve, which is then cut up."""
    task, settings = evaluation.task, {}
    ids = list(task.roles.along_curves)
    if costs := task.costs(evaluation.config):
        ids.append("expected_cost")
        settings = {"cost_fp": costs.fp, "cost_fn": costs.fn}
    counted = AlongCutoffs.end_to_end(classes, settings)
    bands = {id: band(classes[0].measure(counted, evaluation.catalogue[id])) for id in ids}
    own = slice(0, 0)
    for along in classes:
        own = slice(own.stop, own.stop + len(along.edges))
        yield Curve(
            **along.candidate.who._asdict(),
            **{name: count[own, POS].tolist() for name, count in counted.weights.items()},
            class_=task.class_key(task.classes[along.ranking.class_index]),
            cutoff=along.cutoffs.tolist(),
            printed=along.printed.tolist(),
            last_flagged=[] if along.ranking.probability else along.last_flagged.tolist(),
            has_every_score=along.has_every_score,
            metrics={
                id: Band(value=x.value[own], low=x.low[own], high=x.high[own])
                for id, x in bands.items()
            },
        )


def _run(evaluation: Evaluation) -> Iterator[Result]:
    for own in grouped(evaluation.along_cutoffs, lambda each: each.ranking.candidate).values():
        for at in range(0, len(own), _CLASSES_AT_ONCE):
            yield Records(curves=list(_curves(evaluation, own[at : at + _CLASSES_AT_ONCE])))


CHECK = Check("curves", _run, [SCORES], records=["curves"])
