"""What rows with no label or no prediction leave of a gate's result."""

import math
from dataclasses import dataclass

from evalpipe import numbers
from evalpipe.metrics import Metric, groups
from evalpipe.results.figures import Unpredicted
from evalpipe.results.judgement import Status
from evalpipe.results.keys import Key
from evalpipe.verdict.figures import Observed, Observer
from evalpipe.verdict.limits import Limits
from evalpipe.verdict.worst_case import WorstCase

_NEGLIGIBLE = 0.01  # of the rows, for a metric that one row could move without limit
_CURE = "Score them, or set `dataset.dropped: ignore` if they are missing at random."


@dataclass(frozen=True)
class Objection:
    reason: str
    rows: int


class DroppedRows:
    def __init__(self, observer: Observer, z: float) -> None:
        self._observer, self._z, document = observer, z, observer.document
        heeded = not document.config["dataset"].get("dropped")
        self._unpredicted = {(x.slice, x.level): x for x in document.unpredicted if heeded}
        self._labelling = {(*x.who, x.threshold, x.class_): x for x in document.labelling if heeded}
        self._selective = heeded and any(f.code == "selective-labels" for f in document.findings)

    def objection(
        self, key: Key, figure: Observed, status: Status, limits: Limits, by_estimate: bool
    ) -> Objection | None:
        """Why the result cannot stand, if it cannot."""
        keys = [key, *filter(None, [figure.other])]
        if figure.value is not None and self._selective and not all(map(self._is_spared, keys)):
            return Objection(
                "The labelled rows are not typical of all rows, which can bias this figure either "
                "way. See the finding `selective-labels`.",
                self._observer.document.dataset.dropped,
            )
        levels = [key.level, *filter(None, [figure.reference])]
        rows = [
            self._unpredicted[key.slice, x] for x in levels if (key.slice, x) in self._unpredicted
        ]
        if status != "pass" or not rows:
            return None
        return self._worst_case(key, figure, rows, limits, by_estimate)

    def in_no_level(self, slice: str | None, min_n: int | None) -> Objection | None:
        rows = self._unpredicted.get((slice, None)) if slice else None
        if rows is None or (count := _count(rows)) < (min_n or 0):
            return None
        lack = f"{numbers.counted(count, 'row')} with no prediction"
        return Objection(f"There is a level that holds only {lack}. {_CURE}", count)

    def _is_spared(self, key: Key) -> bool:
        """Whether it rests on the rows given one answer, and those are fairly labelled."""
        metric, task = self._observer.metrics[key.metric], self._observer.task
        if not metric.formula or not metric.needs_threshold:
            return False
        own = key.class_ or task.positive
        if metric.formula.counts <= set(groups.FLAGGED):
            answers = [name for name in task.classes if name == own]
        elif metric.formula.counts.isdisjoint(groups.FLAGGED):
            answers = [name for name in task.classes if name != own]
        else:
            return False
        found = [self._labelling.get((*key[:2], key.threshold or "", name)) for name in answers]
        may_be_a_sample = metric.proportion and len(found) == 1
        return bool(own) and all(
            each and (not each.unlabelled or (may_be_a_sample and each.even)) for each in found
        )

    def _worst_case(
        self, key: Key, figure: Observed, rows: list[Unpredicted], limits: Limits, by_estimate: bool
    ) -> Objection | None:
        metric, count = self._observer.metrics[key.metric], sum(map(_count, rows))
        lead = f"It hangs on {numbers.counted(count, 'row')} dropped for want of a prediction"
        shifts = self._shifts(metric, key, figure, rows)
        if shifts is None:
            share = max(sum(x.weight) / (sum(x.weight) + sum(x.known)) for x in rows)
            reason = f"{lead} ({numbers.percent(share, 1)}), which could move it without limit."
            return Objection(f"{reason} {_CURE}", count) if share >= _NEGLIGIBLE else None
        value, (fall, rise) = figure.value, shifts
        assert value is not None
        low, high = value + fall, value + rise
        if not by_estimate and figure.low is not None and figure.high is not None:
            # How many rows lack a prediction is a matter of chance too.
            noise = self._z / math.sqrt(count)
            low -= math.hypot(value - figure.low, noise * fall)
            high += math.hypot(figure.high - value, noise * rise)
        if limits.hold(low, high):
            return None
        worst = value + (fall if low < limits.least else rise)
        written = numbers.number(worst, numbers.digits_for(figure.low, figure.high))
        too_near = ", too near the bound to be sure of" * limits.hold(worst, worst)
        return Objection(f"{lead}: at their worst it is {written}{too_near}. {_CURE}", count)

    def _shifts(
        self, metric: Metric, key: Key, figure: Observed, rows: list[Unpredicted]
    ) -> tuple[float, float] | None:
        lookup, task = self._observer.lookup, self._observer.task
        other = key._replace(level=figure.reference) if figure.reference else figure.other
        by_level = {each.level: each for each in rows}
        own, theirs = (
            WorstCase(lookup, task, each, by_level[each.level]).shifts(metric)
            if each and each.level in by_level
            else (0.0, 0.0)
            for each in (key, other)
        )
        if not (own and theirs):
            return None
        fall, rise = own[0] - theirs[1], own[1] - theirs[0]
        if not figure.reference:
            return fall, rise
        apart = max(rise, -fall) * figure.slope
        return min(apart, 0), max(apart, 0)


def _count(rows: Unpredicted) -> int:
    return math.ceil(sum(rows.rows) - 1e-9)
