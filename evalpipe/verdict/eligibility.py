"""Why a candidate cannot be recommended. Each reason is a phrase that follows its name."""

from evalpipe.checks.catalogue import meaning_of, with_meaning
from evalpipe.metrics import Catalogue
from evalpipe.numbers import listed
from evalpipe.results.document import Candidate, Document
from evalpipe.results.judgement import CheckResult, Finding, GateResult
from evalpipe.results.keys import CandidateId, Key
from evalpipe.results.lookup import Lookup
from evalpipe.verdict.requirement import requirement

_MOST_NAMED = 2


def obstacle_to_all(document: Document) -> str | None:
    """A fault of the data, which no choice of model would fix."""
    for finding in document.findings:
        is_accepted = any(document.waives(finding.code, each.model) for each in document.candidates)
        if finding.model is None and _is_grave(finding, document) and not is_accepted:
            return f"the finding {with_meaning(finding.code)}"
    if any(x.status == "fail" and not (x.is_of_a_model or x.waived) for x in document.gates):
        return "a gate that the data fails"
    return None


def fault_of(who: Candidate, document: Document) -> str | None:
    """Why a candidate is disqualified, if it is."""
    if gates := failed_gates(who.who, document):
        names = list(dict.fromkeys(gate_in_words(gate, document) for gate in gates))
        return f"fails the {'gates' if names[1:] else 'gate'} {listed(names, _MOST_NAMED)}"
    standing = _unwaived_findings(who, document)
    if grave := next((each for each in standing if _is_grave(each, document)), None):
        kind = "critical finding" if grave.severity == "critical" else "finding"
        return f"has the {kind} {with_meaning(grave.code)}"
    if who.status == "fail":
        codes = dict.fromkeys(each.code for each in standing if each.code in document.failed_on)
        noun = "findings" if len(codes) > 1 else "finding"
        return f"fails on the {noun} {listed(list(map(with_meaning, codes)), _MOST_NAMED)}"
    return None


def doubt_about(who: Candidate, document: Document) -> str | None:
    """Why a candidate that has no fault is not yet shown to be fit for use, if it is not."""
    if who.status == "inconclusive":
        own = own_gates(who.who, document)
        if any(gate.status == "inconclusive" and not gate.waived for gate in own):
            return "has an inconclusive gate"
        return "could not be put through a check that it must pass"
    if leak := next((x for x in _unwaived_findings(who, document) if x.blocks_a_pass), None):
        return f"may be flattered, as the checks found {meaning_of(leak.code)} ({leak.code})"
    if who.status is None and any(gate.is_of_a_model for gate in document.gates):
        return "has not been judged by any gate"
    # Cost or latency alone would choose a model that answers anything, at once.
    catalogue = Catalogue.of_stored(document.config)
    judged = {document.primary, *(x.metric for x in own_gates(who.who, document) if not x.rows)}
    if all(catalogue[metric].measure for metric in judged if metric):
        return "has no gate on its quality"
    return None


def failed_gates(who: CandidateId, document: Document) -> list[GateResult]:
    """The results that fail a candidate."""
    return [x for x in own_gates(who, document) if x.status == "fail" and not x.waived]


def gate_in_words(gate: GateResult, document: Document) -> str:
    """Its requirement, in quotes."""
    return f"“{requirement(document, Catalogue.of_stored(document.config)[gate.metric], gate)}”"


def would_meet(who: Candidate, gate: GateResult, lookup: Lookup) -> bool | None:
    """Whether a candidate's figure is within the bounds of another's gate; None if it is unknown.

    A gate against another model or run asks for a gain, which the model in use need not show.
    """
    if gate.versus:
        return True
    if gate.rows or (gate.min is None and gate.max is None):
        return None
    key = Key(*who.who, gate.metric, gate.threshold, gate.slice, gate.level, gate.class_)
    if (found := lookup.estimates.get(key)) is None or (value := found.value) is None:
        return None
    return (gate.min is None or value >= gate.min) and (gate.max is None or value <= gate.max)


def waived_for(who: CandidateId, document: Document) -> list[str]:
    """The findings and gates that were waived for a candidate."""
    doubts: list[Finding | CheckResult] = [*document.findings, *document.unchecked]
    codes = [x.code for x in doubts if x.covers(who) and document.waives(x.code, who.model)]
    gates = [x for x in document.gates if x.waived and (x.who == who or not x.is_of_a_model)]
    return list(dict.fromkeys([*codes, *(str(gate.name) for gate in gates)]))


def own_gates(who: CandidateId, document: Document) -> list[GateResult]:
    """The results about a candidate, without those that judge the data alone."""
    return [gate for gate in document.gates if gate.who == who and gate.is_of_a_model]


def _unwaived_findings(who: Candidate, document: Document) -> list[Finding]:
    return [
        finding
        for finding in document.findings
        if finding.covers(who) and not document.waives(finding.code, who.model)
    ]


def _is_grave(finding: Finding, document: Document) -> bool:
    fails_the_run = finding.model is None and finding.code in document.failed_on
    return finding.severity == "critical" or fails_the_run
