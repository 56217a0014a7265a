"""Every finding's code, with what its check looks for. A code is never reused."""

from typing import Literal

Severity = Literal["critical", "warning", "info"]
SEVERITIES: tuple[Severity, ...] = ("critical", "warning", "info")

CODES = {
    "target-leak": "one feature that nearly decides the label",
    "duplicate-rows": "test rows that are copies of training rows",
    "selective-labels": "labelled rows that differ in score from all rows",
    "looks-like-confidence": "a score that is really a confidence",
    "unknown-levels": "many values that a fitted model's encoder has never seen",
    "unknown-labels": "answers that are not a class",
    "undeclared-text": "prose that is not treated as text",
    "inverted-scores": "a model that does worse than guessing",
    "no-better-than-baseline": "a model that cannot be told from guessing",
    "best-of-many": "a winner whose lead is partly luck",
    "few-positives": "a class with too few rows",
    "weak-slice": "a level on which a model does clearly worse",
    "weak-segment": "rows on which a model is wrong more often than its scores admit",
    "disparity": "a protected group that is treated clearly differently",
    "dominant-feature": "one feature on which a model mostly rests",
    "doubtful-labels": "labels that look wrong at random",
    "miscalibrated": "probabilities that are clearly off",
    "resampling-hurts-calibration": "resampling that distorts the probabilities",
    "overfit": "a model that does far better on its training rows",
    "class-imbalance": "a class so common that accuracy says little",
    "rows-dropped": "rows that could not be evaluated",
    "ignored-key": "a config key that has no effect",
    "metric-changed": "a metric that has moved since the previous run",
    "metric-shifted": "a lasting fall in a metric",
    "score-drift": "scores that have shifted",
    "feature-drift": "features that have shifted from the reference",
    "expected-drop": "a fall that the latest rows' inputs and scores lead one to expect",
}
WITHOUT_LABELS = ("score-drift", "feature-drift", "expected-drop")
