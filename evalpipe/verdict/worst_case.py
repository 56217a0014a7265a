"""How far rows that have no prediction could move a figure, were they all wrong or all right."""

from collections.abc import Callable
from itertools import product

import numpy as np

from evalpipe.metrics import Metric
from evalpipe.metrics.arrays import Floats, divide
from evalpipe.metrics.engine import Form, one_vs_rest
from evalpipe.metrics.formula import COUNTS
from evalpipe.metrics.metric import Counts
from evalpipe.results.figures import Unpredicted
from evalpipe.results.keys import Key
from evalpipe.results.lookup import Lookup
from evalpipe.tasks import Task

_PORTIONS = 64  # in which wrong answers are dealt out among the classes


class WorstCase:
    """For one estimate. Weights are by class, then for labels that no evaluated row has."""

    def __init__(self, lookup: Lookup, task: Task, key: Key, rows: Unpredicted) -> None:
        self._lookup, self._task, self._key = lookup, task, key
        self._known, self._more = np.r_[rows.known, 0], np.array(rows.weight)

    def shifts(self, metric: Metric) -> tuple[float, float] | None:
        """The most that it could fall (as a negative) and rise; None if there is no limit."""
        value, form = self._value(self._key), self._task.form(metric)
        assert form
        if metric.only_for and metric.proportion:
            return self._of_a_share(metric, value)
        is_recounted = self._task.unanswered and metric.if_unanswered != "wrong"
        if metric.only_for or not self._task.exclusive or (is_recounted and form.unanswered):
            return None
        with np.errstate(all="ignore"):
            if metric.kind in ("count", "confusion"):
                outcomes = self._of_one_class(metric) if form.classes else self._of_all(form, value)
            elif (metric.base or metric).extremes:
                outcomes = np.r_[value, self._of_scores(form, value)]
            else:
                return None
        moved = outcomes[~np.isnan(outcomes)] - outcomes[0]
        if np.isnan(outcomes[0]) or not np.isfinite(moved).all():
            return None
        return float(moved.min()), float(moved.max())

    def _of_a_share(self, metric: Metric, value: float) -> tuple[float, float]:
        known = self._known.sum()
        if metric.of_answered:
            known *= self._value(self._key._replace(metric="answer_rate"))
        unknown = self._more.sum() / (known + self._more.sum())
        return -value * unknown, (1 - value) * unknown

    def _value(self, key: Key) -> float:
        found = self._lookup.estimates.get(key)
        return np.nan if found is None or found.value is None else found.value

    def _against_rest(self, name: str | None) -> tuple[Floats, Floats]:
        """The known and the further weight, of the other classes and then of this one."""
        k = self._task.classes.index(name or self._task.positive or "")
        known, more = (np.array([x.sum() - x[k], x[k]]) for x in (self._known, self._more))
        return known, more

    def _counts(self, name: str | None) -> Floats:
        """In the order of COUNTS."""
        own = name if self._task.class_key(name) and not self._task.takes_cutoffs else None
        counts = np.array([self._value(self._key._replace(metric=c, class_=own)) for c in COUNTS])
        return counts[::-1] if name != own and self._task.class_key(name) else counts

    def _of_one_class(self, metric: Metric) -> Floats:
        """As it is, then with the further rows of each side all right or all wrong."""
        assert metric.formula
        name = self._key.class_
        known, (others, own) = self._against_rest(name)
        counts = [known[1], 0, 0, known[0]] if metric.of_labels_alone else self._counts(name)
        added = [(own * a, others * b, own * (1 - a), others * (1 - b)) for a, b in _CORNERS]
        thresholds = (t for t in self._lookup.thresholds if (*t.who, t.name) == self._place)
        record = next(thresholds, None)
        settings = {x: getattr(record, x) for x in metric.formula.settings}
        cases = np.array([(0, 0, 0, 0), *added]) + counts
        return metric.formula(dict(zip(COUNTS, cases.T, strict=True)) | settings)

    @property
    def _place(self) -> tuple[str, str, str | None]:
        return self._key.model, self._key.resampling, self._key.threshold

    def _of_all(self, form: Form, value: float) -> Floats:
        """As it is, with all the further rows right, and with them wrong where that hurts most."""
        known, more, metric = self._known, self._more, form.metric
        if metric.priced_by_costs:
            prices = self._task.price_table() or 0
            dearest = np.r_[np.max(prices, axis=1), np.max(prices)]
            total = value * known.sum() + np.array([0, more @ dearest])
            return np.append(value, total / (known + more).sum())
        _, mistaken, missed, _ = np.array([*map(self._counts, self._task.classes), [0] * 4]).T

        def figure(actual: Floats, missed: Floats, mistaken: Floats) -> Floats:
            counts = one_vs_rest(*np.broadcast_arrays(actual, missed, mistaken))
            return _overall(form, counts, actual)

        def all_wrong(taken_for: Floats) -> Floats:
            return figure(known + more, missed + more, mistaken + taken_for)

        worst = _dealt_out(more, all_wrong, 1 if metric.better == "lower" else -1)
        return np.append([figure(x, missed, mistaken) for x in (known, known + more)], worst)

    def _of_scores(self, form: Form, value: float) -> Floats:
        metric, names = form.metric, self._task.classes
        extremes = (metric.base or metric).extremes
        assert extremes
        if metric.averaging == "one-vs-one":
            hardest = np.argsort(divide(self._known, self._known + self._more))[:2]
            return np.array(extremes(value, self._known[hardest], self._more[hardest]))
        if not metric.base:
            if form.classes:
                return np.array(extremes(value, *self._against_rest(self._key.class_)))
            return np.array(extremes(value, self._known, self._more))
        each = [self._value(self._key._replace(metric=metric.base.id, class_=x)) for x in names]
        ends = [extremes(x, *self._against_rest(name)) for x, name in zip(each, names, strict=True)]
        # A class that only the further rows have could rank in any way.
        table = np.where(np.isnan(each)[:, None], metric.range, ends)
        return form.average(table.T, (self._known + self._more)[:-1])[:, 0]


_CORNERS = list(product((0, 1), repeat=2))


def _overall(form: Form, counts: Counts, actual: Floats) -> Floats:
    if not (base := form.metric.base):
        return form.of_counts(counts)[..., 0]
    assert base.formula
    return form.average(base.formula(counts), actual)[..., 0]


def _dealt_out(more: Floats, figure: Callable[[Floats], Floats], worse: int) -> Floats:
    """The figure with wrong answers going to one class, and with each portion to the worst one."""
    room, each = more.sum() - more, np.eye(len(more))[:-1]
    portion, taken_for = more.sum() / _PORTIONS, more * 0
    for _ in range(_PORTIONS):
        harm = np.nan_to_num(worse * figure(taken_for + portion * each), nan=-np.inf)
        # No row can be mistaken for its own class.
        taken_for = (
            taken_for + portion * each[np.where((taken_for < room)[:-1], harm, -np.inf).argmax()]
        )
    rest = (more[:-1, None] * (1 - each)) / max(len(more) - 2, 1)
    rest[:, -1] = 0
    return np.append(figure(taken_for), figure(room[:-1, None] * each + rest))
