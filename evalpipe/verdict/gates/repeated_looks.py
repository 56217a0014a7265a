"""The premise that a pass is not owed to judging the same growing rows again and again."""

from collections.abc import Iterator

from evalpipe import numbers
from evalpipe.compare.differences import Interval
from evalpipe.compare.sequential import sequence_interval
from evalpipe.verdict.gates.claim import Claim, Objection


def repeated_looks(claim: Claim) -> Iterator[Objection]:
    """Objects if earlier runs judged part of these rows and a confidence sequence does not pass."""
    evidence, figure, gate = claim.evidence, claim.figure, claim.gate
    first, rows = evidence.history.first_look_rows, evidence.document.dataset.rows
    if not first or claim.status != "pass" or claim.by_estimate:
        return
    if gate.is_about_fresh_rows or gate.versus == "previous":
        return
    assert figure.value is not None and figure.low is not None and figure.high is not None
    plain = Interval(figure.value, figure.low, figure.high)
    confidence = evidence.document.confidence
    _, low, high = sequence_interval(plain, rows / first, confidence, figure.is_share)
    if not claim.limits.hold(low, high):
        ends = " to ".join(claim.spoken(end, numbers.digits_for(low, high)) for end in (low, high))
        yield Objection(
            "repeated-looks",
            f"These rows have been judged again as they grew from {first:,} to {rows:,}, so one "
            f"of those runs may pass by chance. The interval that allows for that, {ends}, spans "
            "the bound.",
        )
