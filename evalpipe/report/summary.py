"""The few lines that the terminal, Markdown and JUnit all tell of a run."""

from collections import Counter
from dataclasses import dataclass

from evalpipe import numbers
from evalpipe.report.sentences import at_threshold
from evalpipe.report.view import View
from evalpipe.results import Document, GateResult, Status

MOST_GATES = 20
WORST_FIRST: tuple[Status, ...] = ("fail", "inconclusive", "pass")


@dataclass(frozen=True)
class Unfinished:
    """A config of a batch that gave no report."""

    name: str
    error: str


def subject(view: View) -> str:
    """What was evaluated, and which class is positive."""
    rows = numbers.counted(sum(view.document.majority.class_counts), "row")
    classes = view.about or f"{len(view.classes):,} classes."
    return f"{view.label(view.headline)}{at_threshold(view.threshold)}, on {rows}. {classes}"


def figures(view: View) -> list[list[str]]:
    """The headline metrics of each model, under a row of headings."""
    models = [next(c for c in view.candidates if c.model == model) for model in view.models]
    rows = [[f"Metric ({view.confidence} interval)", *map(view.label, models)]]
    for estimate in view.headline_estimates():
        metric = estimate.metric
        rows.append([view.name(metric), *(view.written(metric, who) for who in models)])
    return rows


def gate_tally(document: Document) -> str:
    counts = Counter(result.status for result in document.gates)
    words = {"fail": "failed", "inconclusive": "inconclusive", "pass": "passed"}
    return ", ".join(f"{counts[s]:,} {words[s]}" for s in WORST_FIRST if s in counts)


def gate_scope(result: GateResult) -> str:
    """Whom and which rows a gate's record is about."""
    parts = [
        result.model if result.resampling == "none" else f"{result.model} + {result.resampling}",
        result.threshold not in (None, "default") and f"threshold {result.threshold}",
        result.class_ and f"class {result.class_}",
        result.slice and f"{result.slice} = {'any' if result.level is None else result.level}",
    ]
    return ", ".join(part for part in parts if part)


def gate_figure(result: GateResult) -> str:
    if result.value is None:
        return "–"
    if result.metric in ("tp", "fp", "fn", "tn"):
        return numbers.count(result.value)
    return numbers.with_interval(result.value, result.low, result.high, signed=bool(result.versus))


def gate_remark(result: GateResult) -> str:
    """What the status and the figure do not already say."""
    reason = result.reason if result.status == "inconclusive" else ""
    if not result.skipped:
        return reason
    shown = ", ".join(result.skipped[:5]) + (", …" if len(result.skipped) > 5 else "")
    return f"{reason} Skipped {len(result.skipped):,} with n under {result.min_n}: {shown}.".strip()


def leading_gates(document: Document) -> tuple[list[GateResult], str]:
    """The records to show, the worst first, and a line on the rest."""
    ordered = sorted(document.gates, key=lambda result: WORST_FIRST.index(result.status))
    rest = len(ordered) - MOST_GATES
    return ordered[:MOST_GATES], f"And {rest:,} more in the report." if rest > 0 else ""
