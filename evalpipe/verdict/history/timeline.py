"""The order of runs. It follows the data's dates, so that a retry or a backfill finds its place."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from itertools import pairwise
from typing import Any, NamedTuple

from evalpipe.results.document import Document, data_date


class Stamp(NamedTuple):
    """What gives a run its place among the others."""

    id: str  # these sort by the clock
    date: str | None  # the data's
    setup: tuple[str, ...]  # the config and the models

    @staticmethod
    def of(run: dict[str, Any]) -> "Stamp":
        """From results as they are stored, in any release."""
        own, models = run["run"], (each["description"] for each in run["candidates"])
        date = data_date(own.get("as_of"), own.get("latest_row"), run["dataset"].get("last_time"))
        return Stamp(own["id"], date, (own["config_hash"], *models))


def stamp(document: Document) -> Stamp:
    """The stamp of a loaded run."""
    return Stamp.of(document.model_dump(include={"run", "dataset", "candidates"}))


def latest_first(stamps: Iterable[Stamp]) -> list[Stamp]:
    """Dated runs are in order among themselves. One with only a clock time keeps its turn."""
    by_clock = sorted(stamps, key=lambda each: each.id, reverse=True)
    dated = iter(sorted((x for x in by_clock if x.date), key=lambda x: str(x.date), reverse=True))
    return [next(dated) if each.date else each for each in by_clock]


def without_retried(ordered: Iterable[Stamp]) -> list[Stamp]:
    """Of runs with one date, config and models, only the last counts."""
    kept: dict[object, Stamp] = {}
    for each in ordered:
        kept.setdefault((each.date, each.setup) if each.date else each.id, each)
    return list(kept.values())


def earlier_than(current: Stamp, stamps: Iterable[Stamp]) -> list[Stamp]:
    """Latest first, without the run that this one retries and those that it comes before."""
    others = [each for each in stamps if each.id != current.id]
    if current.date:
        others = [each for each in others if (each.date or "") <= current.date]
    ordered = latest_first(others)
    return without_retried([current, *ordered])[1:]


def next_run_due(document: Document) -> str | None:
    """One and a half median steps after this run. Runs minutes apart are not a schedule."""
    past = document.history.trend[-7:] if document.history else []
    dates = [*(run.date or run.time for run in past), document.date]
    moments = [datetime.fromisoformat(date).replace(tzinfo=None) for date in dates]
    steps = sorted(later - earlier for earlier, later in pairwise(moments))
    if len(steps) < 2 or (usual := steps[len(steps) // 2]) < timedelta(minutes=30):
        return None
    return (datetime.fromisoformat(document.run.time) + usual * 1.5).isoformat(timespec="seconds")
