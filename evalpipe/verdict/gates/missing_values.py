"""The premise that a pass on one of the `measures` is not owed to the values that are missing."""

import math
from collections.abc import Iterator

from evalpipe import numbers
from evalpipe.results.figures import Estimate
from evalpipe.verdict.gates.claim import FILL_THEM_IN, Claim, Objection


def missing_values(claim: Claim) -> Iterator[Objection]:
    """Objects if a measure's missing values, on either side of a difference, could undo a pass."""
    evidence, figure, key = claim.evidence, claim.figure, claim.key
    if claim.status != "pass" or evidence.missing_at_random:
        return
    elsewhere = evidence.other_rows.get(claim.gate.versus)
    other = evidence.lookup.estimates.get(figure.other) if figure.other else None
    sides = evidence.lookup.estimates.get(key), elsewhere.estimates.get(key) if elsewhere else other
    if not (rows := max(each.missing or 0 if each else 0 for each in sides)):
        return
    (fall, rise), (their_fall, their_rise) = map(_moves, sides)
    low, high = (figure.value,) * 2 if claim.by_estimate else (figure.low, figure.high)
    assert low is not None and high is not None
    low, high = low + fall - their_rise, high + rise - their_fall
    if not claim.limits.hold(low, high):
        worst = low if low < claim.limits.least else high
        reach = "could be of any size"
        if math.isfinite(worst):
            digits = numbers.digits_for(figure.low, figure.high)
            reach = f"could take it to {claim.spoken(worst, digits)}"
        lead = f"The result depends on {numbers.counted(rows, 'row')} with no value, which {reach}."
        yield Objection("missing-values", f"{lead} {FILL_THEM_IN}", rows)


def _moves(estimate: Estimate | None) -> tuple[float, float]:
    if not (estimate and estimate.missing):
        return 0, 0
    fall, rise = estimate.missing_fall, estimate.missing_rise
    return -math.inf if fall is None else fall, math.inf if rise is None else rise
