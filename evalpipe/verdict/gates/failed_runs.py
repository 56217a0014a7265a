"""What the failed runs among a model's repeats could do to one of its figures."""

import math

from evalpipe.metrics import groups
from evalpipe.results.keys import Key
from evalpipe.verdict.gates.figures import Evidence


def failed_runs(evidence: Evidence, key: Key) -> int:
    """The model's runs that were passed over. Beside one answer to each item they were retries."""
    file = evidence.lookup.candidate_of(*key[:2]).own_file
    is_accepted = evidence.missing_at_random or evidence.document.waives("failed-runs", key.model)
    return file.failed_runs if file and file.has_repeats and not is_accepted else 0


def shifts_by_failed_runs(evidence: Evidence, key: Key) -> tuple[float, float]:
    """The most that the figure could fall (as a negative) and rise, had those runs answered.

    Their items are not stored, so for a proportion all are taken to be among its own rows. Any
    other figure has no bound, unless the runs are negligible.
    """
    if not (failed := failed_runs(evidence, key)):
        return 0, 0
    file, estimate = evidence.lookup.candidate_of(*key[:2]).own_file, evidence.lookup.estimates[key]
    assert file and estimate.value is not None
    metric, share = evidence.metrics[key.metric], failed / (failed + file.runs)
    if not (metric.proportion and estimate.n):
        return (0, 0) if share < groups.NEGLIGIBLE else (-math.inf, math.inf)
    share, (least, most) = min(share * sum(file.items_by_runs) / estimate.n, 1), metric.range
    return (least - estimate.value) * share, (most - estimate.value) * share
