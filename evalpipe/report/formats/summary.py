"""The few lines that the terminal, Markdown and JUnit all tell of a run."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from evalpipe import numbers
from evalpipe.metrics.formula import COUNTS
from evalpipe.report.sentences import at_threshold, cost_sentence
from evalpipe.report.view import View, joined
from evalpipe.results.document import WORST_FIRST, Document, GateResult

MOST_GATES = 20


@dataclass(frozen=True)
class Unfinished:
    """A config of a batch that gave no report."""

    name: str
    error: str


def subject(view: View) -> str:
    """What was evaluated, and which class is positive."""
    rows = numbers.counted(sum(view.document.majority.class_counts), "row")
    classes = view.about or f"{len(view.classes):,} classes."
    others = len(view.leaders) - 1
    beside = f" and {numbers.counted(others, 'other model')}" if others else ""
    who = f"{view.label(view.headline)}{at_threshold(view.threshold)}{beside}"
    return joined(f"{who}, on {rows}.", classes, cost_sentence(view))


def figures(view: View) -> list[list[str]]:
    """The headline metrics of each model, under a row of headings."""
    rows = [[f"Metric ({view.confidence} interval)", *map(view.label, view.leaders)]]
    cutoffs = [t.cutoff if t else None for t in map(view.threshold_of, view.leaders)]
    if len(set(cutoffs)) > 1:
        rows.append(["Cutoff", *("–" if c is None else numbers.cutoff(c) for c in cutoffs)])
    for metric in view.leading:
        rows.append([view.name(metric), *(view.written(metric, who) for who in view.leaders)])
    return rows


def gate_tally(document: Document) -> str:
    counts = Counter(result.status for result in document.gates)
    words = {"fail": "failed", "inconclusive": "inconclusive", "pass": "passed"}
    return ", ".join(f"{counts[s]:,} {words[s]}" for s in WORST_FIRST if s in counts)


def gate_scope(result: GateResult) -> str:
    """Whom and which rows a gate's record is about."""
    parts = [
        result.who.label,
        result.threshold not in (None, "default") and f"threshold {result.threshold}",
        result.class_ and f"class {result.class_}",
        result.slice and f"{result.slice} = {'any' if result.level is None else result.level}",
    ]
    return ", ".join(part for part in parts if part)


def gate_figure(result: GateResult) -> str:
    if result.value is None:
        return "–"
    if result.metric in COUNTS:
        return numbers.count(result.value)
    return numbers.with_interval(result.value, result.low, result.high, signed=bool(result.versus))


def gate_remark(result: GateResult) -> str:
    """What the status and the figure do not already say."""
    reason = result.reason if result.status == "inconclusive" else result.caveat or ""
    if not result.skipped:
        return reason
    shown = ", ".join(result.skipped[:5]) + (", …" if len(result.skipped) > 5 else "")
    return f"{reason} Skipped {len(result.skipped):,} with n under {result.min_n}: {shown}.".strip()


def worst_first(results: Iterable[GateResult]) -> list[GateResult]:
    return sorted(results, key=lambda result: WORST_FIRST.index(result.status))


def gate_table(document: Document) -> tuple[list[list[str]], str]:
    """Rows for the worst records, each opening with its status, and a line on the rest."""
    ordered = worst_first(document.gates)
    rest = len(ordered) - MOST_GATES
    rows = [
        [each.status, each.requirement, gate_scope(each), gate_figure(each), gate_remark(each)]
        for each in ordered[:MOST_GATES]
    ]
    return rows, f"And {rest:,} more in the report." if rest > 0 else ""
