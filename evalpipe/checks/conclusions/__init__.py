"""What the sections claim, decided from the results document alone and stored in it."""

from evalpipe.checks.conclusions import change, failures, quality
from evalpipe.results.conclusions import Conclusions
from evalpipe.results.document import Document


def with_conclusions(document: Document) -> Document:
    """The document with its `conclusions` decided."""
    conclusions = Conclusions(
        calibration=list(quality.calibration(document)),
        class_rankings=list(quality.class_rankings(document)),
        grade_misses=quality.grade_misses(document),
        net_benefit=list(quality.net_benefit(document)),
        against_raters=list(quality.against_raters(document)),
        raters_unreliable=quality.raters_unreliable(document),
        interval_caveats=list(quality.interval_caveats(document)),
        leading_features=list(failures.leading_features(document)),
        largest_disparities=failures.largest_disparities(document),
        protected_features=failures.protected_features(document),
        rising_grades=failures.rising_grades(document),
        period_ranges=list(change.period_ranges(document)),
        drift_onsets=list(change.drift_onsets(document)),
        track_records=list(change.track_records(document)),
    )
    return document.model_copy(update={"conclusions": conclusions})
