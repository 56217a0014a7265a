"""Gates: a requirement passes or fails only when its whole interval does."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from evalpipe import numbers
from evalpipe.config.schema import Gate
from evalpipe.data.parsing.vocabulary import find
from evalpipe.errors import InputError, Problem, suggest
from evalpipe.metrics import Catalogue, Metric
from evalpipe.results.document import WORST_FIRST, Document, Estimate, GateResult, History, Status
from evalpipe.results.keys import CandidateId, Key
from evalpipe.results.lookup import look_in
from evalpipe.tasks import Task, task_of
from evalpipe.verdict.history import independent_difference

_ROUNDING = 1e-12


@dataclass(frozen=True)
class _Figure:
    value: float | None = None
    low: float | None = None
    high: float | None = None
    note: str = ""  # why there is no value, or what to know about it
    # Against another run: the interval if that had been of this run's size.
    at_equal_size: tuple[float | None, float | None] | None = None


def check_gates(gates: Sequence[Gate], metrics: Catalogue, task: Task) -> None:
    """Refuse, before any training, the gates that this data's classes rule out."""
    problems = [
        Problem(message, ("gates", index, key))
        for index, gate in enumerate(gates)
        if gate.metric in metrics
        for key, message in _faults(gate, metrics[gate.metric], task)
    ]
    if problems:
        raise InputError(problems)


def judge_gates(gates: Sequence[Gate], document: Document) -> Document:
    """The document with its verdict. Its own copy of the gates may hold an unexpanded `${NAME}`."""
    if not gates:
        return document
    judge = _Judge(document)
    results = [
        result
        for index, gate in enumerate(gates)
        for model in gate.models(judge.lookup.models)
        for result in judge.gate(index, gate, model)
    ]
    verdict = min((result.status for result in results), key=WORST_FIRST.index)
    return document.model_copy(update={"gates": results, "verdict": verdict})


def _named_classes(gate: Gate, classes: list[str]) -> list[str]:
    if gate.class_ == "each":
        return classes
    written = [gate.class_] if isinstance(gate.class_, str) else gate.class_ or []
    return [find(name, classes) or name for name in written]


def _faults(gate: Gate, metric: Metric, task: Task) -> Iterator[tuple[str, str]]:
    named = _named_classes(gate, task.classes)
    for name in named:
        if name not in task.classes:
            yield "class", f"There is no class {name!r}. {suggest(name, task.classes)}"
    yield from task.gate_faults(metric, named)


class _Judge:
    def __init__(self, document: Document) -> None:
        self.document, self.lookup = document, look_in(document)
        self.task, self.history = task_of(document.dataset), document.history or History()
        self.metrics = Catalogue(document.config["metrics"])
        self.rows = sum(document.majority.class_counts)
        baseline = self.history.baseline
        self.earlier = look_in(document, baseline.estimates if baseline else [])

    def gate(self, index: int, gate: Gate, model: str) -> list[GateResult]:
        """One result for each class and level that is large enough."""
        keys = list(self._keys(gate, model))
        small = {key for key in keys if self._is_under(gate.min_n, key)}
        judged = [(key, self._figure(gate, self._stored(key))) for key in keys if key not in small]
        if not judged:
            reason = f"Nothing rests on {gate.min_n:,} rows or more, so nothing was judged."
            whole = keys[0] if len(keys) == 1 else keys[0]._replace(level=None, class_=None)
            judged = [(whole, _Figure(note=reason))]
        results = [self._result(index, gate, key, figure) for key, figure in judged]
        skipped = [_subject(key) for key in keys if key in small]
        return [results[0].model_copy(update={"skipped": skipped}), *results[1:]]

    def _keys(self, gate: Gate, model: str) -> Iterator[Key]:
        candidate, threshold = self.lookup.candidate_of(model, gate.resampling), None
        if self.metrics[gate.metric].needs_threshold:
            main = self.lookup.threshold_of(candidate)
            threshold = gate.threshold or (main.name if main else None)
        levels = [
            x for each in self.document.slices if each.name == gate.slice for x in each.levels
        ]
        for class_ in _or_none(_named_classes(gate, self.task.classes)):
            for level in _or_none(levels):
                yield Key(*candidate.who, gate.metric, threshold, gate.slice, level, class_)

    def _stored(self, key: Key) -> Key:
        return key._replace(class_=self.task.class_key(key.class_))

    def _is_under(self, min_n: int | None, key: Key) -> bool:
        estimate = self.lookup.estimates.get(self._stored(key))
        return bool(min_n and estimate and (estimate.n or 0) < min_n)

    def _figure(self, gate: Gate, key: Key) -> _Figure:
        estimate = self.lookup.estimates.get(key)
        if estimate is None:
            return _Figure(note=self._why_absent(key))
        if why := estimate.undefined:
            cause = self.task.why_undefined(self.metrics[key.metric], why, key.class_)
            return _Figure(note=f"The metric is undefined: {cause}.")
        if gate.versus is None:
            figure = _Figure(estimate.value, estimate.low, estimate.high)
        elif gate.versus == "previous":
            figure = self._against_previous(estimate)
        else:
            figure = self._against(key, self.lookup.candidate_of(gate.versus, key.resampling).who)
        return replace(figure, note=f"{figure.note} {estimate.note or ''}".strip())

    def _why_absent(self, key: Key) -> str:
        own = {t.name: t.kind for t in self.document.thresholds if t.model == key.model}
        if self.metrics[key.metric].needs_threshold and key.threshold not in own:
            named = f" “{key.threshold}”" if key.threshold else ""
            cure = "Set one under `thresholds`."
            if "label" in own.values():
                cure = "It has no cutoff to set, so remove `threshold` from its gate."
            return f"“{key.model}” has no threshold{named}. {cure}"
        if key.metric == "expected_cost":
            return "The errors have no price. Set `costs`."
        return f"This metric is not computed for “{key.model}” on these rows."

    def _against(self, key: Key, other: CandidateId) -> _Figure:
        found = self.lookup.comparisons.get((key, other))
        if found is not None and found.difference is not None:
            return _Figure(found.difference, found.low, found.high)
        theirs = self.lookup.estimates.get(key._replace(**other._asdict()))
        if theirs is None or theirs.value is None:
            shared = f" at a threshold named “{key.threshold}”" if key.threshold else ""
            return _Figure(note=f"“{other.model}” has no value of this metric{shared}.")
        if self.metrics[key.metric].base:
            return _Figure(note="The two models' averages cover different classes.")
        return _Figure(note="The two models' cutoffs differ, and so price the errors differently.")

    def _against_previous(self, now: Estimate) -> _Figure:
        baseline, before = self.history.baseline, self.earlier.estimates.get(now.key)
        if baseline is None:
            lead = "There is no earlier comparable run that did not fail."
            return _Figure(note=" ".join([lead, *self.history.not_compared]))
        run = baseline.id
        if before is None or before.value is None:
            return _Figure(note=f"The baseline, run {run}, has no figure defined like this one.")
        if now.model in baseline.unchanged and before.value == now.value:
            return _Figure(0.0, 0.0, 0.0, f"Run {run} had the same rows and predictions.")
        size = before.n / now.n if before.n and now.n else 1
        note = f"The baseline is run {run}{', which had fewer rows' if size < 0.5 else ''}."
        if self.lookup.cutoff_is_chosen(now, now.threshold):
            note += " This run chose its own cutoff, which moves the figure too."
        _, low, high = independent_difference(now, before, math.sqrt(size))
        return _Figure(*independent_difference(now, before), note, (low, high))

    def _result(self, index: int, gate: Gate, key: Key, figure: _Figure) -> GateResult:
        metric = self.metrics[gate.metric]
        status, reason, rows_needed = self._decide(gate, metric, figure)
        caveat = next((s.caveat for s in self.document.slices if s.name == gate.slice), None)
        return GateResult(
            **gate.model_dump(include={"min", "max", "versus", "margin", "min_n", "judge"}),
            **key._asdict(),
            value=figure.value,
            low=figure.low,
            high=figure.high,
            status=status,
            gate=index,
            requirement=_requirement(gate, metric),
            reason=" ".join(filter(None, [reason, figure.note, caveat])),
            caveat=caveat,
            rows_needed=rows_needed,
        )

    def _decide(
        self, gate: Gate, metric: Metric, figure: _Figure
    ) -> tuple[Status, str, int | None]:
        value, low, high = figure.value, figure.low, figure.high
        if value is None:
            return "inconclusive", "", None
        least, most = _limits(gate, metric)
        what = "The whole interval"
        if gate.judge == "estimate" or metric.interval == "none":
            what, low, high = "The estimate", value, value
        if low is None or high is None:
            cure = "Set `judge: estimate` to judge the value alone."
            return "inconclusive", f"There is no interval for these rows. {cure}", None
        bound = "margin" if gate.versus else "bound"
        if least - _ROUNDING <= low and high <= most + _ROUNDING:
            return "pass", f"{what} meets the {bound}.", None
        if high < least - _ROUNDING or most + _ROUNDING < low:
            return "fail", f"{what} misses the {bound}.", None
        lead = f"The interval spans the {bound}"
        low, high = figure.at_equal_size or (low, high)
        assert low is not None and high is not None
        growth = _growth_to_settle(
            value, low, high, least, most, metric.proportion and not gate.versus
        )
        if growth is None:
            return "inconclusive", f"{lead}, and the estimate lies right on it.", None
        each = " in each run" if gate.versus == "previous" else ""
        # It may be the baseline alone that lacks rows.
        rows = _rounded_up(max(self.rows * growth, 1 if each else self.rows + 1))
        outcome = "pass" if least <= value <= most else "fail"
        reason = (
            f"{lead}. If the estimate holds, about {rows:,} rows like these{each} "
            f"(now {self.rows:,}) would settle it as a {outcome}."
        )
        return "inconclusive", reason, rows


def _or_none(names: Iterable[str]) -> list[str | None]:
    return [*names] or [None]


def _subject(key: Key) -> str:
    return ", ".join(filter(None, [key.class_, key.level])) or "all rows"


def _limits(gate: Gate, metric: Metric) -> tuple[float, float]:
    if gate.margin is not None:
        return (-math.inf, gate.margin) if metric.better == "lower" else (-gate.margin, math.inf)
    return -math.inf if gate.min is None else gate.min, math.inf if gate.max is None else gate.max


def _requirement(gate: Gate, metric: Metric) -> str:
    other = "the previous run" if gate.versus == "previous" else gate.versus
    subject = f"{metric.id} − {other}'s" if other else metric.id
    return numbers.bounded(
        subject, *(x if math.isfinite(x) else None for x in _limits(gate, metric))
    )


def _growth_to_settle(
    value: float, low: float, high: float, least: float, most: float, is_share: bool
) -> float | None:
    """How many times the rows would pull the interval clear of the bounds, at the same value.

    An arm shrinks with the root of the rows. For a share, the arm that ends at x has a length in
    proportion to √(x (1 − x)), which is how Wilson's interval is defined.
    """
    if value < least:
        arms = [(high, least)]
    elif value > most:
        arms = [(low, most)]
    else:
        arms = [(low, least)] * (low < value) + [(high, most)] * (high > value)
    growths = [0.0]
    for end, bound in (arm for arm in arms if math.isfinite(arm[1])):
        if abs(bound - value) <= _ROUNDING:
            return None
        skew = bound * (1 - bound) / (end * (1 - end)) if is_share and 0 < end < 1 else 1
        growths.append(skew * ((end - value) / (bound - value)) ** 2)
    return max(growths)


def _rounded_up(rows: float) -> int:
    """To two significant digits: the figure is rough."""
    step = int(10 ** max(math.floor(math.log10(rows)) - 1, 0))
    return math.ceil(rows / step) * step
