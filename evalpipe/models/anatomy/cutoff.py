"""The cutoff that a two-class model declares, checked against its own `predict`."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evalpipe import numbers
from evalpipe.config.schema import Config
from evalpipe.errors import InputError, KeyPath
from evalpipe.metrics.arrays import Floats
from evalpipe.models.anatomy.parts import BOOSTERS, booster_of, final_classifier, is_a, package_of
from evalpipe.results.document import OutputKind

_ROUNDING = 1e-7  # of a 32-bit score


@dataclass(frozen=True)
class OwnCutoff:
    """Rows whose positive score is `cutoff` or more are flagged. None leaves the default."""

    cutoff: float | None = None
    disagreement: str | None = None  # says on how many rows `predict` decides otherwise
    is_unexplained: bool = False  # `predict` follows a rule that the model does not declare

    def notes(self, config: Config, at: KeyPath) -> list[str]:
        """What the report says of it. Refuses a model that no known cutoff would judge rightly."""
        if config.has_cutoffs or config.costs_set_the_cutoff:
            if self.cutoff is None:
                return []
            own = numbers.cutoff(self.cutoff)
            key = "thresholds" if config.has_cutoffs else "costs"
            return [f"Its own cutoff is {own}; the config's {key} take its place."]
        if self.is_unexplained:
            raise InputError(
                f"{self.disagreement} Give the cutoff that it uses under `thresholds`. If it uses "
                "none, write its labels to a column, and name that under `predictions`.",
                at,
            )
        return [self.disagreement] if self.disagreement else []


def thresholds_margins(estimator: Any) -> bool:
    """Whether its cutoff is on `decision_function`, so that those are the scores to judge."""
    part = final_classifier(estimator)
    return is_a(part, "BaseThresholdClassifier") and part.response_method == "decision_function"


def may_have_own_rule(estimator: Any) -> bool:
    """Whether, once trained, its `predict` could follow anything but the usual cutoff."""
    part = final_classifier(estimator)
    is_familiar = package_of(part) in ("sklearn", "imblearn", *BOOSTERS)
    return is_a(part, "BaseThresholdClassifier") or (not is_familiar and hasattr(part, "predict"))


def own_cutoff(
    estimator: Any, kind: OutputKind, positive: Any, scores: Floats, flagged: NDArray[np.bool_]
) -> OwnCutoff:
    """The declared cutoff on the `scores` of the model's label `positive`, or else the usual one.

    `flagged` says for which rows `predict` gives that label.
    """
    part, usual = final_classifier(estimator), 0.5 if kind == "probability" else 0.0
    declared = _declared(part, positive, usual)
    cutoff = min(declared or [usual], key=lambda each: (flagged != (scores >= each)).sum())
    own = cutoff if declared else None
    differing = scores[flagged != (scores >= cutoff)]
    if not len(differing):
        return OwnCutoff(own)
    rows = numbers.counted(len(differing), "row")
    are_ties = abs(differing - cutoff).max() < _ROUNDING
    low, high = scores[~flagged].max(initial=-np.inf), scores[flagged].min(initial=np.inf)
    if are_ties and declared and low < high:
        return OwnCutoff(float(np.clip(cutoff, np.nextafter(low, np.inf), high)))
    if are_ties:
        said = f"The cutoff flags {rows} with a score of just {cutoff:g}, unlike its own `predict`."
        return OwnCutoff(own, said)
    # scikit-learn's SVC decides by its margin, which has no fixed place among its probabilities.
    is_unexplained = bool(declared) or package_of(part) != "sklearn"
    said = f"Its own `predict` differs from the cutoff {numbers.cutoff(cutoff)} on {rows}."
    return OwnCutoff(own, said, is_unexplained)


def _declared(part: Any, positive: Any, usual: float) -> list[float]:
    """Its threshold as a cutoff on the positive score, for each class that it may be about."""
    if is_a(part, "FixedThresholdClassifier"):
        threshold = usual if part.threshold == "auto" else part.threshold
        labels = [part.classes_[1] if part.pos_label is None else part.pos_label]
    elif is_a(part, "TunedThresholdClassifierCV"):
        # A scorer object may be about either class, and does not say which.
        threshold = part.best_threshold_
        labels = part.classes_[1:] if isinstance(part.scoring, str) else part.classes_[::-1]
    elif booster_of(part) == "catboost" and part.get_probability_threshold() != usual:
        threshold, labels = part.get_probability_threshold(), part.classes_[1:]
    else:
        return []
    mirrored = round(2 * usual - float(threshold), 12)
    return [float(threshold) if label == positive else mirrored for label in labels]
