"""The reliability curves, and the finding `miscalibrated`."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.special import expit, logit

from evalpipe import numbers
from evalpipe.checks.check import Check, Code, Need, Result
from evalpipe.checks.needs import PROBABILITIES
from evalpipe.checks.scores.miscalibration import calibration_tests
from evalpipe.checks.scores.smooth_curve import smooth_curve
from evalpipe.intervals.effective_size import kish, size_for_variance
from evalpipe.intervals.proportion import wilson
from evalpipe.measure.estimate.cutoffs import AlongCutoffs
from evalpipe.measure.estimate.records import band, column
from evalpipe.measure.evaluate import Evaluation, Measurement
from evalpipe.measure.reduce.cells import bins_at, bins_at_shares, is_rare
from evalpipe.measure.reduce.tally import Tally
from evalpipe.metrics import Catalogue
from evalpipe.metrics.arrays import Floats, Integers, divide, total_by
from evalpipe.metrics.reliability import in_tenths
from evalpipe.results.calibration import Calibration, CalibrationTest, SmoothCalibration
from evalpipe.results.curves import Band
from evalpipe.results.document import Candidate
from evalpipe.results.lookup import Lookup, of
from evalpipe.results.statistics import Records

MISCALIBRATED = Code("miscalibrated", "probabilities that are significantly off")
_HISTOGRAM_BARS = 20
_HISTOGRAM_ENDS = (1, 0.5, 0.2, 0.1, 0.05, 0.02, 0.01, 0.005, 0.002, 0.001)
_BEYOND_END = 0.03  # the share of a class that may lie beyond a histogram's end
_ROWS_PER_BIN, _EVENTS_PER_BIN = 30, 5
_SLIVER = 1 / 3  # of a full bin
FAIR_INTERCEPT, _FAIR_SLOPE = 0.2, 1.25
_FAR_INTERCEPT = np.log(1.5)
_MOST_LEVELS_DRAWN = 24


def _without_slivers(ends: Integers, weight: Floats, bins: int) -> Integers:
    """The bins' ends, with any bin that ties left nearly empty merged into the next."""
    share, kept = weight.cumsum() / weight.sum(), [ends[0]]
    for end in ends[1:-1]:
        if min(share[end] - share[kept[-1]], 1 - share[end]) >= _SLIVER / bins:
            kept.append(end)
    return np.array([*kept, ends[-1]])


def _with_a_finer_top(ends: Integers, along: AlongCutoffs) -> Integers:
    """The ends with the riskiest bin subdivided, since a rare event's cutoffs all lie within it."""
    weight, kept = along.weight.sum(axis=1), [0]
    rows = weight.cumsum() / weight.sum() * along.design.rows
    expected = along.score_sum / weight.sum() * along.design.rows
    for end in bins_at(weight, np.array([0.0001, 0.0003, 0.001, 0.003, 0.01, 0.03])):
        has_room = min(rows[end] - rows[kept[-1]], rows[ends[1]] - rows[end]) >= _ROWS_PER_BIN
        if has_room and expected[end] - expected[kept[-1]] >= _EVENTS_PER_BIN:
            kept.append(end)
    return np.array([*kept, *ends[1:]])


def _histograms(tally: Tally) -> tuple[float, list[Floats]]:
    """A round probability under which nearly all of each class lies, and their bars up to it."""
    edges, sides = tally.grid.edges, np.ascontiguousarray(tally.weight[0].T)
    shares = np.nan_to_num(divide(sides, sides.sum(axis=1, keepdims=True)))
    beyond = np.r_[0, shares.cumsum(axis=1).max(axis=0)]  # by the number of bins from the top
    end = min(x for x in _HISTOGRAM_ENDS if x == 1 or beyond[(edges >= x).sum()] < _BEYOND_END)
    bar = (edges / end * _HISTOGRAM_BARS + 1e-9).clip(0, _HISTOGRAM_BARS - 1).astype(int)
    return end, [total_by(bar, side, _HISTOGRAM_BARS) for side in shares]


def _reliability(along: AlongCutoffs, catalogue: Catalogue) -> Calibration:
    """Bins of about equal size, from the lowest probabilities to the highest."""
    added, rows = along.weight.sum(axis=1), along.design.rows
    count = int(np.clip(rows // _ROWS_PER_BIN, 3, 10))
    ends = _without_slivers(np.unique(np.r_[0, bins_at_shares(added, count)]), added, count)
    if is_rare(along.weight):
        ends = _with_a_finer_top(ends, along)
    inside = along.between(ends)
    weight = inside.bootstrap.total[:, 0]
    end, (neg, pos) = _histograms(along.tally)
    return Calibration(
        **along.candidate.who._asdict(),
        predicted=(np.diff(along.score_sum[ends])[::-1] / weight).tolist(),
        observed=band(along.measure(inside, catalogue["prevalence"])),
        rows=(weight / weight.sum() * rows).round().astype(int).tolist(),
        positive_histogram=pos.tolist(),
        negative_histogram=neg.tolist(),
        histogram_end=end,
    )


def _of_top_class(evaluation: Evaluation, candidate: int) -> Calibration:
    """Reliability of the top class or of tags, in tenths. No class is positive: no histograms."""
    design = evaluation.design
    sums = evaluation.reduced.risks[candidate][design.overall]
    weight = in_tenths(sums.weight)[:, 0]
    held = weight.sum(axis=0) > 0
    weight, gap = weight[:, held], in_tenths(sums.gap)[:, 0, held]
    total, squares = weight.sum(axis=0), in_tenths(sums.squares)[0, held]
    predicted = in_tenths(sums.predicted)[0, held] / total
    observed, rows = (predicted + gap.sum(axis=0) / total).clip(0, 1), kish(total, squares)
    if design.grouped or evaluation.overall.bootstrap.overlaps:
        noise = ((gap - (observed - predicted) * weight) ** 2).sum(axis=0) / total**2
        rows = np.fmin(rows, size_for_variance(observed, noise))
    ends = wilson(observed, rows / evaluation.overall.bootstrap.stretch[0] ** 2, design.z)
    return Calibration(
        **design.candidates[candidate].who._asdict(),
        predicted=predicted.tolist(),
        observed=Band(value=column(observed), low=column(ends[0]), high=column(ends[1])),
        rows=(total / evaluation.overall.bootstrap.total.item() * design.rows)
        .round()
        .astype(int)
        .tolist(),
        positive_histogram=[],
        negative_histogram=[],
    )


def _with_spread(lookup: Lookup, test: CalibrationTest) -> CalibrationTest:
    """A failed test of all the rows, marked too extreme or too timid by the calibration slope."""
    if test.slice or not test.off:
        return test
    slope, auc = lookup.interval("calibration_slope", test), lookup.interval("roc_auc", test)
    # A model with no skill has a slope of about 0, and another finding already covers it.
    if slope and auc and auc.low > 0.5 and max(slope.low, 1 / max(slope.high, 0.01)) > _FAIR_SLOPE:
        return test.model_copy(update={"spread": "too extreme" if slope.high < 1 else "too timid"})
    return test


def question_on_sampling(evaluation: Measurement, who: Candidate) -> str:
    """Asks how the rows were sampled, if their prevalence is far from what the scores imply.

    Sampling by outcome adds a constant to the true log odds, which the intercept estimates.
    """
    intercept = evaluation.lookup.interval("calibration_intercept", who)
    share, positive = evaluation.lookup.value("prevalence", who), evaluation.task.positive
    if not (intercept and share and positive) or who.kind == "trained":
        return ""
    if abs(intercept.value) < _FAR_INTERCEPT or intercept.low <= 0 <= intercept.high:
        return ""
    implied = float(expit(logit(share) - intercept.value))
    here, suited = (numbers.percent(x, int(not 0.1 < x < 0.9)) for x in (share, implied))
    term = evaluation.task.term(positive)
    scores = "scores" if who in evaluation.lookup.leaders else "raw scores"
    suits = f"{scores} of {who.model} suit a population where that share is about {suited}"
    if evaluation.predictions.dataset.summary.prevalence:
        return (
            f"Could it be wrong that {here} of cases in use are {term}? The {suits}. If so, "
            "correct `dataset.prevalence`."
        )
    return (
        f"Were these rows sampled by outcome? {here} of them are {term}, and the {suits}. "
        "If so, set `dataset.prevalence` to the share in use."
    )


def _miscalibrated(evaluation: Evaluation, who: Candidate, tests: list[CalibrationTest]) -> Result:
    if not tests:
        return MISCALIBRATED.skipped("The model gives no probabilities.", who)
    if not (off := [test for test in tests if test.off]):
        return MISCALIBRATED.clear(who)
    message = evaluation.task.miscalibration(who.who.label, off, who.has_confidence)
    is_overall = off[0].slice is None
    if not is_overall:
        how = "for each of those levels"
    elif evaluation.config.models[who.model].calibrate:
        how = "in another way, or on more recent rows"
    else:
        how = "on other rows" if who.has_confidence else "(`calibrate`)"
    advice = f"Do not read them as risks until they are recalibrated {how}."
    if is_overall:
        if question := question_on_sampling(evaluation, who):
            advice = f"{question} Otherwise, d{advice[1:]}"
        if {"too low", "too high"} <= {test.on_average for test in off[1:]}:
            advice += " One map cannot mend the levels, which are off in opposite directions."
        advice += " Ranking metrics are not affected."
    return MISCALIBRATED.raised(who, severity="warning", message=message, advice=advice)


def _smooth_curves(
    evaluation: Evaluation, candidate: int, tests: list[CalibrationTest]
) -> Iterator[SmoothCalibration]:
    """That of all the rows, then those of the levels that are off, the most significant first."""
    slices = {scope.name: scope for scope in evaluation.design.scopes if scope.role == "slice"}
    off = [
        (scope, scope.levels.index(str(test.level)))
        for test in sorted(tests, key=lambda test: test.p_adjusted)
        if (scope := slices.get(test.slice or ""))
    ]
    places = [(evaluation.design.overall, 0), *off[:_MOST_LEVELS_DRAWN]]
    return filter(None, (smooth_curve(evaluation, candidate, *place) for place in places))


def _run(evaluation: Evaluation) -> Iterator[Result]:
    candidates = evaluation.design.candidates
    given = [
        at
        for at, sums in evaluation.reduced.risks.items()
        if not candidates[at].looks_like_labels and sums[evaluation.design.overall].weight.any()
    ]
    along = {x.ranking.candidate: x for x in evaluation.along_cutoffs}

    def calibrate(at: int) -> Records:
        is_lone = len(evaluation.design.rankings_of(at)) == 1
        curve = (
            _reliability(along[at], evaluation.catalogue)
            if is_lone
            else _of_top_class(evaluation, at)
        )
        own = [_with_spread(evaluation.lookup, test) for test in calibration_tests(evaluation, at)]
        smooth = list(_smooth_curves(evaluation, at, own))
        return Records(calibration=[curve], smooth_calibration=smooth, calibration_tests=own)

    found = evaluation.each(calibrate, given, "Testing calibration")
    yield from found
    tests = [test for each in found for test in each.calibration_tests]
    # What resampling does to probabilities has its own finding, unless this one must decide.
    examined = [evaluation.lookup.unresampled(x.model) or x for x in evaluation.lookup.leaders]
    if MISCALIBRATED.name in evaluation.config.fail_on:
        examined += [who for who in evaluation.gated if who not in examined]
    for who in examined:
        yield _miscalibrated(evaluation, who, of(who, tests))


_GRADED = Need[Evaluation](
    "graded scores",
    lambda e: any(c.says_how_sure and not c.looks_like_labels for c in e.design.candidates),
    "The scores are all 0 or 1, so they look like labels.",
)
_RISKS = replace(PROBABILITIES, met=lambda e: e.reduced.risks)
CHECK = Check(
    "calibration",
    _run,
    [_RISKS, _GRADED],
    [MISCALIBRATED],
    ["calibration", "smooth_calibration", "calibration_tests"],
)
