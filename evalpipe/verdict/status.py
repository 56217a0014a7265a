"""The run's verdict and each candidate's status, from the gates' results and the findings."""

from collections.abc import Iterable, Sequence

from evalpipe.config.codes import SEVERITIES
from evalpipe.results.document import Candidate, Document
from evalpipe.results.judgement import WORST_FIRST, Finding, Status
from evalpipe.verdict.recommendation import recommend


def with_verdict(fail_on: Sequence[str], document: Document) -> Document:
    """The document with its verdict, statuses and recommendation. Its gates must be judged."""
    failing = _failing(fail_on, document.findings)
    update = {
        "failed_on": list(dict.fromkeys(finding.code for finding in failing)),
        "verdict": "fail" if failing else worst(gate.status for gate in document.gates),
    }
    return with_recommendation(fail_on, document.model_copy(update=update))


def with_recommendation(fail_on: Sequence[str], document: Document) -> Document:
    """The document with each candidate's status, and the recommendation that follows from them."""
    failed_models = {finding.model for finding in _failing(fail_on, document.findings)}

    def status(candidate: Candidate) -> Status | None:
        if candidate.model in failed_models:
            return "fail"
        own = (gate for gate in document.gates if gate.who == candidate.who and gate.is_of_a_model)
        return worst(gate.status for gate in own)

    candidates = [each.model_copy(update={"status": status(each)}) for each in document.candidates]
    document = document.model_copy(update={"candidates": candidates})
    return document.model_copy(update={"recommendation": recommend(document)})


def worst(statuses: Iterable[Status]) -> Status | None:
    """Fail before inconclusive before pass; None if nothing was judged."""
    return min(statuses, key=WORST_FIRST.index, default=None)


def _failing(fail_on: Sequence[str], findings: Sequence[Finding]) -> list[Finding]:
    """The findings that `fail_on` names by code, or by a severity at or below theirs."""
    mildest = max((at for at, name in enumerate(SEVERITIES) if name in fail_on), default=-1)
    return [
        finding
        for finding in findings
        if finding.code in fail_on or SEVERITIES.index(finding.severity) <= mildest
    ]
