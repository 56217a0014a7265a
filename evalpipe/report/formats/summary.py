"""The few lines that the terminal, Markdown and JUnit all tell of a run."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from evalpipe import numbers
from evalpipe.errors import first_few
from evalpipe.metrics.formula import COUNTS
from evalpipe.numbers import listed
from evalpipe.report.mistakes import errors_sentence
from evalpipe.report.parts import Cell
from evalpipe.report.sentences import at_threshold, cost_sentence, printed
from evalpipe.report.view import View, interval_cell, joined
from evalpipe.results.document import Document
from evalpipe.results.figures import Estimate
from evalpipe.results.judgement import GateResult, WaiverResult
from evalpipe.results.lookup import grouped

MOST_GATES = 20
_OUTCOMES = ("fail", "inconclusive", "waived", "pass")


@dataclass(frozen=True)
class Unfinished:
    """A config of a batch that gave no report."""

    name: str
    error: str  # others read it, so it is an error's `shared` text


def subject(view: View) -> str:
    """What was evaluated, and which class is positive."""
    rows = numbers.counted(view.rows, "row")
    classes = view.about or f"{len(view.classes):,} {view.task.nouns}."
    others = [view.label(each) for each in view.leaders if each.model != view.headline.model]
    who = numbers.listed([view.label(view.headline) + at_threshold(view.threshold), *others])
    return joined(f"{who}, on {rows}.", classes, cost_sentence(view))


def errors_line(view: View) -> str:
    """The headline's errors. Among several models they would be taken for another's."""
    return "" if view.leaders[1:] and view.document.has_labels else errors_sentence(view)


def figures(view: View) -> list[list[str]]:
    """The headline metrics of each model, under a row of headings."""
    rows = [[f"Metric ({view.confidence} interval)", *map(view.label, view.leaders)]]
    cutoffs = [printed(each) for each in map(view.threshold_of, view.leaders)]
    if len(set(cutoffs)) > 1:
        rows.append(["Cutoff", *cutoffs])
    for metric in view.leading:
        rows.append([view.name(metric), *(view.written(metric, who) for who in view.leaders)])
    for metric in view.measured:
        rows.append([view.name(metric), *(_measure(view.get(metric, x)) for x in view.leaders)])
    return rows


def _measure(found: Estimate | None) -> str:
    if found is None:
        return "–"
    missing = f", {found.missing:,} missing" if found.missing else ""
    return numbers.estimate(found) + missing


def by_gate(document: Document) -> list[list[GateResult]]:
    """Each gate's records, the worst first; and so too the gates. The worst one counts."""
    return list(grouped(worst_first(document.gates), lambda each: each.gate).values())


def outcome(result: GateResult) -> str:
    """Its status, or `waived` where that decides nothing."""
    return "waived" if result.waived else result.status


def gate_tally(document: Document) -> str:
    """`Of 3 gates, 1 failed, 1 is inconclusive and 1 passed`; empty with no gates."""
    tally = Counter((records[0].status, records[0].waived) for records in by_gate(document))
    total = tally.total()

    def verb(status: str, waived: bool, amount: int) -> str:
        be = "is" if amount == 1 else "are"
        words = {"pass": "passed", "fail": "failed"}.get(status, f"{be} inconclusive")
        return f"{words} but {be} waived" if waived else words

    if len(tally) > 1:
        clauses = [f"{amount} {verb(*kind, amount)}" for kind, amount in tally.items()]
        return f"Of {total} gates, {listed(clauses)}."
    subject = {1: "The gate", 2: "Both gates"}.get(total, f"All {total} gates")
    return f"{subject} {verb(*next(iter(tally)), total)}." if tally else ""


def unchecked(document: Document) -> str:
    """Names the checks under `fail_on` that could not run, and why; empty if all did."""
    return " ".join(
        joined(
            f"Not checked, though it would fail the run: {each.code}"
            f"{f' for {each.model}' if each.model else ''}.",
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


def waived_findings(document: Document) -> str:
    """Names the findings whose waivers were applied; empty if none was."""
    applied = (each.finding for each in document.waivers if each.status == "applied")
    codes = list(dict.fromkeys(filter(None, applied)))
    return f"Waived: {listed(codes)}." if codes else ""


def waiver_line(waiver: WaiverResult) -> str:
    """What a waiver is for, who gave it, until when, and why."""
    subject = f"The finding {waiver.finding}" if waiver.finding else f"The gate {waiver.gate}"
    is_over = waiver.status == "expired"
    terms = joined(
        subject,
        waiver.model and f"for {waiver.model}",
        "was waived" if is_over else "is waived",
        waiver.by and f"by {waiver.by}",
        waiver.until and f"until {waiver.until}",
    )
    ends = {"expired": ", and counts again", "unused": ", which this run did not need"}
    return f"{terms}{ends.get(waiver.status, '')}. Reason: {waiver.reason}"


def failed_findings(document: Document) -> str:
    """Names the findings that fail the run; empty if none does."""
    if not (codes := document.failed_on):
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


def comparison_line(view: View) -> str:
    """The recommendation, where several models were measured."""
    advice = view.document.recommendation
    return advice.reason if advice and view.models[1:] and view.document.has_labels else ""


def gate_title(result: GateResult) -> str:
    """A gate's requirement, after its name if it has one."""
    return f"{result.name}: {result.requirement}" if result.name else result.requirement


def gate_scope(result: GateResult) -> str:
    """Whom and which rows a gate's record is about."""
    parts = [
        result.column or ("the rows" if result.metric == "volume" else result.who.label),
        result.rows and "fresh rows",
        result.threshold not in (None, "default") and f"threshold {result.threshold}",
        result.class_ and f"class {result.class_}",
        result.slice
        and numbers.condition(result.slice, "any" if result.level is None else result.level),
    ]
    return ", ".join(part for part in parts if part)


def gate_cell(gate: GateResult) -> Cell:
    """What a gate observed, with its interval."""
    if gate.metric in (*COUNTS, "volume") and gate.value is not None and gate.versus is None:
        return Cell(numbers.count(gate.value), "figure")
    digits, signed = numbers.digits_for(gate.low, gate.high), gate.versus is not None
    # A figure that rounds to the bound would hide which side of it the figure is on.
    margins = (gate.margin, gate.margin and -gate.margin)
    bounds = {gate.min, gate.max, gate.min_ratio, gate.max_gap, *margins}
    ends = [end for end in (gate.value, gate.low, gate.high) if end is not None]
    for finer in range(digits, 6):  # a table may add decimals, which must not hide it either
        if any(end not in bounds and round(end, finer) in bounds for end in ends):
            digits = finer + 1
    cell = interval_cell(gate.value, gate.low, gate.high, signed=signed)
    return cell.to_digits(digits) if cell.measured else cell


def gate_figure(gate: GateResult) -> str:
    """The same as text, so that every output gives the page's digits."""
    if gate.value is None:
        return "–"
    cell = gate_cell(gate)
    return f"{cell.text} ({cell.detail})" if cell.detail else cell.text


def gate_remark(result: GateResult) -> str:
    """What the status and the figure do not already say."""
    reason = result.reason if result.status == "inconclusive" else result.caveat or ""
    reason = joined("Waived." if result.waived else "", reason)
    if not result.skipped:
        return reason
    shown = first_few(result.skipped, 5)
    return f"{reason} Skipped {len(result.skipped):,} with n under {result.min_n}: {shown}.".strip()


def worst_first(results: Iterable[GateResult]) -> list[GateResult]:
    """Failed records, then inconclusive ones, waived ones, and those that passed."""
    return sorted(results, key=lambda result: (_OUTCOMES.index(outcome(result)), result.status))


def gate_table(document: Document) -> tuple[list[list[str]], str]:
    """Rows for the worst records, each opening with its status, and a line on the rest."""
    ordered = worst_first(document.gates)
    rest = len(ordered) - MOST_GATES
    rows = [
        [each.status, gate_title(each), gate_scope(each), gate_figure(each), gate_remark(each)]
        for each in ordered[:MOST_GATES]
    ]
    return rows, f"And {rest:,} more in the report." if rest > 0 else ""
