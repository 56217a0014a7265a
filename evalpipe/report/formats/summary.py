"""The few lines that the terminal, Markdown and JUnit all tell of a run."""

from dataclasses import dataclass

from evalpipe import numbers
from evalpipe.errors import first_few
from evalpipe.report.text import joined
from evalpipe.report.view import View
from evalpipe.report.wording.gates import gate_figure, worst_first
from evalpipe.report.wording.mistakes import errors_sentence
from evalpipe.report.wording.sentences import at_threshold, cost_sentence, printed
from evalpipe.results.document import Document
from evalpipe.results.figures import Estimate
from evalpipe.results.judgement import GateResult

MOST_GATES = 20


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


def gate_remark(result: GateResult) -> str:
    """What the status and the figure do not already say."""
    reason = result.reason if result.status == "inconclusive" else result.caveat or ""
    reason = joined("Waived." if result.waived else "", reason)
    if not result.skipped:
        return reason
    shown = first_few(result.skipped, 5)
    return f"{reason} Skipped {len(result.skipped):,} with n under {result.min_n}: {shown}.".strip()


def gate_table(document: Document) -> tuple[list[list[str]], str]:
    """Rows for the worst records, each opening with its status, and a line on the rest."""
    ordered = worst_first(document.gates)
    rest = len(ordered) - MOST_GATES
    rows = [
        [each.status, gate_title(each), gate_scope(each), gate_figure(each), gate_remark(each)]
        for each in ordered[:MOST_GATES]
    ]
    return rows, f"And {rest:,} more in the report." if rest > 0 else ""
