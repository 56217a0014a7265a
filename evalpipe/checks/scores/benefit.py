"""Cumulative gains and lift, and the decision curve of net benefit."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from evalpipe.checks.check import Check, Result
from evalpipe.checks.needs import CUTOFFS, SCORES
from evalpipe.measure.estimate.cutoffs import AlongCutoffs
from evalpipe.measure.estimate.records import band
from evalpipe.measure.evaluate import Evaluation
from evalpipe.measure.reduce.cells import bins_at, is_rare
from evalpipe.measure.reduce.grid import PROBABILITY_STEPS
from evalpipe.metrics import Catalogue
from evalpipe.metrics.arrays import Floats
from evalpipe.metrics.formula import COUNTS, Formula
from evalpipe.metrics.groups import GAINS
from evalpipe.metrics.metric import NON_NEGATIVE
from evalpipe.results.curves import DecisionCurve, Gains
from evalpipe.results.lookup import Lookup, of
from evalpipe.results.statistics import Records

_METRICS = Catalogue({"lift": {"formula": "tp / (tp + fp) / ((tp + fn) / n)"}})
_LIFT = replace(_METRICS["lift"], range=NON_NEGATIVE)
_OVER_ALL = replace(
    _METRICS["net_benefit"],
    range=(-1, np.inf),
    formula=Formula("(tn * cutoff / (1 - cutoff) - fn) / n", ("cutoff",)),
)
_TENTHS, _TOP_SHARES = np.arange(1, 11) / 10, np.array([0.001, 0.002, 0.005, 0.01, 0.02, 0.05])


def _gains(along: AlongCutoffs, shares: Floats) -> Gains:
    weight = along.weight.sum(axis=1)
    at = np.unique(bins_at(weight, shares))
    counted = along.at(at)
    return Gains(
        **along.candidate.who._asdict(),
        share=(weight.cumsum()[at] / weight.sum()).tolist(),
        cutoff=along.cutoffs[at].tolist(),
        printed=along.printed[at].tolist(),
        **{id: band(along.measure(counted, _METRICS[id])) for id in GAINS},
        lift=band(along.measure(counted, _LIFT)),
    )


def _decision_curve(along: AlongCutoffs, lookup: Lookup) -> DecisionCurve:
    """Net benefit, (TP − FP·t / (1 − t)) / n, at each risk threshold t.

    Vickers and Elkin (2006), doi:10.1177/0272989X06295361.
    """
    fixed = [
        each.cutoff or 0 for each in of(along.candidate, lookup.thresholds) if each.kind == "fixed"
    ]
    risks = [*PROBABILITY_STEPS, *(cutoff for cutoff in fixed if 0 < cutoff < 1)]
    at = np.flatnonzero(np.isin(along.edges, risks))[::-1]
    risk, metric, (neg, pos) = along.edges[at], _METRICS["net_benefit"], along.weight.sum(axis=0)
    assert metric.formula
    everyone = dict(zip(COUNTS, (pos, neg, 0, 0), strict=True))
    counted = along.at(at, {"cutoff": risk[:, None]})
    return DecisionCurve(
        **along.candidate.who._asdict(),
        probability=risk.tolist(),
        net_benefit=band(along.measure(counted, metric)),
        over_all=band(along.measure(counted, _OVER_ALL)),
        treat_all=metric.formula(everyone | {"cutoff": risk}).tolist(),
    )


def _run(evaluation: Evaluation) -> Iterator[Result]:
    ranked, lookup = evaluation.along_cutoffs, evaluation.lookup
    risks = [along for along in ranked if along.ranking.probability]
    yield Records(
        gains=evaluation.each(partial(_gains, shares=_TENTHS), ranked, "Tracing gains"),
        top_gains=[_gains(along, _TOP_SHARES) for along in ranked if is_rare(along.weight)],
        decision_curves=evaluation.each(
            partial(_decision_curve, lookup=lookup), risks, "Tracing net benefit"
        ),
    )


CHECK = Check("benefit", _run, [CUTOFFS, SCORES], records=["gains", "top_gains", "decision_curves"])
