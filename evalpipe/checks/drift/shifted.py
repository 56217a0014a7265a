"""The checks for scores and features that are distributed differently than in the reference."""

from collections.abc import Iterator, Sequence

import numpy as np

from evalpipe.checks.check import Result
from evalpipe.checks.drift.bins import NEW
from evalpipe.checks.drift.columns import Column
from evalpipe.checks.drift.counts import FRESH, Counts
from evalpipe.checks.monitoring_codes import FEATURE_DRIFT, SCORE_DRIFT
from evalpipe.compare import false_alarms
from evalpipe.compare.psi import LARGE_PSI, NOTABLE_PSI, drift_tests
from evalpipe.data.prepare.classes.strays import SHARED_BY
from evalpipe.metrics.arrays import Floats
from evalpipe.numbers import listed
from evalpipe.results.monitoring import ColumnDrift, Distribution

_NAMED, _LONGEST_NAME = 4, 60
_COLUMNS_DRAWN, _BINS_DRAWN = 6, 14


def column_drift(
    reference: Counts, other: Counts, z: float, span: int = FRESH, sample: str | None = None
) -> list[ColumnDrift]:
    """One span of rows against the reference, worst first. A model has the worst of its views."""
    if not other.rows[span]:
        return []
    columns = [each for each in reference.bins if not each.why_not_compared]
    indices = [other.psi(reference, each, span) for each in columns]
    tests = drift_tests(indices, false_alarms.DRIFT_FROM_REFERENCE)
    records: dict[tuple[str, str], ColumnDrift] = {}
    for column, test in zip(columns, tests, strict=True):
        low, high = test.psi.ends(z)
        is_named = span == FRESH and column.may_quote
        new = other.bins[column].new_levels.most_common(_NAMED) if is_named else []
        record = ColumnDrift(
            sample=sample,
            period=None if span == FRESH else other.periods[span - 1],
            column=column.name,
            kind=column.kind,
            psi=test.psi.value,
            low=low,
            high=high,
            p_adjusted=test.p_adjusted,
            drifted=test.drifted,
            new_share=other.shares(column, span)[NEW],
            new_levels=[level[:_LONGEST_NAME] for level, rows in new if rows >= SHARED_BY],
        )
        key = column.kind, column.name
        records[key] = min(record, records.get(key, record), key=_worst_first)
    return sorted(records.values(), key=_worst_first)


def with_end(
    fresh: ColumnDrift,
    by_period: Sequence[ColumnDrift],
    reference: Counts,
    latest: Counts,
    z: float,
) -> ColumnDrift:
    """The record with the period at which its drift ended, if it has.

    The periods after the last that drifted must, together, be stable and significantly below it.
    """
    key = fresh.kind, fresh.column
    drifted = [x for x in by_period if x.drifted and (x.kind, x.column) == key]
    if not (fresh.drifted and drifted):
        return fresh
    back = latest.periods.index(str(drifted[-1].period)) + 1
    later, peak = slice(back + 1, None), max(each.low or 0 for each in drifted)
    if not latest.weight[later].any():
        return fresh
    views = (latest.psi(reference, x, later) for x in latest.bins if (x.kind, x.name) == key)
    if all(each.value < NOTABLE_PSI and each.ends(z)[1] < peak for each in views):
        return fresh.model_copy(update={"ended": latest.periods[back]})
    return fresh


def _worst_first(record: ColumnDrift) -> tuple[bool, float]:
    return not record.drifted, -(record.psi or 0)


def not_compared(columns: Sequence[Column]) -> list[ColumnDrift]:
    """A record with the reason, for each column that has no figure."""
    return [
        ColumnDrift(
            sample=None,
            period=None,
            column=each.name,
            psi=None,
            drifted=False,
            reason=why,
            required=each.is_required,
        )
        for each in columns
        if (why := each.why_not_compared)
    ]


def distributions(
    reference: Counts, latest: Counts, drift: Sequence[ColumnDrift]
) -> Iterator[Distribution]:
    """The bins that moved most, of the columns that drifted most and may be quoted."""

    def change(column: Column) -> Floats:
        return np.abs(latest.shares(column) - reference.shares(column))

    quotable = {(each.kind, each.name) for each in latest.bins if each.may_quote}
    drawn = [each for each in drift if each.drifted and (each.kind, each.column) in quotable]
    for record in drawn[:_COLUMNS_DRAWN]:
        views = [x for x in latest.bins if (x.kind, x.name) == (record.kind, record.column)]
        column = max(views, key=lambda each: change(each).sum())
        was, now, names = reference.shares(column), latest.shares(column), column.bins.names
        kept = np.sort(np.argsort(-change(column), kind="stable")[:_BINS_DRAWN])
        kept = kept[(was + now)[kept] > 0]
        yield Distribution(
            column=column.name,
            kind=column.kind,
            bins=[names[at] for at in kept],
            reference=was[kept],
            fresh=now[kept],
        )


def score_drift(drift: Sequence[ColumnDrift], reference: str) -> Iterator[Result]:
    """`score-drift` for each model, from the records of the fresh rows."""
    outputs = [each for each in drift if each.kind == "scores"]
    for each in outputs:
        if not each.drifted:
            yield SCORE_DRIFT.clear(each.column)
            continue
        yield SCORE_DRIFT.raised(
            each.column,
            severity="info" if each.ended else "warning",
            message=f"On the latest rows, the output of {each.column} is distributed differently "
            f"than on {reference}: PSI {each.psi:.2f}, where {NOTABLE_PSI} is notable and "
            f"{LARGE_PSI} large.{_ending([each])}",
            advice="Check that scoring still works, and that the cutoff flags the share that you "
            "planned for.",
        )
    if not outputs:
        yield SCORE_DRIFT.skipped("No model's output could be compared with the reference.")


def _ending(drifted: Sequence[ColumnDrift]) -> str:
    ended = max(each.ended or "" for each in drifted)
    return f" That ended on {ended}." if ended else ""


def feature_drift(drift: Sequence[ColumnDrift], reference: str) -> Result:
    """`feature-drift`, from the records of the fresh rows. It is a note once it has ended."""
    features = [each for each in drift if each.kind == "feature"]
    if not features:
        return FEATURE_DRIFT.skipped(
            "No feature could be compared: list numbers or categories in `dataset.features`."
        )
    if not (drifted := [each for each in features if each.drifted]):
        return FEATURE_DRIFT.clear()
    drifted = [each for each in drifted if not each.ended] or drifted
    named = listed([f"{each.column} (PSI {each.psi:.2f})" for each in drifted], _NAMED + 1)
    verb = "have" if drifted[1:] else "has"
    message = f"On the latest rows, {named} {verb} drifted from {reference}."
    return FEATURE_DRIFT.raised(
        severity="info" if drifted[0].ended else "warning",
        message=message + _ending(drifted),
        advice="Find out whether the population has changed, or the feed that supplies these "
        "columns.",
    )
