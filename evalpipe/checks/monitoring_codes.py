"""The codes of the checks that compare with a reference or with earlier runs."""

from evalpipe.checks.check import Code

METRIC_CHANGED = Code("metric-changed", "a metric that has moved since the previous run")
METRIC_SHIFTED = Code("metric-shifted", "a lasting fall in a metric")
SCORE_DRIFT = Code("score-drift", "scores that have shifted")
FEATURE_DRIFT = Code("feature-drift", "features that have shifted from the reference")
EXPECTED_DROP = Code(
    "expected-drop", "a fall that the latest rows' inputs and scores lead one to expect"
)
IMMATURE_LABELS = Code("immature-labels", "recent positives that are not yet confirmed")
BROKEN_FEATURE = Code("broken-feature", "a feature that is missing or stuck on one value")
CODES = (
    METRIC_CHANGED,
    METRIC_SHIFTED,
    SCORE_DRIFT,
    FEATURE_DRIFT,
    EXPECTED_DROP,
    IMMATURE_LABELS,
    BROKEN_FEATURE,
)
