"""The map that `calibrate` fitted, and what it gains over the raw probabilities."""

from collections.abc import Iterator
from dataclasses import replace

from evalpipe.checks.check import Check, Need, Result
from evalpipe.checks.scores.calibration import question_on_sampling
from evalpipe.measure.estimate.differences import compare, with_outcomes
from evalpipe.measure.evaluate import Evaluation, Measurement
from evalpipe.metrics.groups import RECALIBRATION
from evalpipe.results.calibration import RecalibrationGain
from evalpipe.results.document import Candidate
from evalpipe.results.lookup import of
from evalpipe.results.statistics import Records
from evalpipe.tasks.rules import AnyRule


def _gains(evaluation: Evaluation, raw: Candidate) -> Iterator[RecalibrationGain]:
    """The raw scores are measured as a rival at the same cutoffs, so each difference is paired."""
    who = next(each for each in evaluation.design.candidates if each.model == raw.model)
    cutoffs = {
        each.name: each.cutoff
        for each in of(who, evaluation.lookup.thresholds)
        if each.cutoff and 0 < each.cutoff < 1 and not (each.on_confidence or each.is_chosen)
    }
    rules: dict[str, AnyRule] = dict(cutoffs if len(evaluation.task.scored) == 1 else {})
    plan = replace(
        evaluation.plan, rules={who.who: rules, raw.who: rules}, fitted=(), pairs=[(0, 1)]
    )
    dataset = replace(evaluation.predictions.dataset, slicings=[], measures=())
    rows = replace(evaluation.predictions, dataset=dataset, candidates=[who, raw], raw=())
    both = Measurement(plan, rows, evaluation.reduced.source.workers)
    wanted = [x for x in both.forms if x.metric.id in RECALIBRATION and not x.named]
    found = compare(
        both.overall, (0, 1), both.measures[0], both.measures[1], wanted, both.by_period
    )
    for each in sorted(found, key=lambda each: RECALIBRATION.index(each.metric)):
        at = (x for x in of(raw, both.lookup.thresholds) if x.name == each.threshold)
        before = both.lookup.value(each.metric, next(at, raw))
        if before is None or each.difference is None or each.p is None:
            continue
        after = before + each.difference
        (each,) = with_outcomes([each], both.catalogue, both.design.confidence)
        question = question_on_sampling(both, raw) if each.metric == RECALIBRATION[0] else ""
        yield RecalibrationGain(
            **who.who._asdict(),
            **each.model_dump(include={"metric", "difference", "low", "high", "outcome"}),
            cutoff=cutoffs.get(each.threshold or ""),
            raw=before,
            recalibrated=after,
            note=question or None,
        )


def _run(evaluation: Evaluation) -> Iterator[Result]:
    risks = (each for each in evaluation.predictions.raw if each.output == "probability")
    yield Records(recalibration_gains=[gain for raw in risks for gain in _gains(evaluation, raw)])


_ASKED = Need[Evaluation](
    "calibrate", lambda e: e.predictions.raw, "No scores or fitted model has `calibrate`."
)
CHECK = Check("recalibration", _run, [_ASKED], records=["recalibration_gains"])
