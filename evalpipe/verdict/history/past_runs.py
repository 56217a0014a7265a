"""A run beside the earlier ones: the trend, lasting falls, and the baseline for gates."""

from collections.abc import Sequence

from evalpipe.config.codes import SEVERITIES
from evalpipe.results.document import Document
from evalpipe.results.judgement import History, PastRun
from evalpipe.verdict.history.findings import LASTING_FALLS, SINCE_PREVIOUS_RUN
from evalpipe.verdict.history.identity import gates_on_previous, why_not_comparable
from evalpipe.verdict.history.restating import as_baseline, restated_run, trend_estimates
from evalpipe.verdict.history.shifts import MOST_POINTS, find_shifts, series
from evalpipe.verdict.history.timeline import Timeline
from evalpipe.verdict.history.two_runs import compare_runs

TREND_RUNS = 30


def with_history(current: Document, past: Timeline, named: Document | PastRun | None) -> Document:
    """The run with its history, its lasting falls and their findings.

    `named` is a baseline that the user chose, which takes the place of the timeline's.
    """
    timeline = past.with_run(current)
    earlier, points, remarks = timeline.series(current)
    previous = next(filter(None, map(timeline.read_whole, earlier)), None)
    baseline = named or timeline.baseline(current, earlier)
    if isinstance(baseline, Document):
        if reason := why_not_comparable(baseline, current):
            remarks.append(f"The baseline run is not compared: {reason}.")
            baseline = None
        else:
            previous, points = (previous, points) if previous else (baseline, [baseline])
            baseline = as_baseline(baseline, current) if gates_on_previous(current) else None
    compared = compare_runs(previous, current) if previous else None
    moments = series(current, points[:MOST_POINTS], timeline.read_whole)
    standing = previous.shifts if previous else []
    falls = LASTING_FALLS(find_shifts(current, moments, standing, timeline.read_whole))
    history = None
    if previous or baseline or remarks or timeline.notes:
        history = compared.history if compared else History()
        whole = {
            "trend": trend(points, current),
            "baseline": baseline,
            "previous_doubt": (previous.doubt or 0) if previous else 0,
            "notes": [*history.notes, *remarks, *timeline.notes],
            "not_compared": remarks,
        }
        history = history.model_copy(update=whole)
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


def trend(points: Sequence[Document], current: Document) -> list[PastRun]:
    """The latest points of a run's series in that run's terms, oldest first."""
    return [restated_run(run, trend_estimates(run), current) for run in points[:TREND_RUNS]][::-1]
