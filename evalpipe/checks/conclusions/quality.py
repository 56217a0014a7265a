"""Conclusions on how good a model is: calibration, weak classes, net benefit, and beside raters."""

import math
from collections.abc import Iterator

from evalpipe.metrics.groups import MANY_CLASSES
from evalpipe.results.conclusions import (
    AgainstRaters,
    CalibrationConclusion,
    CalibrationOutcome,
    CaveatReason,
    ClassRanking,
    GradeMisses,
    IntervalCaveat,
    NetBenefitConclusion,
)
from evalpipe.results.document import Candidate, Document
from evalpipe.results.figures import Comparison, Outcome
from evalpipe.results.labellers import TENTATIVE_ALPHA
from evalpipe.results.lookup import Lookup, against_champion, champion_of, look_in, of
from evalpipe.tasks import task_of

# Bounds on the ratio of observed to expected positives, and on its inverse.
_NOTABLE_RATIO, _SERIOUS_RATIO = 1.25, 2
_SMALL_CALIBRATION_ERROR = 0.05


def calibration(document: Document) -> Iterator[CalibrationConclusion]:
    """Concludes on each candidate that has a reliability curve.

    The test of the whole curve decides first, and then a ratio of observed to expected positives
    whose whole interval is beyond 1.25. "Within tolerance" is a claim of equivalence: it needs the
    expected calibration error's interval under 0.05, and that ratio's within a factor of 2.
    """
    lookup = look_in(document)
    for record in document.calibration:
        outcome = _calibration_outcome(document, lookup, lookup.candidate(record))
        yield CalibrationConclusion(**record.who._asdict(), outcome=outcome)


def _calibration_outcome(document: Document, lookup: Lookup, who: Candidate) -> CalibrationOutcome:
    if not (tests := of(who, document.calibration_tests)):
        return "untested"
    if any(test.off for test in tests):
        return "miscalibrated"
    ratio, error = lookup.interval("oe_ratio", who), lookup.interval("ece", who)
    if ratio and (ratio.high < 1 / _NOTABLE_RATIO or ratio.low > _NOTABLE_RATIO):
        return "too high" if ratio.value < 1 else "too low"
    needs_ratio = lookup.get("oe_ratio", who) and not who.has_confidence
    if needs_ratio and not (
        ratio and 1 / _SERIOUS_RATIO < ratio.low <= ratio.high < _SERIOUS_RATIO
    ):
        return "inconclusive"
    is_small = (
        "ece" not in document.config["metrics"] and error and error.high <= _SMALL_CALIBRATION_ERROR
    )
    return "within tolerance" if is_small else "inconclusive"


def class_rankings(document: Document) -> Iterator[ClassRanking]:
    """Ranks each candidate's classes by upper bound, so that a small class is not weak by chance.

    Among up to ten classes, the weakest is singled out only if its interval lies below another's.
    """
    lookup, task = look_in(document), task_of(document.dataset)
    metric = task.roles.weakest_class
    sizes = dict(zip(task.classes, document.majority.class_counts, strict=True))
    for who in document.candidates:
        found = (lookup.get(metric, who, class_=name) for name in task.classes if sizes[name])
        ranked = [each for each in found if each and each.value is not None]
        ranked.sort(key=lambda each: (each.high or 0, each.value or 0))
        singled_out = 0
        if len(ranked) >= 3 and ranked[0].value != 1:
            is_behind = (ranked[0].high or 1) < max(each.low or 0 for each in ranked)
            if is_behind or len(ranked) > MANY_CLASSES:
                singled_out = min(1 + len(ranked) // 30, 3)
        classes = [str(each.class_) for each in ranked]
        yield ClassRanking(
            **who.who._asdict(), metric=metric, classes=classes, singled_out=singled_out
        )


def grade_misses(document: Document) -> list[GradeMisses]:
    """Each candidate's errors by their distance, at its main threshold."""
    lookup, task = look_in(document), task_of(document.dataset)
    main = (each for each in document.confusions if lookup.is_main(each, each.threshold))
    return [misses for matrix in main for misses in task.misses_by_distance(matrix)]


def net_benefit(document: Document) -> Iterator[NetBenefitConclusion]:
    """Judges net benefit at a fixed cutoff, since only that says at what risk one would act."""
    lookup = look_in(document)
    for curve in document.decision_curves:
        threshold = lookup.threshold_of(curve)
        cutoff = threshold.cutoff if threshold and threshold.kind == "fixed" else None
        if curve.over_all and cutoff is not None and cutoff in curve.probability:
            at = curve.probability.index(cutoff)
            yield NetBenefitConclusion(
                **curve.who._asdict(),
                cutoff=cutoff,
                against_all=_against_zero(curve.over_all.low[at], curve.over_all.high[at]),
                against_none=_against_zero(curve.net_benefit.low[at], curve.net_benefit.high[at]),
            )


def against_raters(document: Document) -> Iterator[AgainstRaters]:
    """Whether each candidate agrees with the raters more or less than they do with each other."""
    for gap in document.agreement:
        if gap.metric == "model_less_raters" and gap.model and gap.resampling:
            outcome = _against_zero(gap.low, gap.high)
            yield AgainstRaters(model=gap.model, resampling=gap.resampling, outcome=outcome)


def raters_unreliable(document: Document) -> bool:
    """Whether the raters agree significantly too little to draw conclusions from their labels."""
    highs = (each.high for each in document.agreement if each.metric == "krippendorff_alpha")
    return any(high is not None and high < TENTATIVE_ALPHA for high in highs)


def interval_caveats(document: Document) -> Iterator[IntervalCaveat]:
    """The comparisons, at each main threshold, that a reader of the intervals would not expect."""
    lookup = look_in(document)
    for record in against_champion(document):
        is_tested = record.p is not None and record.outcome
        if not (is_tested and lookup.is_main(record, record.threshold)):
            continue
        if reason := _caveat(document, lookup, record):
            yield IntervalCaveat(**record.who._asdict(), metric=record.metric, reason=reason)


def _caveat(document: Document, lookup: Lookup, record: Comparison) -> CaveatReason | None:
    pair = lookup.candidate(record), champion_of(document)
    own, theirs = (lookup.interval(record.metric, who) for who in pair)
    if not (own and theirs):
        return None
    overlap = own.low <= theirs.high and theirs.low <= own.high
    if record.outcome != "cannot tell apart":
        return "paired" if overlap else None
    if (record.low or 0) > 0 or (record.high or 0) < 0:
        return "many tried" if record.p != record.p_adjusted else "cautious test"
    has_folds = document.split and document.split.folds > 1
    is_refitted = has_folds and any(x.kind == "trained" for x in pair)
    if not overlap:
        return "refitted" if is_refitted else "cautious test"
    # Even two unrelated figures would differ by no more than this.
    expected = math.hypot(own.high - own.low, theirs.high - theirs.low)
    return "refitted" if is_refitted and (record.high or 0) - (record.low or 0) > expected else None


def _against_zero(low: float | None, high: float | None) -> Outcome:
    if (low or 0) > 0:
        return "better"
    return "worse" if (high or 0) < 0 else "cannot tell apart"
