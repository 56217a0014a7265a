"""The run's verdict and each candidate's status, from the gates' results and the findings."""

from collections.abc import Iterable, Iterator, Sequence

from evalpipe.config.schema import Config
from evalpipe.results.document import Candidate, Document
from evalpipe.results.judgement import (
    SEVERITIES,
    WORST_FIRST,
    CheckResult,
    Finding,
    GateResult,
    Status,
)
from evalpipe.verdict.eligibility import own_gates
from evalpipe.verdict.recommendation import recommend
from evalpipe.verdict.waivers import with_waivers_applied

# A model that these checks pass over cannot have the fault. Any other check must cover every model.
_OF_SOME_MODELS = (
    *("unknown-labels", "looks-like-confidence", "undeclared-text", "unmatched-keys"),
    *("failed-runs", "best-of-many", "doubtful-labels", "looks-like-labels"),
)
_LACKS = "This model lacks the output or the earlier runs that the check needs."


def with_verdict(fail_on: Sequence[str], document: Document) -> Document:
    """The document with its verdict, statuses and recommendation. Its gates must be judged."""
    unchecked = list(_unchecked(fail_on, document))
    document = with_waivers_applied(document.model_copy(update={"unchecked": unchecked}))
    failing = _failing(fail_on, document.findings)
    standing = [finding for finding in failing if not finding.waived]
    open_checks = [each for each in unchecked if not document.waives(each.code, each.model)]
    update = {
        "failed_on": list(dict.fromkeys(finding.code for finding in standing)),
        "verdict": _status(document.gates, standing, open_checks),
    }
    return with_recommendation(fail_on, document.model_copy(update=update))


def with_verdict_on_no_rows(config: Config, document: Document) -> Document:
    """The document of a run that measured nothing, with its verdict. That is never a pass."""
    (finding,), document = document.findings, with_waivers_applied(document)
    if finding.waived:
        return document
    if _failing(config.fail_on, [finding]):
        return document.model_copy(update={"verdict": "fail", "failed_on": [finding.code]})
    is_judged = config.gates or finding.severity == "critical"
    return document.model_copy(update={"verdict": "inconclusive"}) if is_judged else document


def with_recommendation(fail_on: Sequence[str], document: Document) -> Document:
    """The document with each candidate's status, and the recommendation that follows from them."""
    failing = [each for each in _failing(fail_on, document.findings) if each.model]

    def status(candidate: Candidate) -> Status | None:
        def stands(doubt: Finding | CheckResult) -> bool:
            return doubt.covers(candidate) and not document.waives(doubt.code, candidate.model)

        own = own_gates(candidate.who, document)
        return _status(own, [*filter(stands, failing)], [*filter(stands, document.unchecked)])

    candidates = [each.model_copy(update={"status": status(each)}) for each in document.candidates]
    document = document.model_copy(update={"candidates": candidates})
    return document.model_copy(update={"recommendation": recommend(document)})


def worst(statuses: Iterable[Status]) -> Status | None:
    """Fail before inconclusive before pass; None if nothing was judged."""
    return min(statuses, key=WORST_FIRST.index, default=None)


def _status(
    gates: Sequence[GateResult], failing: Sequence[Finding], unchecked: Sequence[CheckResult]
) -> Status | None:
    if failing:
        return "fail"
    statuses: list[Status] = ["pass" if gate.waived else gate.status for gate in gates]
    return worst([*statuses, "inconclusive"] if unchecked else statuses)


def _unchecked(fail_on: Sequence[str], document: Document) -> Iterator[CheckResult]:
    """The codes that `fail_on` names and that were not checked, for the run or for one model.

    A severity names no check, so it asks for none to have run.
    """
    for code in dict.fromkeys(fail_on):
        results = [each for each in document.check_results if each.code == code]
        ran = {each.model for each in results if each.status != "skipped"}
        skipped = {each.model: each for each in results if each.status == "skipped"}
        if ran and code not in _OF_SOME_MODELS:
            for who in document.candidates:
                left_out = CheckResult(code=code, model=who.model, status="skipped", reason=_LACKS)
                skipped.setdefault(who.model, left_out)
        for model, result in skipped.items():
            if not (ran & {None, model} if model else ran):
                yield result.model_copy(update={"resampling": None})


def _failing(fail_on: Sequence[str], findings: Sequence[Finding]) -> list[Finding]:
    """The findings that `fail_on` names by code, or by a severity at or below theirs."""
    mildest = max((at for at, name in enumerate(SEVERITIES) if name in fail_on), default=-1)
    return [
        finding
        for finding in findings
        if finding.code in fail_on or SEVERITIES.index(finding.severity) <= mildest
    ]
