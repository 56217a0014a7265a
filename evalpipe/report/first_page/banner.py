"""The verdict on the first page: whose it is, its grounds, and the gates that were not met."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from evalpipe import numbers
from evalpipe.checks.catalogue import meaning_of, with_meaning
from evalpipe.report.first_page.line import SummaryLine
from evalpipe.report.first_page.names import whose
from evalpipe.report.text import capitalised, in_quotes, joined
from evalpipe.report.view import View
from evalpipe.report.wording import grounds
from evalpipe.report.wording.gates import (
    by_gate,
    gate_tally,
    met,
    outcome,
    required,
    shortfall,
    why_unsettled,
    worst_first,
)
from evalpipe.report.wording.latest import verdict_dates
from evalpipe.results.document import Candidate, Document
from evalpipe.results.judgement import GateResult
from evalpipe.results.lookup import grouped
from evalpipe.verdict.eligibility import waived_for

_MOST_SHORTFALLS = 2
_VERBS = {"fail": "failed", "inconclusive": "is inconclusive"}


@dataclass(frozen=True)
class Banner:
    """A status, whose it is, and why."""

    status: str  # or `waived`, for a pass with a waiver
    word: str
    subject: str
    reason: str


def status_in_words(view: View, status: str, who: Candidate | None = None) -> tuple[str, str]:
    """The style and the word for a candidate's status, or the run's. A waiver shows in both."""
    waived = waived_for(who.who, view.document) if who else grounds.has_a_waiver(view.document)
    if status == "pass" and waived:
        return "waived", "Pass with waiver"
    return status, "No gate" if status == "none" else capitalised(status)


def _set_apart(view: View) -> Candidate | None:
    """The recommended candidate, if other models alone give the run another verdict."""
    document, advice = view.document, view.document.recommendation
    if not (advice and advice.model) or _is_about_the_data(document):
        return None
    chosen = view.candidate_of(advice.model, advice.resampling)
    return None if chosen.status == document.verdict else chosen


def _is_about_the_data(document: Document) -> bool:
    """Whether something that is no model's own keeps the run from passing."""
    gates = (each for each in document.gates if not (each.is_of_a_model or each.waived))
    findings = (each for each in document.findings if not (each.model or each.waived))
    return any(each.status != "pass" for each in gates) or any(
        each.code in document.failed_on for each in findings
    )


def _in_the_banner(view: View) -> Document:
    """The results with only the gates and doubts that decide the banner's status."""
    document = view.document
    if not (chosen := _set_apart(view)):
        return document
    own = {
        "gates": [x for x in document.gates if x.who == chosen.who or not x.is_of_a_model],
        "unchecked": [each for each in document.unchecked if each.covers(chosen)],
        "failed_on": [],
    }
    return document.model_copy(update=own)


def _deciding(document: Document) -> list[list[GateResult]]:
    """The gates whose shortfalls the banner spells out."""
    gates = by_gate(document)
    worst = outcome(gates[0][0]) if gates else None
    deciding = [own for own in gates if outcome(own[0]) == worst != "pass"]
    return deciding[:_MOST_SHORTFALLS]


def _gates_reason(view: View, document: Document, subject: str) -> str:
    gates, tally = by_gate(document), gate_tally(document)
    passed = [met(view, records, subject) for records in gates if records[0].status == "pass"]
    passed[3:] = [f"and {len(passed) - 3} more"] if passed[3:] else []
    if not (deciding := _deciding(document)):
        return tally and f"{tally.removesuffix('.')}: {'; '.join(passed)}."
    said = [shortfall(view, each) for each in deciding]
    if said[1:] and said[1].endswith(reason := why_unsettled(deciding[0][0])):
        said[0] = said[0].removesuffix(reason).strip()  # one reason for both is given once
    return joined(
        tally, *said, f"Passed: {'; '.join(passed)}." if passed and gates[0][0].waived else ""
    )


def _judged_as_the_run(view: View) -> str:
    alike = [each for each in view.candidates if each.status == view.document.verdict]
    if any(each not in view.leaders for each in alike):
        return numbers.listed(list(map(view.label, alike)), 3)
    return whose(view, (each.model for each in alike))


def banner(view: View) -> Banner | None:
    """The recommended model's own result or, if that is the run's too, everyone's who shares it."""
    document, own, chosen = view.document, _in_the_banner(view), _set_apart(view)
    if not document.verdict:
        return None
    status: str = document.verdict
    subject = "" if _is_about_the_data(document) else _judged_as_the_run(view)
    of_the_run = ""
    if chosen:
        verb = {"pass": "passes", "fail": "fails"}.get(status, "is inconclusive")
        why = "on the gates of" if status == "pass" else "because of"
        of_the_run = joined(
            f"The run as a whole {verb} {why} {subject or 'another model'}.",
            grounds.failed_findings(document, with_meaning),
        )
        status, subject = chosen.status or "none", view.label(chosen)
    skipped = sum(len(gate.skipped) for gate in own.gates)
    reason = joined(
        grounds.failed_findings(own, with_meaning),
        in_quotes(grounds.unchecked(own, with_meaning)),
        _gates_reason(view, own, subject),
        f"{numbers.counted(skipped, 'group')} had too few rows to be judged." if skipped else "",
        of_the_run,
        grounds.waived_findings(document, meaning_of),
        grounds.assumption(document),
        grounds.cached_answers(document),
        *{in_quotes(gate.caveat): None for gate in own.gates if gate.caveat},
        verdict_dates(view),
    )
    # With no status, any gate that the reason names is about the data.
    about = f"is about {subject} itself" if status == "none" else f"for {subject or 'this run'}"
    return Banner(*status_in_words(view, status, chosen), about, reason)


def _outcome(view: View, records: Sequence[GateResult]) -> str:
    first = records[0]
    models = whose(view, (each.model for each in records if each.is_of_a_model))
    return joined(
        _VERBS[first.status], models and f"for {models}", "(waived)" if first.waived else ""
    )


def _one_unmet(view: View, records: Sequence[GateResult]) -> str:
    first = records[0]
    waived = " but is waived" if first.waived else ""
    return f"A gate {_VERBS[first.status]}{waived}. {shortfall(view, records)}"


def unmet_gates(view: View) -> Iterator[SummaryLine]:
    """Every failed, inconclusive or waived gate that the banner does not spell out."""
    said = {(x[0].gate, x[0].who, x[0].status) for x in _deciding(_in_the_banner(view))}
    unmet = [
        each
        for each in worst_first(view.document.gates)
        if each.status != "pass" and (each.gate, each.who, each.status) not in said
    ]
    if not unmet:
        return
    by_gate = grouped(unmet, lambda each: (each.gate, each.status, each.waived)).values()
    clauses = [f"the gate “{required(view, own)}” {_outcome(view, own)}" for own in by_gate]
    text = f"{capitalised('; '.join(clauses))}."
    if len({(each.gate, each.who) for each in unmet}) <= _MOST_SHORTFALLS:
        one_by_one = grouped(unmet, lambda each: (each.gate, each.who)).values()
        text = joined(*(_one_unmet(view, own) for own in one_by_one))
    counts = []
    for own in grouped(unmet, lambda each: (each.metric, each.status, each.waived)).values():
        counts.append(f"a gate on {view.phrase(own[0].metric)} {_outcome(view, own)}")
    status = "waived" if unmet[0].waived else unmet[0].status
    yield SummaryLine("Not met", text, "gates", status, f"{capitalised('; '.join(counts))}.")
