"""What must hold, beside its interval, before a gate's check can pass.

An interval says how far sampling error can move a figure. It is worth that only if the figure is
of the rows that matter and measures what it claims to. Each function in `PREMISES` examines one
such premise, and objects if it is not met. A check with an objection is inconclusive.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from evalpipe.checks.catalogue import meaning_of
from evalpipe.results.document import Document
from evalpipe.results.judgement import Finding
from evalpipe.verdict.gates.absent_labels import (
    classes_left_out,
    labels_of_the_sample,
    labels_that_matched,
)
from evalpipe.verdict.gates.claim import Claim, Objection
from evalpipe.verdict.gates.dropped_rows import survives_unlabelled_rows, unpredicted_rows
from evalpipe.verdict.gates.fresh_rows import fresh_share
from evalpipe.verdict.gates.missing_values import missing_values
from evalpipe.verdict.gates.repeated_looks import repeated_looks
from evalpipe.verdict.history.causes import in_words


@dataclass(frozen=True)
class _Reach:
    """Which checks a finding touches, of those about its own model or resampling."""

    touches: Callable[[Claim], bool] = lambda claim: True
    touches_rivals: bool = True  # another model's checks `versus` its own
    overturns_fail: bool = False  # it can bias a figure either way


def _of_labelled_rows(claim: Claim) -> bool:
    return not claim.gate.is_about_fresh_rows


def _of_a_trained_model(claim: Claim) -> bool:
    lookup = claim.evidence.lookup
    return _of_labelled_rows(claim) and lookup.candidate_of(claim.key.model).kind == "trained"


def _needs_missing_labels(claim: Claim) -> bool:
    return _of_labelled_rows(claim) and not survives_unlabelled_rows(claim)


# A code that is not listed touches every check, so that a new one is safe by default.
_REACH = {
    "no-better-than-baseline": _Reach(touches_rivals=False),  # guessing is a fair baseline
    "target-leak": _Reach(_of_labelled_rows),
    "random-time-split": _Reach(_of_a_trained_model),
    "duplicate-rows": _Reach(_of_labelled_rows),
    "rows-dropped": _Reach(_needs_missing_labels),
    "selective-labels": _Reach(_needs_missing_labels, overturns_fail=True),
}


def _critical_findings(claim: Claim) -> Iterator[Objection]:
    """Objects for each finding that blocks a pass and touches this figure."""
    document = claim.evidence.document
    for finding in document.findings:
        reach = _REACH.get(finding.code, _Reach())
        if not finding.blocks_a_pass or (claim.status == "fail" and not reach.overturns_fail):
            continue
        if _stands_against(finding, reach, claim, document) and reach.touches(claim):
            meaning = meaning_of(finding.code)
            reason = f"The checks found {meaning} ({finding.code}), so this figure is in doubt."
            rows = document.dataset.dropped if reach.touches is _needs_missing_labels else None
            yield Objection(finding.code, f"{reason} Fix its cause, or waive it.", rows)


def _stands_against(finding: Finding, reach: _Reach, claim: Claim, document: Document) -> bool:
    if claim.gate.is_of_the_data:
        return finding.model is None and not finding.waived
    rival = claim.figure.other if reach.touches_rivals and finding.model else None
    return any(
        finding.covers(key) and not document.waives(finding.code, key.model)
        for key in filter(None, [claim.key, rival])
    )


def _mix_of_rows(claim: Claim) -> Iterator[Objection]:
    """Objects if a pass against the previous run is due to a shift in the mix of rows."""
    baseline, key = claim.evidence.history.baseline, claim.key
    if not (claim.is_pass_of_all_rows and claim.gate.versus == "previous" and baseline):
        return
    for split in baseline.splits:
        is_own = (*split.who, split.metric, split.threshold) == key[:4]
        if is_own and split.rate_moved and not claim.limits.hold(split.rate, split.rate):
            yield Objection("mix-of-rows", f"It passes only by the mix of rows. {in_words(split)}")


def _refitted_cutoff(claim: Claim) -> Iterator[Objection]:
    """Objects if a pass against the previous run rests on a cutoff that `costs` fitted anew.

    Such a cutoff follows a fault in the scores, while the one in use stays where it was.
    """
    lookup, key = claim.evidence.lookup, claim.key
    if claim.status != "pass" or claim.gate.versus != "previous":
        return
    who = lookup.candidate_of(key.model, key.resampling)
    is_asked = key.threshold in (claim.evidence.document.config.get("thresholds") or ())
    if lookup.cutoff_is_chosen(who, key.threshold) and who.kind != "trained" and not is_asked:
        yield Objection(
            "refitted-cutoff",
            "The costs chose this cutoff on these rows, so it would follow a fault in the scores "
            "and hide it. Write the cutoff in use under `thresholds` or, if it is chosen anew each "
            "time, the rule `{costs: …}`.",
        )


def _latest_rows(claim: Claim) -> Iterator[Objection]:
    """Objects if the same figure on the latest rows misses the bound."""
    share = fresh_share(claim.key, claim.evidence.document)
    if not (claim.is_pass_of_all_rows and share) or claim.gate.versus:
        return
    if share.low is not None and claim.limits.exclude(share.low, share.high or 0):
        reason = "The labelled rows meet the bound, and the latest rows miss it."
        yield Objection("latest-rows", reason)


def _selection_bias(claim: Claim) -> Iterator[Objection]:
    """Objects if the best of many candidates would not pass without its selection bias."""
    document = claim.evidence.document
    if not claim.is_pass_of_all_rows or document.waives("best-of-many", claim.key.model):
        return
    for bias in document.luck:
        is_own = (*bias.who, bias.metric) == claim.key[:3]
        if is_own and claim.evidence.lookup.is_main(bias, claim.key.threshold):
            shift = (
                bias.luck if claim.evidence.metrics[bias.metric].better == "lower" else -bias.luck
            )
            if not claim.limits.hold(*(end + shift for end in claim.ends)):
                reason = "It passes only by the selection bias of being the best of many."
                yield Objection("best-of-many", f"{reason} Test it on other rows.")


PREMISES: list[Callable[[Claim], Iterator[Objection]]] = [
    _critical_findings,
    unpredicted_rows,
    missing_values,
    classes_left_out,
    labels_that_matched,
    labels_of_the_sample,
    _selection_bias,
    _mix_of_rows,
    _refitted_cutoff,
    _latest_rows,
    repeated_looks,
]


def objections(claim: Claim) -> list[Objection]:
    """One objection for each premise that is not met."""
    found = {each.premise: each for premise in PREMISES for each in premise(claim)}
    return list(found.values())
