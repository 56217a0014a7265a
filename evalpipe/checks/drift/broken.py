"""The check for a feature that has turned null or constant, or piles up on one value."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl

from evalpipe import numbers
from evalpipe.checks.check import Result
from evalpipe.checks.drift.bins import NumberBins, as_numbers
from evalpipe.checks.drift.columns import Column
from evalpipe.checks.drift.counts import FRESH, Counts
from evalpipe.checks.monitoring_codes import BROKEN_FEATURE
from evalpipe.compare import false_alarms
from evalpipe.compare.multiplicity import bonferroni_z
from evalpipe.compare.raised_share import NOTABLE_RISE, raised_stretch
from evalpipe.data.parsing.spelling import meaning
from evalpipe.data.tables import TIME, pool_weights
from evalpipe.intervals.proportion import Share
from evalpipe.metrics.arrays import Floats, Integers, total_by
from evalpipe.results.judgement import Finding
from evalpipe.results.monitoring import BrokenFeature

_VALUES_TRIED, _NAMED, _LONGEST_VALUE = 3, 3, 60
_COMMON_VALUES = 30  # the values that are tried were picked from about this many
# Among a few codes or categories, one may well gain a tenth. It must be new, or take every row.
_FEW_VALUES, _NEW, _PLACEHOLDER, _CONSTANT = 10, 0.01, 0.3, 0.99


def may_be_broken(column: Column, reference: Counts, latest: Counts) -> bool:
    """A cheap screen: in some span, a bin grew by half the notable rise or took every row."""
    was, spans = reference.shares(column), np.flatnonzero(latest.weight).tolist()
    now = np.array([latest.shares(column, span) for span in spans]).reshape(-1, len(was))
    return bool(((now - was >= NOTABLE_RISE / 2) | ((now > 1 - 1e-9) & (was < now))).any())


class BrokenFeatures:
    """Compares each value's share by period, in samples of the latest rows and of the reference."""

    def __init__(
        self, reference: Counts, latest: Counts, tables: Sequence[pl.DataFrame], period: str | None
    ) -> None:
        self._periods, self._tables, now = latest.periods, tables, tables[1]
        self._period = (
            now[period].to_numpy().astype(np.intp) if period else np.zeros(now.height, dtype=int)
        )
        self._was_weight, self._weight = (pool_weights(x).to_numpy() for x in tables)
        self._by_period = self._total(slice(None))
        spans = slice(1, None) if period else slice(1)
        self._rows = latest.effective_size[spans] * now.height / latest.rows[spans].sum()
        self._was_rows = reference.effective_size[FRESH] * tables[0].height / reference.rows[FRESH]
        # The stretches overlap, so they count as one test for each period.
        tests = len(latest.bins) * _COMMON_VALUES * len(self._rows)
        self._critical = bonferroni_z(false_alarms.BROKEN_FEATURE, tests) ** 2

    def _total(self, rows: Integers | slice) -> Floats:
        return total_by(self._period[rows], self._weight[rows], max(len(self._periods), 1))

    def of(self, column: Column) -> BrokenFeature | None:
        """The column's fault. One that stands comes before one that has ended."""
        was, now = (_comparable(column, table) for table in self._tables)
        if not was.count() or was.dtype.is_temporal() or self._follows_the_date(was, now):
            return None
        values = [] if column.why_not_compared else self._commonest(was, now)
        has_codes = not (was.dtype.is_numeric() and was.n_unique() > _FEW_VALUES)
        faults = filter(
            None, (self._fault(column, was, now, x, has_codes) for x in [None, *values])
        )
        return max(faults, key=lambda x: (not x.ended, x.share - x.reference), default=None)

    def _follows_the_date(self, was: pl.Series, now: pl.Series) -> bool:
        """Whether it has one value a day, and several in all, as a weekday or a price index has."""
        table = self._tables[0]
        if TIME not in table or was.n_unique() == 1 or now.null_count():
            return False
        days = table[TIME].dt.date().alias("day")
        return (
            2 * days.n_unique() < len(was)
            and pl.DataFrame([days, was]).n_unique() == days.n_unique()
        )

    def _commonest(self, was: pl.Series, now: pl.Series) -> list[Any]:
        """The values with the most weight beyond the reference's share, in all or in one period."""
        weight = pl.col("weight").sum()
        usual = pl.DataFrame({"value": was, "weight": self._was_weight}).group_by("value")
        rows = {"value": now, "weight": self._weight, "whole": self._by_period[self._period]}
        excess = pl.col("weight") - pl.col("whole") * pl.col("usual").fill_null(0)
        ranked = (
            pl.DataFrame(rows | {"period": self._period})
            .filter(pl.col("value").is_not_null() & pl.col("value").is_duplicated())
            .group_by("period", "value")
            .agg(weight, pl.col("whole").first())
            .join(usual.agg(usual=weight / self._was_weight.sum()), on="value", how="left")
            .group_by("value")
            .agg(excess=pl.max_horizontal(excess.sum(), excess.max()))
            .sort("excess", "value", descending=True)
        )
        return ranked["value"].head(_VALUES_TRIED).to_list()

    def _fault(
        self, column: Column, was: pl.Series, now: pl.Series, value: Any, has_codes: bool
    ) -> BrokenFeature | None:
        had, has = (each.eq_missing(value).to_numpy() for each in (was, now))
        usual = float(np.average(had, weights=self._was_weight))
        least = usual + NOTABLE_RISE
        if value is not None and has_codes:
            least = _PLACEHOLDER if usual < _NEW else max(least, _CONSTANT)
        shares = self._total(np.flatnonzero(has)) / np.maximum(self._by_period, 1e-300)
        reference = Share(usual, self._was_rows)
        if not (found := raised_stretch(shares, self._rows, reference, least, self._critical)):
            return None
        # The test pools the periods by their effective sizes. What is shown pools them by weight.
        stretch = slice(found.start, found.stop)
        share = round(float(np.average(shares[stretch], weights=self._by_period[stretch])), 9)
        kind = "constant" if share >= _CONSTANT else "piled up"
        shown = numbers.cutoff(float(f"{value:.6g}")) if isinstance(value, float) else value
        return BrokenFeature(
            column=column.name,
            fault="missing" if value is None else kind,
            value=shown[:_LONGEST_VALUE] if shown and column.may_quote else None,
            share=share,
            reference=usual,
            since=self._periods[found.start] if self._periods else None,
            was_sound=bool(self._rows[: found.start].any()),
            ended=self._periods[found.stop] if found.has_ended else None,
        )


def _comparable(column: Column, table: pl.DataFrame) -> pl.Series:
    """Its values, whatever the precision of a number or the spelling of a category."""
    values = column.read(table).alias("value")
    if isinstance(column.bins, NumberBins):
        return as_numbers(values).cast(pl.Float32) + 0.0  # which makes −0 into 0
    if column.why_not_compared:
        return values
    texts = values.cast(pl.String)
    distinct = texts.drop_nulls().unique().to_list()
    return texts.replace(distinct, list(map(meaning, distinct))) if distinct else texts


def is_any_broken(period: str | None, broken: Sequence[BrokenFeature]) -> bool:
    """Whether a feature was broken in a period or, with None, still is in the latest rows."""
    if period is None:
        return any(not each.ended for each in broken)
    return any(str(x.since) <= period and not (x.ended and x.ended <= period) for x in broken)


def broken_features(broken: Sequence[BrokenFeature], has_features: bool) -> Iterator[Result]:
    """`broken-feature`, for the run as a whole."""
    if broken:
        yield finding_of(broken)
    elif has_features:
        yield BROKEN_FEATURE.clear()
    else:
        yield BROKEN_FEATURE.skipped("No feature is watched: list some in `dataset.features`.")


def finding_of(broken: Sequence[BrokenFeature]) -> Finding:
    """A warning about the faults that stand or, if all have ended, a note."""
    standing = [each for each in broken if not each.ended]
    shown = standing or broken
    said = list(map(_in_words, shown[:_NAMED]))
    if shown[_NAMED:]:
        said.append(f"The same goes for {numbers.listed([x.column for x in shown[_NAMED:]])}.")
    return BROKEN_FEATURE.raised(
        severity="warning" if standing else "info",
        message=" ".join(said),
        advice="Check the feed that supplies it. Do not trust the answers for those rows.",
    )


def _in_words(fault: BrokenFeature) -> str:
    state = "missing" if fault.fault == "missing" else "at one value"
    if fault.value:
        state = f"“{fault.value}”"
    share, was = (numbers.percent(each, 0) for each in (fault.share, fault.reference))
    what = f"{state} in {share} of the rows, against {was} in the reference"
    if fault.ended:
        return f"From {fault.since}, {fault.column} was {what}. That ended on {fault.ended}."
    if not fault.since:
        return f"The feed of {fault.column} seems broken: it is {what}."
    since = fault.since if fault.was_sound else f"{fault.since} or earlier"
    return f"The feed of {fault.column} seems broken since {since}: it is {what}."
