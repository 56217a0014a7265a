"""What a verdict rests on besides its gates: findings, waivers and assumptions."""

from collections.abc import Callable

from evalpipe import numbers
from evalpipe.numbers import listed
from evalpipe.report.text import joined
from evalpipe.report.wording.gates import gate_tally
from evalpipe.results.document import Document
from evalpipe.results.judgement import WaiverResult

Naming = Callable[[str], str]  # words a code: the page explains it, and the terminal does not


def unchecked(document: Document, named: Naming = str) -> str:
    """Names the checks under `fail_on` that could not run, and why; empty if all did."""
    return " ".join(
        joined(
            f"The required check for {named(each.code)} could not be made"
            f"{f' on {each.model}' if each.model else ''}.",
            each.reason,
        )
        for each in document.unchecked
        if not document.waives(each.code, each.model)
    )


def has_a_waiver(document: Document) -> bool:
    """Whether any waiver was applied."""
    return any(each.status == "applied" for each in document.waivers)


def qualifier(document: Document) -> str:
    """What follows the verdict's word, so that a pass with a waiver is not read as a plain one."""
    return " with waiver" if document.verdict == "pass" and has_a_waiver(document) else ""


def waived_findings(document: Document, named: Naming = str) -> str:
    """Names the findings whose waivers were applied; empty if none was."""
    applied = (each.finding for each in document.waivers if each.status == "applied")
    codes = list(map(named, dict.fromkeys(filter(None, applied))))
    return f"Waived: {listed(codes)}." if codes else ""


def waiver_line(waiver: WaiverResult, named: Naming = str) -> str:
    """What a waiver is for, who gave it, until when, and why."""
    subject = (
        f"The finding {named(waiver.finding)}" if waiver.finding else f"The gate “{waiver.gate}”"
    )
    is_over = waiver.status == "expired"
    terms = joined(
        subject,
        waiver.model and f"for {waiver.model}",
        "was waived" if is_over else "is waived",
        waiver.by and f"by {waiver.by}",
        waiver.until and f"until {waiver.until}",
    )
    ends = {"expired": ", and counts again", "unused": ", but this run did not need that"}
    return f"{terms}{ends.get(waiver.status, '')}. Reason: {waiver.reason}"


def failed_findings(document: Document, named: Naming = str) -> str:
    """Names the findings that fail the run; empty if none does."""
    if not (codes := list(map(named, document.failed_on))):
        return ""
    noun = "findings" if codes[1:] else "finding"
    return f"The config fails the run on the {noun} {listed(codes)}."


def assumption(document: Document) -> str:
    """What `dataset.dropped: ignore` asks the reader to believe."""
    dropped = document.dataset.dropped
    if not (dropped and document.gates and document.config["dataset"].get("dropped")):
        return ""
    rows = numbers.counted(dropped, "dropped row")
    return f"The gates ignore {rows}, which the config declares missing at random."


def cached_answers(document: Document) -> str:
    """Names the callables that were not asked again, as a service behind one may have changed."""
    names = [each.model for each in document.candidates if each.reused_answers]
    return f"It uses cached answers of {listed(names)}; --no-cache asks again." if names else ""


def verdict_grounds(document: Document) -> str:
    """What the verdict rests on, in brief."""
    if not document.has_rows:
        return joined("Nothing was measured.", failed_findings(document))
    grounds = (failed_findings, unchecked, gate_tally, waived_findings, assumption, cached_answers)
    return joined(*(ground(document) for ground in grounds))
