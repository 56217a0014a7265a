"""Counts the latest rows, the reference and the other samples, and runs the checks on them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from evalpipe.checks.check import Check, Checked, Result, Unmet
from evalpipe.checks.drift import shifted
from evalpipe.checks.drift.broken import BrokenFeatures, broken_features, may_be_broken
from evalpipe.checks.drift.counts import FRESH, Counts
from evalpipe.checks.drift.expected_drop import (
    blanked_if_broken,
    expected_drops,
    expected_metrics,
    with_ends,
)
from evalpipe.checks.drift.reference import FittedReference
from evalpipe.checks.drift.row_sample import sample_rows
from evalpipe.checks.monitoring_codes import (
    BROKEN_FEATURE,
    EXPECTED_DROP,
    FEATURE_DRIFT,
    SCORE_DRIFT,
)
from evalpipe.config.dataset import Window
from evalpipe.data.prepare.selection import condition_columns
from evalpipe.data.windows import window_span
from evalpipe.intervals.proportion import wilson
from evalpipe.measure.decisions.rules import decisions_for
from evalpipe.metrics import Catalogue
from evalpipe.results.figures import Threshold
from evalpipe.results.monitoring import BrokenFeature, Fresh, FreshShare
from evalpipe.results.privacy import is_withheld
from evalpipe.results.statistics import Records

_NO_REFERENCE = Unmet("reference", "The config names no `samples`.")


class Monitoring:
    """The totals of the monitored rows, at the `fitted` cutoffs and the config's fixed ones."""

    def __init__(self, basis: FittedReference, fitted: Sequence[Threshold]) -> None:
        self.config, self.rows = config, rows = basis.config, basis.rows
        self.source, self.columns, self._table = basis.source, basis.columns, basis.table
        latest = self.source(rows.latest)
        reference = self.source(rows.reference) if rows.reference else None
        self.z = latest.design.z
        decisions = decisions_for(config, rows.latest, fitted)
        task = rows.latest.dataset.task
        flagging = [] if task.lone_figure_fault(Catalogue()["selection_rate"]) else decisions
        window, as_of = config.dataset.window, rows.latest.dataset.as_of
        fresh_after = None
        if window and window.last and as_of:
            fresh_after = window_span(
                Window(last=window.last), as_of, config.dataset.timezone
            ).start
        expectations = basis.expectations(decisions)
        self.latest = Counts(
            latest, self.columns, flagging, expectations, fresh_after, basis.workers.here
        )
        self.reference = Counts(reference, self.columns, flagging) if reference else None

    def broken(self, reference: Counts) -> list[BrokenFeature]:
        """The features with a fault. A column that selects the rows may well be constant."""
        wheres = (
            self.config.dataset.for_sample(each).where for each in self.config.samples.values()
        )
        chosen_by = {self.config.for_each}.union(
            *map(condition_columns, [self.config.dataset.where, *wheres])
        )
        features = (x for x in self.columns if x.kind == "feature" and x.name not in chosen_by)
        suspects = [
            x for x in features if x.is_required and may_be_broken(x, reference, self.latest)
        ]
        if not suspects:
            return []
        source = self.source(self.rows.latest)
        periods, tables = source.design.scope("period"), (self._table, sample_rows(source))
        faults = BrokenFeatures(reference, self.latest, tables, periods.column if periods else None)
        return list(filter(None, map(faults.of, suspects)))

    def fresh(self) -> Fresh:
        """The size and span of the latest rows, and their shares that gates can judge."""
        latest, periods = self.latest, self.rows.latest.dataset.periods
        times = [x.isoformat(timespec="seconds").removesuffix("T00:00:00") for x in latest.times]
        return Fresh(
            rows=latest.rows[FRESH],
            first_time=min(times, default=None),
            last_time=max(times, default=None),
            reference=self.rows.reference_name,
            reference_rows=self.reference.rows[FRESH] if self.reference else 0,
            volume=dict(zip(latest.periods, latest.rows[1:].tolist(), strict=False)),
            unit=periods.name if periods else None,
            shares=list(self._shares()),
        )

    def _shares(self) -> Iterator[FreshShare]:
        latest, reference = self.latest, self.reference
        for column in {(each.kind, each.name): each for each in self.columns}.values():
            was = reference.missing(column) if reference else (0, 0)
            keys = {"metric": "missing_rate", "column": column.name, "kind": column.kind}
            yield FreshShare(**keys, **self._share(*latest.missing(column), *was))
        for decision, sums in latest.selections.items():
            was = reference.selections[decision][FRESH] if reference else (0, 0)
            yield FreshShare(
                metric="selection_rate",
                column=decision.record.model,
                kind="scores",
                threshold=decision.record.name,
                **self._share(*sums[FRESH], *was),
            )

    def _share(
        self, part: float, whole: float, reference_part: float, reference_whole: float
    ) -> dict[str, object]:
        """A share of the fresh rows' weight with its Wilson interval, and the reference's."""
        was = reference_part / reference_whole if reference_whole else None
        if not whole:
            return {"value": None, "low": None, "high": None, "n": 0, "reference": was}
        counted = whole / self.latest.weight[FRESH]
        low, high = wilson(part / whole, self.latest.effective_size[FRESH] * counted, self.z)
        n = round(self.latest.rows[FRESH] * counted)
        return {"value": part / whole, "low": low, "high": high, "n": n, "reference": was}


def _run(monitoring: Monitoring) -> Iterator[Result]:
    if monitoring.reference is None:
        yield Records(samples=monitoring.rows.summaries)
        yield _NO_REFERENCE
        return
    reference, latest = monitoring.reference, monitoring.latest
    rows, z, seed = monitoring.rows, monitoring.z, monitoring.config.seed
    by_period = [
        each
        for span in range(1, 1 + len(latest.periods))
        for each in shifted.column_drift(reference, latest, z, span)
    ]
    fresh = [
        shifted.with_end(each, by_period, reference, latest, z)
        for each in shifted.column_drift(reference, latest, z)
    ]
    drift = [*fresh, *shifted.not_compared(monitoring.columns), *by_period]
    for name, sample in list(rows.samples.items())[1:]:
        counts = Counts(monitoring.source(sample), monitoring.columns)
        drift += shifted.column_drift(reference, counts, z, sample=name)
    sizes = zip(latest.periods, latest.rows[1:].tolist(), strict=False)
    withheld = {period for period, size in sizes if is_withheld(size, rows.latest.dataset.size)}
    drift = [each for each in drift if each.period not in withheld]
    broken = monitoring.broken(reference)
    distributions = list(shifted.distributions(reference, latest, fresh))
    # These come last, since they wait for the fits.
    expected = [x for each in latest.expected for x in expected_metrics(each, latest, z, seed)]
    shown = (each for each in expected if each.period not in withheld)
    expected = list(with_ends([blanked_if_broken(each, broken) for each in shown]))
    yield Records(
        samples=rows.summaries,
        drift=drift,
        distributions=distributions,
        expected=expected,
        broken_features=broken,
    )
    called = f"“{rows.reference_name}”" if rows.reference_name else "the labelled rows"
    yield from broken_features(broken, any(each.kind == "feature" for each in monitoring.columns))
    periods = rows.latest.dataset.periods
    yield from expected_drops(expected, broken, called, periods.name if periods else "period")
    yield from shifted.score_drift(fresh, called)
    yield shifted.feature_drift(fresh, called)


CHECK = Check(
    "watching",
    _run,
    codes=[SCORE_DRIFT, FEATURE_DRIFT, EXPECTED_DROP, BROKEN_FEATURE],
    records=["samples", "drift", "distributions", "expected", "broken_features"],
)


class Monitored(NamedTuple):
    """What monitoring adds to the results document."""

    checked: Checked
    fresh: Fresh | None = None


UNMONITORED = Monitored(CHECK.skip(_NO_REFERENCE))


def monitor(reference: FittedReference, fitted: Sequence[Threshold]) -> Monitored:
    """Describe the latest rows and, if there is a reference, check them against it."""
    monitoring = Monitoring(reference, fitted)
    return Monitored(CHECK(monitoring), monitoring.fresh())
