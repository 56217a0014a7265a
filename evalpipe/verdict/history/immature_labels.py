"""The check for newest periods that lack positives only because those are confirmed late."""

import math
from collections.abc import Iterator, Sequence
from datetime import date
from typing import NamedTuple

import numpy as np

from evalpipe import numbers
from evalpipe.checks.check import Check, Result, Unmet
from evalpipe.checks.monitoring_codes import IMMATURE_LABELS
from evalpipe.compare.label_delay import label_delay
from evalpipe.metrics.groups import SIGNS_OF_LATE_LABELS
from evalpipe.results.document import Document
from evalpipe.results.lookup import look_in
from evalpipe.results.monitoring import ImmatureLabels
from evalpipe.results.statistics import Records

_FEWEST_PERIODS = 6
_STEADY_Z = 1.64


class _Period(NamedTuple):
    date: str
    rows: float
    prevalence: float
    flagged: float
    recall: float


def _periods(document: Document) -> Iterator[_Period]:
    lookup = look_in(document, document.periods)
    for within in sorted({(str(x.slice), str(x.level)) for x in document.dated_periods}):
        share, flagged, recall = (lookup.get(id, within=within) for id in SIGNS_OF_LATE_LABELS)
        if not (share and flagged and share.n):
            continue
        if share.value is not None and flagged.value is not None:
            found = (recall and recall.value) or 0
            yield _Period(within[1], share.n, share.value, flagged.value, found)


def _is_scored_alike(periods: Sequence[_Period], prevalence: float) -> bool:
    """Whether the share flagged has stayed, where truly fewer positives would have lowered it.

    The share is p·recall + (1 − p)·FPR, so a true fall in p takes it down by Youden's J times that.
    """
    rows, shares, flagged, recalls = np.array([each[1:] for each in periods]).T
    old, lacking = slice(max(len(rows) // 3, 2)), (prevalence - shares).clip(0)
    usual = np.average(flagged[old], weights=rows[old])
    recall = (recalls * shares) @ rows / (shares @ rows)
    youden = (recall - usual) / (1 - np.average(shares[old], weights=rows[old]))
    lacking -= np.average(lacking, weights=rows)
    information = rows @ lacking**2
    slope = -(rows * lacking) @ flagged / information
    error = math.sqrt(usual * (1 - usual) / information)
    return bool(abs(slope) < youden / 2 and slope + _STEADY_Z * error < youden)


def _run(document: Document) -> Iterator[Result]:
    periods = list(_periods(document))
    if len(periods) < _FEWEST_PERIODS:
        reason = f"It takes two classes, a cutoff, and {_FEWEST_PERIODS} periods of `dataset.time`."
        yield Unmet("periods", reason)
        return
    starts = np.array([date.fromisoformat(each.date[:10]).toordinal() for each in periods])
    end = date.fromisoformat(str(document.dataset.last_time)[:10]).toordinal() + 1
    ends = np.minimum(starts + np.diff(starts).min(), end)
    ages = np.maximum(end - (starts + ends) / 2, 0.5)
    rows, shares = np.array([each[1:3] for each in periods]).T
    delay = label_delay(ages, shares, rows)
    if not (delay and _is_scored_alike(periods, delay.prevalence)):
        yield IMMATURE_LABELS.clear()
        return
    days = math.ceil(delay.days)
    since = periods[int((ages < days).argmax())].date
    lag = (document.config["dataset"].get("window") or {}).get("lag")
    cure = f"Set `lag: {days}d` in `dataset.window`"
    if lag:
        cure = f"Add {days} days to the `lag` of {lag}"
    yield Records(immature_labels=[ImmatureLabels(since=since, lag_days=days)])
    yield IMMATURE_LABELS.raised(
        severity="warning",
        message=f"The labels since {since} seem not to be final: the model flags as many rows as "
        f"before, but positives fall from {numbers.percent(delay.prevalence, 1)} to "
        f"{numbers.percent(shares[-1], 1)} of the rows. {cure}.",
        advice=f"Positives that are not yet confirmed count as false alarms. {cure}, so that 95% "
        "of them are in. If labels do not arrive late, check their feed.",
    )


CHECK = Check("label delay", _run, codes=[IMMATURE_LABELS], records=["immature_labels"])
