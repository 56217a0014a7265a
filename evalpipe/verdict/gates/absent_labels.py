"""Premises about labels that should be there: of a class, of a join's file and of a sample."""

from collections.abc import Iterator

from evalpipe import numbers
from evalpipe.results.keys import CandidateId
from evalpipe.verdict.gates.claim import Claim, Objection


def classes_left_out(claim: Claim) -> Iterator[Objection]:
    """Objects if an average would miss its bound with the classes it omits at their worst.

    Those are the declared classes with no row, and any that the model's own answers leave
    undefined, as when it never gives one. Against another run or a sample, only those count that
    the other's average includes. Two models are never compared on different classes.
    """
    evidence, gate = claim.evidence, claim.gate
    metric, other = evidence.metrics[gate.metric], evidence.other_rows.get(gate.versus)
    base = metric.averaged_id
    if claim.status != "pass" or not base or gate.compares_levels or claim.figure.other:
        return
    weights, left_out = {}, []
    for name, rows in evidence.class_rows.items():
        key = claim.key._replace(metric=base, class_=name)
        if key.slice:
            rows = _rows_in_level(claim, name, rows)
        own, theirs = evidence.lookup.estimates.get(key), other and other.estimates.get(key)
        if rows or evidence.is_missing_class(name):
            weights[name] = rows if metric.averaging == "weighted" else 1
            is_expected = not other or (theirs and not theirs.undefined)
            if is_expected and (not rows or (own and own.undefined)):
                left_out.append(name)
    if not (share := sum(weights[name] for name in left_out) / max(sum(weights.values()), 1)):
        return
    average = evidence.lookup.estimates[claim.key].value or 0
    pairs = zip(claim.ends, metric.range, strict=True)
    at_worst = (end + share * (worst - (average if other else end)) for end, worst in pairs)
    if not claim.limits.hold(*at_worst):
        names = numbers.listed([f"“{name}”" for name in left_out])
        yield Objection("missing-class", f"It passes only because the average leaves out {names}.")


def _rows_in_level(claim: Claim, class_: str, in_all: int) -> int:
    """A class's rows in the claim's level, which are the denominator of its recall there."""
    lookup, key = claim.evidence.lookup, claim.key
    threshold = lookup.main_threshold_name(CandidateId(key.model, key.resampling))
    recall = lookup.estimates.get(key._replace(metric="recall", threshold=threshold, class_=class_))
    return recall.n or 0 if recall else in_all


def labels_that_matched(claim: Claim) -> Iterator[Objection]:
    """Objects if `join.unmatched` is set and all rows are of one class, as after a failed join."""
    evidence = claim.evidence
    join = evidence.document.config["dataset"].get("join") or {}
    if claim.status != "pass" or claim.gate.is_about_fresh_rows or join.get("unmatched") is None:
        return
    if sum(rows > 0 for rows in evidence.class_rows.values()) == 1:
        yield Objection(
            "missing-class",
            "Every row has one class, as it would if no key of the join had matched. Check that "
            "the second file has arrived, and that its keys are those of the first.",
        )


def labels_of_the_sample(claim: Claim) -> Iterator[Objection]:
    """Objects if the sample that the gate compares with has lost most of its rows."""
    for sample in claim.evidence.document.samples:
        if claim.status == "pass" and sample.name == claim.gate.versus and sample.lost_most_rows:
            yield Objection(
                "rows-dropped",
                f"Most rows of the sample “{sample.name}” could not be evaluated. If the others "
                "are a random sample of them, set `dropped: ignore` for it.",
            )
