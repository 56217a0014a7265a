"""A run beside the earlier ones: the trend, lasting falls, and the baseline for gates."""

from collections import Counter
from collections.abc import Iterable

from evalpipe.config.codes import SEVERITIES
from evalpipe.results.document import Document
from evalpipe.results.judgement import History, PastRun
from evalpipe.verdict.history.baseline import can_serve, shares_rows
from evalpipe.verdict.history.changes import why_not_comparable
from evalpipe.verdict.history.findings import LASTING_FALLS, SINCE_PREVIOUS_RUN
from evalpipe.verdict.history.restating import as_baseline, restated_run, trend_estimates
from evalpipe.verdict.history.shifts import (
    MOST_POINTS,
    ReadWhole,
    find_shifts,
    series,
)
from evalpipe.verdict.history.two_runs import compare_runs

TREND_RUNS = 30


def with_history(
    current: Document,
    past: Iterable[Document],
    baseline: Document | PastRun | None,
    notes: list[str],
    read_whole: ReadWhole = lambda run: run,
) -> Document:
    """The run with its history, its lasting falls and their findings.

    `past` runs newest first and is read only as far as needed; reading it may add to `notes`.
    Its runs may be outlines, which `read_whole` completes or finds damaged.
    """
    recent, baseline, remarks = _comparable_runs(current, past, baseline, read_whole)
    compared = compare_runs(recent[0], current) if recent else None
    history = None
    if recent or baseline or remarks or notes:
        history = compared.history if compared else History()
        trend = [restated_run(run, trend_estimates(run), current) for run in recent[:TREND_RUNS]]
        whole = {
            "trend": trend[::-1],
            "baseline": baseline,
            "previous_doubt": (recent[0].doubt or 0) if recent else 0,
            "notes": [*history.notes, *remarks, *notes],
            "not_compared": remarks,
        }
        history = history.model_copy(update=whole)
    moments, standing = series(current, recent, read_whole), recent[0].shifts if recent else []
    falls = LASTING_FALLS(find_shifts(current, moments, standing, read_whole))
    changes = SINCE_PREVIOUS_RUN(compared)
    # Scores that have drifted from the reference need no second finding.
    raised = {(each.code, each.model) for each in current.findings}
    new = [each for each in changes.findings if (each.code, each.model) not in raised]
    findings = [*falls.findings, *current.findings, *new]
    return current.model_copy(
        update={
            "history": history,
            "shifts": falls.shifts,
            "findings": sorted(findings, key=lambda finding: SEVERITIES.index(finding.severity)),
            "check_results": current.check_results + falls.check_results + changes.check_results,
            "skipped": current.skipped + falls.skipped + changes.skipped,
        }
    )


def _comparable_runs(
    current: Document,
    past: Iterable[Document],
    baseline: Document | PastRun | None,
    read_whole: ReadWhole,
) -> tuple[list[Document], PastRun | None, list[str]]:
    """The recent runs, newest first; the baseline; and why other runs were left out."""
    gated = any(gate["versus"] == "previous" for gate in current.config.get("gates", ()))
    remarks: list[str] = []
    recent: list[Document] = []
    overlapping: list[Document] = []
    left_out = Counter[str]()

    def serving(runs: Iterable[Document]) -> Document | None:
        return next((x for x in map(read_whole, runs) if x and can_serve(x)), None)

    for run in past:
        if reason := why_not_comparable(run, current):
            left_out[reason] += 1
            continue
        if len(recent) < MOST_POINTS:
            recent += filter(None, [run if recent else read_whole(run)])
        if gated and baseline is None and can_serve(run):
            if shares_rows(run, current):
                overlapping.append(run)
            else:
                baseline = serving([run])
        if len(recent) == MOST_POINTS and (baseline or not gated):
            break
    baseline = baseline or serving(reversed(overlapping))
    for reason, count in left_out.items():
        runs = "1 earlier run is" if count == 1 else f"{count:,} earlier runs are"
        remarks.append(f"{runs} not compared: {reason}.")
    if isinstance(baseline, Document):
        if reason := why_not_comparable(baseline, current):
            remarks.append(f"The baseline run is not compared: {reason}.")
            baseline = None
        else:
            recent = recent or [baseline]
            baseline = as_baseline(baseline, current) if gated else None
    return recent, baseline, remarks
