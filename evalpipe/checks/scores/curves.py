"""Counts and metrics at a few hundred cutoffs, for the curves and the explorer."""

from collections.abc import Iterator

import numpy as np

from evalpipe.checks.check import Check, Result
from evalpipe.checks.needs import SCORES
from evalpipe.measure.estimate.cutoffs import AlongCutoffs
from evalpipe.measure.estimate.records import band
from evalpipe.measure.evaluate import Evaluation
from evalpipe.measure.reduce.tally import POS
from evalpipe.results.curves import Curve
from evalpipe.results.statistics import Records


def _curve(evaluation: Evaluation, along: AlongCutoffs) -> Curve:
    task, settings = evaluation.task, {}
    ids = list(task.roles.along_curves)
    if costs := task.costs(evaluation.config):
        ids.append("expected_cost")
        settings = {"cost_fp": costs.fp, "cost_fn": costs.fn}
    counted = along.at(np.arange(len(along.edges)), settings)
    return Curve(
        **along.candidate.who._asdict(),
        **{name: count[:, POS].tolist() for name, count in counted.weights.items()},
        class_=task.class_key(task.classes[along.ranking.class_index]),
        cutoff=along.cutoffs.tolist(),
        printed=along.printed.tolist(),
        last_flagged=[] if along.ranking.probability else along.last_flagged.tolist(),
        has_every_score=along.has_every_score,
        metrics={id: band(along.measure(counted, evaluation.catalogue[id])) for id in ids},
    )


def _run(evaluation: Evaluation) -> Iterator[Result]:
    yield Records(curves=[_curve(evaluation, along) for along in evaluation.along_cutoffs])


CHECK = Check("curves", _run, [SCORES], records=["curves"])
