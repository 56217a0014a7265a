"""What rows with no label or no prediction leave of a gate's result."""

import math
from dataclasses import dataclass

from evalpipe import numbers
from evalpipe.metrics import groups
from evalpipe.results.figures import Unpredicted
from evalpipe.results.judgement import Status
from evalpipe.results.keys import Key
from evalpipe.verdict.gates.figures import Observed, Observer
from evalpipe.verdict.gates.limits import Limits
from evalpipe.verdict.gates.worst_case import WorstCase

_NEGLIGIBLE = 0.01  # of the rows, for a metric whose worst case is not known
_CURE = "Score them, or set `dataset.dropped: ignore` if they are missing at random."


@dataclass(frozen=True)
class Objection:
    """Why a result is inconclusive, and how many dropped rows that hangs on."""

    reason: str
    rows: int


class DroppedRows:
    """A run's dropped rows; none if the config declares them missing at random."""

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
        return self._worst_case(key, figure, limits, by_estimate) if status == "pass" else None

    def in_no_level(self, slice: str | None, min_n: int | None) -> Objection | None:
        """An objection if the slice has a level in which no row has a prediction."""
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
        self, key: Key, figure: Observed, limits: Limits, by_estimate: bool
    ) -> Objection | None:
        """An objection if a pass could be overturned by the rows that have no prediction."""
        observer, metric = self._observer, self._observer.metrics[key.metric]
        other = key._replace(level=figure.reference) if figure.reference else figure.other
        sides = filter(None, [key, other])
        rows = {x: found for x in sides if (found := self._unpredicted.get((x.slice, x.level)))}
        if not rows:
            return None
        # Two models lack the same rows, and two levels lack different ones.
        count = sum({x.level: _count(own) for x, own in rows.items()}.values())
        lead = f"It hangs on {numbers.counted(count, 'row')} dropped for want of a prediction"
        cases = {x: WorstCase(observer.lookup, observer.task, x, own) for x, own in rows.items()}
        own, theirs = (cases[x].shifts(metric) if x in cases else (0, 0) for x in (key, other))
        if own is None or theirs is None:
            if max(case.dropped_share(metric) for case in cases.values()) < _NEGLIGIBLE:
                return None
            many = f"{numbers.percent(_NEGLIGIBLE)} or more of the rows, or of a class"
            return Objection(f"{lead}, which are {many}. {_CURE}", count)
        fall, rise = own[0] - theirs[1], own[1] - theirs[0]
        if figure.reference:
            fall, rise = sorted([0, max(rise, -fall) * figure.slope])
        value = figure.value
        assert value is not None
        low, high = value + fall, value + rise
        if not by_estimate and figure.low is not None and figure.high is not None:
            # The number of rows that lack a prediction has a sampling error too.
            noise = self._z / math.sqrt(count)
            low -= math.hypot(value - figure.low, noise * fall)
            high += math.hypot(figure.high - value, noise * rise)
        if limits.hold(low, high):
            return None
        worst = value + (fall if low < limits.least else rise)
        written = numbers.number(worst, numbers.digits_for(figure.low, figure.high))
        too_near = ", too near the bound to be sure of" if limits.hold(worst, worst) else ""
        return Objection(f"{lead}: at their worst it is {written}{too_near}. {_CURE}", count)


def _count(rows: Unpredicted) -> int:
    return math.ceil(sum(rows.rows) - 1e-9)
