"""Turning a model's scores into probabilities, from scores of rows that it did not train on."""

from collections.abc import Callable
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV

from evalpipe.data.splits import Index
from evalpipe.metrics.arrays import Floats


class _AsGiven(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Hands scikit-learn's calibrator the scores that are its input."""

    def fit(self, scores: Floats, label: Index, sample_weight: Floats | None = None) -> Self:
        """Learns only which classes occur."""
        self.classes_ = np.unique(label)
        return self

    def decision_function(self, scores: Floats) -> Floats:
        """The scores of those classes or, with two, of the second."""
        return scores[:, self.classes_[1] if len(self.classes_) == 2 else self.classes_]


def fit_calibrator(
    method: str, scores: Floats, label: Index, weight: Floats | None
) -> Callable[[Floats], Floats]:
    """The map from scores to probabilities, both with a column for each class."""
    if len(np.unique(label)) < 2:
        raise ValueError("the rows held back for calibration are all of one class")
    every = np.arange(len(label))
    calibrator = CalibratedClassifierCV(_AsGiven(), method=method, cv=[(every, every)])
    calibrator.fit(scores, label, sample_weight=weight)

    def calibrate(scores: Floats) -> Floats:
        probabilities = np.zeros_like(scores)
        probabilities[:, calibrator.classes_] = calibrator.predict_proba(scores)
        return probabilities

    return calibrate
