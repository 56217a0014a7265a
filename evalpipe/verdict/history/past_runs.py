"""A run beside the earlier ones: the trend, lasting falls, and the baseline for gates."""

from collections.abc import Iterable, Iterator

from evalpipe.checks.change import METRIC_CHANGED, METRIC_SHIFTED, SCORE_DRIFT
from evalpipe.checks.check import Check, Result, Unmet, combine
from evalpipe.config.codes import SEVERITIES
from evalpipe.results.document import Document
from evalpipe.results.figures import Records
from evalpipe.results.judgement import Finding, History, PastRun
from evalpipe.results.lookup import look_in
from evalpipe.tasks import task_of
from evalpipe.verdict.history.baseline import can_serve, shares_rows
from evalpipe.verdict.history.changes import why_not_comparable
from evalpipe.verdict.history.restating import as_baseline, restated_run, trend_estimates
from evalpipe.verdict.history.shifts import (
    MOST_POINTS,
    ReadWhole,
    find_shifts,
    series,
    shift_findings,
)
from evalpipe.verdict.history.two_runs import compare_runs

TREND_RUNS = 30
_FEWEST_POINTS = 3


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
    history, found, runs = _compared(current, past, baseline, notes, read_whole)
    moments = series(current, runs, read_whole)

    def lasting_falls(document: Document) -> Iterator[Result]:
        enough = [
            who.model
            for who in look_in(document).leaders
            if any(
                sum(bool(each.figures.interval(id, who)) for each in moments) >= _FEWEST_POINTS
                for id in task_of(document.dataset).roles.watched
            )
        ]
        if not (enough and document.has_labels):
            reason = "It takes three periods of `dataset.time`, or three runs on other rows."
            yield Unmet("history", reason)
            return
        shifts = list(find_shifts(document, moments, runs[0].shifts if runs else [], read_whole))
        yield Records(shifts=shifts)
        yield from shift_findings(shifts)
        yield from (METRIC_SHIFTED.clear(x) for x in enough if all(x != s.model for s in shifts))

    shifted = Check("shifts", lasting_falls, codes=[METRIC_SHIFTED], records=["shifts"])(current)
    checked = combine([shifted, _PREVIOUS_RUN((history, found))])
    raised = {(each.code, each.model) for each in current.findings}
    found = [
        *shifted.findings,
        *current.findings,
        *(f for f in found if (f.code, f.model) not in raised),
    ]
    return current.model_copy(
        update={
            "history": history,
            "shifts": checked.shifts,
            "findings": sorted(found, key=lambda finding: SEVERITIES.index(finding.severity)),
            "check_results": current.check_results + checked.check_results,
            "skipped": current.skipped + checked.skipped,
        }
    )


def _against_previous(given: tuple[History | None, list[Finding]]) -> Iterator[Result]:
    history, findings = given
    if not (history and history.previous):
        yield Unmet("history", "There is no earlier comparable run.")
        return
    yield from findings
    raised = {(each.code, each.model) for each in findings}
    for code, compared in ((METRIC_CHANGED, history.moves), (SCORE_DRIFT, history.drift)):
        examined = {each.who: each for each in compared}.values()
        yield from (code.clear(x) for x in examined if (code.name, x.model) not in raised)
        if not examined:
            yield code.skipped("The previous run has nothing of this kind to compare with.")


_PREVIOUS_RUN = Check("previous run", _against_previous, codes=[METRIC_CHANGED, SCORE_DRIFT])


def _compared(
    current: Document,
    past: Iterable[Document],
    baseline: Document | PastRun | None,
    notes: list[str],
    read_whole: ReadWhole,
) -> tuple[History | None, list[Finding], list[Document]]:
    gated = any(gate["versus"] == "previous" for gate in current.config.get("gates", ()))
    remarks: list[str] = []
    recent: list[Document] = []
    overlapping: list[Document] = []
    left_out: dict[str, int] = {}

    def serving(runs: Iterable[Document]) -> Document | None:
        return next((x for x in map(read_whole, runs) if x and can_serve(x)), None)

    for run in past:
        if reason := why_not_comparable(run, current):
            left_out[reason] = left_out.get(reason, 0) + 1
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
    if not (recent or baseline or remarks or notes):
        return None, [], []
    history, findings = compare_runs(recent[0], current) if recent else (History(), [])
    whole = {
        "trend": [
            restated_run(run, trend_estimates(run), current)
            for run in reversed(recent[:TREND_RUNS])
        ],
        "baseline": baseline,
        "previous_doubt": (recent[0].doubt or 0) if recent else 0,
        "notes": [*history.notes, *remarks, *notes],
        "not_compared": remarks,
    }
    return history.model_copy(update=whole), findings, recent
