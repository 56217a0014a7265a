"""Conclusions on what has changed: the range over periods, drift's onset, and the track record."""

from collections.abc import Iterator
from itertools import takewhile
from statistics import fmean

from evalpipe.results.conclusions import DriftOnset, PeriodRange, TrackRecord
from evalpipe.results.document import Document
from evalpipe.results.lookup import grouped, look_in

_MOSTLY_LABELLED = 0.9


def period_ranges(document: Document) -> Iterator[PeriodRange]:
    """Finds each metric's extreme periods by their bounds, since a few rows can give any value."""
    lookup = look_in(document)
    dated = (
        each
        for each in document.dated_periods
        if None not in (each.value, each.low, each.high) and lookup.is_main(each, each.threshold)
    )
    for (who, metric), own in grouped(dated, lambda each: (each.who, each.metric)).items():
        lowest, highest = min(own, key=lambda x: x.high or 0), max(own, key=lambda x: x.low or 0)
        if (lowest.high or 0) < (highest.low or 0):
            yield PeriodRange(
                **who._asdict(), metric=metric, lowest=str(lowest.level), highest=str(highest.level)
            )


def drift_onsets(document: Document) -> Iterator[DriftOnset]:
    """Finds the unbroken run of drifted periods that each column ends with, if it has one."""
    by_period = sorted((x for x in document.drift if x.period), key=lambda x: str(x.period))
    for (kind, column), own in grouped(by_period, lambda each: (each.kind, each.column)).items():
        if unbroken := list(takewhile(lambda each: each.drifted, reversed(own))):
            since, was_stable = str(unbroken[-1].period), len(unbroken) < len(own)
            yield DriftOnset(kind=kind, column=column, since=since, was_stable=was_stable)


def track_records(document: Document) -> Iterator[TrackRecord]:
    """Compares expected with measured figures, by period or else for the batch as a whole.

    It needs a reference sample, or else the periods would be those that the expectation was fitted
    on. A period under 90% labelled is left out, since its labelled rows are another population.
    """
    if not ((fresh := document.fresh) and fresh.reference):
        return
    overall, periods = look_in(document), look_in(document, document.periods)
    defined = (each for each in document.expected if each.value is not None)
    for (model, metric), own in grouped(defined, lambda each: (each.model, each.metric)).items():
        who, unit = overall.candidate_of(model), str(fresh.unit)
        pairs = [
            (each, found.value)
            for each in own
            if each.period and (found := periods.get(metric, who, within=(unit, each.period)))
            if found.value is not None
            if (found.n or 0) >= _MOSTLY_LABELLED * fresh.volume.get(each.period, 0)
        ]
        whole = overall.value(metric, who)
        if not pairs and whole is not None and fresh.rows == document.majority.evaluated:
            pairs, unit = [(each, whole) for each in own if not each.period], "batch"
        if pairs:
            yield TrackRecord(
                model=model,
                metric=metric,
                unit=unit,
                compared=len(pairs),
                covered=sum((x.low or 0) <= measured <= (x.high or 0) for x, measured in pairs),
                mean_absolute_error=fmean(abs((x.value or 0) - measured) for x, measured in pairs),
            )
