"""Metrics of whether the predicted probabilities can be taken at face value."""

import numpy as np

from evalpipe.metrics.arrays import EPSILON, ByClass, Floats, Integers, divide, of_true_class
from evalpipe.metrics.confusion import NO_ROWS, ONE_CLASS
from evalpipe.metrics.metric import NON_NEGATIVE, UNBOUNDED, Metric
from evalpipe.metrics.sweep import Sweep

_MAX_STEPS = 100
_TOLERANCE = 1e-9


def squared_error(probabilities: ByClass, label: Integers) -> Floats:
    """Brier (1950). Two classes: of the positive class alone. More: summed over the columns."""
    first, *others = probabilities
    if not others:
        return np.asarray((first - label) ** 2)
    squares = first**2
    for column in others:
        squares += column**2
    return squares - 2 * of_true_class(probabilities, label) + 1


def log_loss(probabilities: ByClass, label: Integers) -> Floats:
    """Minus the natural log of the true class's probability, clipped as scikit-learn does."""
    first, *others = probabilities
    own = of_true_class(probabilities, label) if others else np.where(label, first, 1 - first)
    return np.asarray(-np.log(np.clip(own, EPSILON, 1 - EPSILON)))


def oe_ratio(sweep: Sweep) -> Floats:
    """Observed over expected: the positives' weight over the weighted sum of the probabilities."""
    return divide(sweep.positives, sweep.total((sweep.pos + sweep.neg) * sweep.score))


def calibration_intercept(sweep: Sweep) -> Floats:
    """The intercept of the label's logistic regression on the log odds, with slope held at 1."""
    both = (sweep.positives > 0) & (sweep.negatives > 0)
    return np.where(both, _recalibrate(sweep, fit_slope=False)[0], np.nan)


def calibration_slope(sweep: Sweep) -> Floats:
    """The unpenalised slope of that regression: Cox (1958), doi:10.1093/biomet/45.3-4.562."""
    return _recalibrate(sweep, fit_slope=True)[1]


def _classes_overlap(sweep: Sweep) -> Floats:
    """Without overlap both ways the likelihood has no maximum."""
    x = sweep.log_odds
    highest = [sweep.largest(np.where(side > 0, x, -np.inf)) for side in (sweep.pos, sweep.neg)]
    lowest = [-sweep.largest(np.where(side > 0, -x, -np.inf)) for side in (sweep.pos, sweep.neg)]
    # A tally's mean scores can part two tied rows by a rounding error.
    return np.asarray(np.minimum(highest[1] - lowest[0], highest[0] - lowest[1]) > 1e-9)


def _recalibrate(sweep: Sweep, fit_slope: bool) -> tuple[Floats, Floats]:
    """Newton's method for all levels and replicates at once; NaN where no solution exists."""
    if pooled := sweep.mean_replicate():
        # One step from the common solution is all that a standard error needs.
        return _newton_step(sweep, *_recalibrate(pooled, fit_slope), fit_slope)

    both = (sweep.positives > 0) & (sweep.negatives > 0)
    intercept = np.where(_classes_overlap(sweep) if fit_slope else both, 0.0, np.nan)
    # Starting from slope 0 keeps the fitted values off 0 and 1, however wrong the scores are.
    slope = np.full_like(intercept, 0.0 if fit_slope else 1.0)
    for _ in range(_MAX_STEPS):
        before = intercept, slope
        intercept, slope = _newton_step(sweep, intercept, slope, fit_slope)
        moving = np.abs(intercept - before[0]) + np.abs(slope - before[1]) > _TOLERANCE * (
            1 + np.abs(intercept) + np.abs(slope)
        )
        if not moving.any():
            break
    failed = moving | np.isnan(intercept)
    return np.where(failed, np.nan, intercept), np.where(failed, np.nan, slope)


def _newton_step(
    sweep: Sweep, intercept: Floats, slope: Floats, fit_slope: bool
) -> tuple[Floats, Floats]:
    x, weight = sweep.log_odds, sweep.pos + sweep.neg
    with np.errstate(over="ignore"):
        fitted = 1 / (1 + np.exp(-sweep.spread(intercept) - sweep.spread(slope) * x))
    expected = weight * fitted
    residual, information = sweep.pos - expected, expected * (1 - fitted)
    excess, certainty = sweep.total(residual), sweep.total(information)
    # tanh leaves a small step as it is and limits a large one, which could otherwise diverge.
    shift = 2 * np.tanh(divide(excess, certainty) / 2)
    if not fit_slope:
        return intercept + shift, slope
    centre = divide(sweep.total(information * x), certainty)
    centred = x - sweep.spread(centre)
    turn = divide(sweep.total(residual * centred), sweep.total(information * centred * centred))
    return intercept + shift - turn * centre, slope + turn


METRICS = (
    Metric(
        id="brier",
        plainly="how far the probabilities are from what happened, where 0 is perfect.",
        definition="The mean squared gap between the probability and what happened.",
        name="Brier score",
        is_surname=True,
        synonyms=("mean squared error",),
        kind="probability",
        better="lower",
        range=(0, 2),
        row_loss=squared_error,
        notation=r"\frac{1}{n} \sum_i (p_i - y_i)^2",
        multiclass_latex=r"\frac{1}{n} \sum_i \sum_k (p_{ik} - y_{ik})^2",
        undefined=NO_ROWS,
        use="When the probabilities themselves are used: it rewards both ranking and calibration.",
        misleads="It is small for any model when one class is rare.",
        example="At 1% prevalence, always answering 0.01 scores 0.0099.",
    ),
    Metric(
        id="log_loss",
        plainly="a penalty for being sure and wrong, where 0 is perfect.",
        definition="Minus the mean logarithm of the probability given to the true class.",
        name="Log loss",
        synonyms=("cross-entropy",),
        kind="probability",
        better="lower",
        range=NON_NEGATIVE,
        row_loss=log_loss,
        notation=r"-\frac{1}{n} \sum_i \ln p_i(\text{true class})",
        undefined=NO_ROWS,
        use="When being confidently wrong is the worst fault.",
        misleads="One row can dominate it, above all when probabilities reach 0 or 1.",
        example="One true class given probability 0 adds as much as 52 answers of 0.5.",
    ),
    Metric(
        id="calibration_intercept",
        plainly="0 if the probabilities are right on average, and above 0 if too low.",
        definition="What to add to all log odds for the mean risk to be right.",
        name="Calibration intercept",
        synonyms=("calibration-in-the-large",),
        kind="probability",
        better=None,
        range=UNBOUNDED,
        ideal=0,
        interval="normal",
        of_sweep=calibration_intercept,
        of_log_odds=True,
        notation=r"a \text{ in } \operatorname{logit} P(y = 1) = a + \operatorname{logit} p",
        for_many="not given",
        undefined=ONE_CLASS + ", or the probabilities are too extreme to fit it",
        use="To see whether risks run low (above 0) or high (below 0) on the whole.",
        misleads="Errors in opposite directions cancel, so 0 does not prove good calibration.",
        example="An intercept of 0.7 means that the true odds are about twice those predicted.",
    ),
    Metric(
        id="calibration_slope",
        plainly="1 if the probabilities spread rightly, and under 1 if too extreme.",
        definition="What the log odds must be multiplied by to fit the outcomes best.",
        name="Calibration slope",
        kind="probability",
        better=None,
        range=UNBOUNDED,
        ideal=1,
        interval="student",
        of_sweep=calibration_slope,
        of_log_odds=True,
        notation=r"b \text{ in } \operatorname{logit} P(y = 1) = a + b \operatorname{logit} p",
        for_many="not given",
        undefined="the scores are all equal, or the classes do not overlap, or one is absent",
        use="To see whether risks are too extreme (below 1) or too timid (above 1).",
        misleads="A slope of 1 can hide risks that are all too high. Read it with the intercept.",
        example="At slope 0.5 and even classes, rows given 0.9 are positive about 75% of the time.",
    ),
    Metric(
        id="oe_ratio",
        plainly="the positive cases that occurred, for each one that was expected.",
        definition="The positives that occurred, over the sum of the probabilities.",
        name="Observed / expected",
        synonyms=("O/E ratio",),
        kind="probability",
        better=None,
        range=NON_NEGATIVE,
        ideal=1,
        of_sweep=oe_ratio,
        notation=r"\frac{\sum_i y_i}{\sum_i p_i}",
        for_many="not given",
        undefined="every predicted probability is 0",
        use="To check the total: positives seen, for each one that the model expected.",
        misleads="The total can be right while every single risk is wrong.",
        example="120 cases where the probabilities add up to 100 give 1.2: risk is underestimated.",
    ),
)
