"""Where a two-class model's own `predict` draws the line."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evalpipe import numbers
from evalpipe.data.splits import Index
from evalpipe.metrics.arrays import Floats
from evalpipe.models.anatomy.parts import booster_of, decider, is_a, package_of
from evalpipe.results.document import OutputKind

_NEAR = 50  # rows on each side of a cutoff, on which it is checked against `predict`

Flags = Callable[[Index], NDArray[np.bool_]]
"""Whether `predict` gives the positive class, for these rows."""


@dataclass(frozen=True)
class OwnLine:
    """Rows whose positive score is `cutoff` or more are flagged. None leaves the default."""

    cutoff: float | None
    notes: list[str] = field(default_factory=list)


def thresholds_margins(estimator: Any) -> bool:
    """Whether its cutoff is on `decision_function`, so that those are the scores to judge."""
    part = decider(estimator)
    return is_a(part, "BaseThresholdClassifier") and part.response_method == "decision_function"


def stated_cutoff(estimator: Any, kind: OutputKind, positive: Any) -> float | None:
    """The cutoff that it was given or has tuned, on the score of the model's label `positive`."""
    part, usual = decider(estimator), _usual(kind)
    if is_a(part, "FixedThresholdClassifier"):
        cutoff, label = usual if part.threshold == "auto" else part.threshold, part.pos_label
    elif is_a(part, "TunedThresholdClassifierCV"):
        cutoff, label = part.best_threshold_, part._curve_scorer._get_pos_label()
    elif booster_of(part) == "catboost" and part.get_probability_threshold() != usual:
        cutoff, label = part.get_probability_threshold(), None
    else:
        return None
    if (part.classes_[1] if label is None else label) == positive:
        return float(cutoff)
    return round(2 * usual - float(cutoff), 12)


def own_line(
    estimator: Any, kind: OutputKind, positive: Any, scores: Floats, flags: Flags
) -> OwnLine:
    """The stated cutoff, or else the usual one, unless `predict` shows that it has another."""
    stated = stated_cutoff(estimator, kind, positive)
    cutoff = _usual(kind) if stated is None else stated
    default = None if stated is None and kind == "probability" else cutoff
    order = np.argsort(scores)
    ends = np.searchsorted(scores[order], cutoff), np.searchsorted(scores[order], cutoff, "right")
    near = np.unique(np.concatenate([order[max(end - _NEAR, 0) : end + _NEAR] for end in ends]))
    differs = flags(near) != (scores[near] >= cutoff)
    if not differs.any():
        return OwnLine(default)
    if stated is None and np.allclose(scores[near][differs], cutoff, rtol=0, atol=1e-12):
        tied = numbers.counted(max(int(ends[1] - ends[0]), int(differs.sum())), "row")
        note = f"The cutoff flags {tied} with a score of just {cutoff:g}, unlike its own `predict`."
        return OwnLine(default, [note])

    flagged = flags(np.arange(len(scores)))
    low, high = scores[~flagged].max(initial=-np.inf), scores[flagged].min(initial=np.inf)
    # scikit-learn's SVC decides by its margin, which has no fixed place among its probabilities.
    if low >= high or (stated is None and package_of(decider(estimator)) == "sklearn"):
        rows = numbers.counted(int((flagged != (scores >= cutoff)).sum()), "row")
        note = f"Its own `predict` differs from the cutoff {numbers.cutoff(cutoff)} on {rows}."
        return OwnLine(default, [note])
    if stated is not None:
        return OwnLine(float(np.clip(stated, np.nextafter(low, np.inf), high)))
    note = "Its cutoff was worked out from what its `predict` gives for these rows."
    return OwnLine(_between(low, high, decider(estimator), kind), [note])


def _usual(kind: OutputKind) -> float:
    return 0.5 if kind == "probability" else 0.0


def _between(low: float, high: float, part: Any, kind: OutputKind) -> float:
    """One of its attributes if any fits, since that is the same in every run; or a round number."""
    held = [value for value in getattr(part, "__dict__", {}).values() if isinstance(value, float)]
    held += [round(2 * _usual(kind) - value, 12) for value in held]
    top = min(high, 1 if kind == "probability" else low + 1)
    rounded = [math.floor(top * 10**digits) / 10**digits for digits in range(1, 16)]
    fitting = (value for value in (*held, *rounded) if low < value <= high)
    return float(next(fitting, np.nextafter(low, np.inf)))
