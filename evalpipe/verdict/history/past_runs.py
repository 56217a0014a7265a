"""A run beside the earlier ones: the trend, lasting falls, and the baseline for gates."""

from collections.abc import Sequence
from itertools import pairwise

from evalpipe.checks.check import combine
from evalpipe.checks.drift.broken import finding_of
from evalpipe.checks.monitoring_codes import BROKEN_FEATURE
from evalpipe.results.document import Document
from evalpipe.results.judgement import SEVERITIES, History, PastRun
from evalpipe.verdict.history import immature_labels
from evalpipe.verdict.history.findings import LASTING_FALLS, SINCE_PREVIOUS_RUN
from evalpipe.verdict.history.identity import gates_on_previous, why_not_comparable
from evalpipe.verdict.history.restating import as_baseline, restated_run, trend_estimates
from evalpipe.verdict.history.shifts import MOST_POINTS, find_shifts, series, standing_shifts
from evalpipe.verdict.history.timeline import ReadWhole, Timeline
from evalpipe.verdict.history.two_runs import compare_runs

TREND_RUNS = 30
_GROWING_RUNS = 4


def with_history(current: Document, past: Timeline, named: Document | PastRun | None) -> Document:
    """The run with its history, its lasting falls and their findings.

    `named` is a baseline that the user chose, which takes the place of the timeline's.
    """
    timeline = past.with_run(current)
    earlier, points, remarks = timeline.series(current, MOST_POINTS)
    previous = next(filter(None, map(timeline.read_whole, earlier)), None)
    baseline = named or timeline.baseline(current, earlier)
    if isinstance(baseline, Document):
        if reason := why_not_comparable(baseline, current):
            remarks.append(f"The baseline run is not compared: {reason}.")
            baseline = None
        else:
            previous, points = (previous, points) if previous else (baseline, [baseline])
            baseline = as_baseline(baseline, current) if gates_on_previous(current) else None
    moments = series(current, points, timeline.read_whole)
    current = _with_known_starts(current, previous) if previous else current
    compared = compare_runs(previous, current, moments) if previous else None
    standing = []
    if previous and compared and moments:
        standing = standing_shifts(current, moments[-1], previous, compared.history)
    labels = immature_labels.CHECK(current)
    immature_from = next((each.since for each in labels.immature_labels), None)
    shifts = find_shifts(current, moments, standing, timeline.read_whole, immature_from)
    falls = combine([labels, LASTING_FALLS(shifts)])
    history = None
    if previous or baseline or remarks or timeline.notes:
        history = compared.history if compared else History()
        whole = {
            "trend": trend(points, current),
            "baseline": baseline,
            "previous_doubt": (previous.doubt or 0) if previous else 0,
            "first_look_rows": _first_look_rows(current, points, timeline.read_whole),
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
            "ended_shifts": falls.ended_shifts,
            "immature_labels": falls.immature_labels,
            "findings": sorted(findings, key=lambda finding: SEVERITIES.index(finding.severity)),
            "check_results": current.check_results + falls.check_results + changes.check_results,
            "skipped": current.skipped + falls.skipped + changes.skipped,
        }
    )


def _with_known_starts(current: Document, previous: Document) -> Document:
    """The run with each broken feature dated from the previous run, if its own rows cannot tell."""
    earlier = {each.column: each for each in previous.broken_features if not each.ended}
    broken = []
    for each in current.broken_features:
        start = {"since": each.since or current.date[:10], "was_sound": True}
        if each.column in earlier:
            start = earlier[each.column].model_dump(include={*start})
        is_known = each.was_sound or not previous.fresh
        broken.append(each if is_known else each.model_copy(update=start))
    findings = [
        finding_of(broken) if x.code == BROKEN_FEATURE.name else x for x in current.findings
    ]
    return current.model_copy(update={"broken_features": broken, "findings": findings})


def _first_look_rows(
    current: Document, points: Sequence[Document], read_whole: ReadWhole
) -> int | None:
    """The rows that gates first judged, if every run since has only added to them.

    With no `time`, that is inferred from counts that grew in each of the last few runs.
    """
    data = current.dataset
    runs = [run.dataset for run in [current, *points[: 1 if data.time else _GROWING_RUNS]]]
    has_grown = all(
        was.first_time == now.first_time
        and was.rows <= now.rows
        and all(a <= b for a, b in zip(was.class_counts, now.class_counts, strict=False))
        for now, was in pairwise(runs)
    )
    if not (points and has_grown and points[0].verdict and (last := read_whole(points[0]))):
        return None
    first = (last.history and last.history.first_look_rows) or last.dataset.rows
    return first if first < data.rows else None


def trend(points: Sequence[Document], current: Document) -> list[PastRun]:
    """The latest points of a run's series in that run's terms, oldest first."""
    return [restated_run(run, trend_estimates(run), current) for run in points[:TREND_RUNS]][::-1]
