"""Gates: a requirement passes or fails only when its whole interval does."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from evalpipe import numbers
from evalpipe.compare.multiplicity import bonferroni_z, holm
from evalpipe.config.schema import Gate
from evalpipe.data.parsing.vocabulary import find
from evalpipe.errors import InputError, Problem, suggest
from evalpipe.intervals.spread import critical_z
from evalpipe.metrics import Catalogue, Metric
from evalpipe.results.document import Document
from evalpipe.results.judgement import GateResult, Status
from evalpipe.results.keys import Key
from evalpipe.tasks import Task
from evalpipe.verdict.gates.dropped_rows import DroppedRows
from evalpipe.verdict.gates.figures import Observed, Observer
from evalpipe.verdict.gates.fresh_rows import fresh_figures, stale_caveat
from evalpipe.verdict.gates.limits import Limits, growth_to_settle, p_value_of_miss
from evalpipe.verdict.history.baseline import doubt_after
from evalpipe.verdict.history.causes import in_words
from evalpipe.verdict.status import worst


class _Ruling(NamedTuple):
    status: Status = "inconclusive"
    reason: str = ""
    rows_needed: int | None = None
    hangs_on: int | None = None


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
    results = [result for index, gate in enumerate(gates) for result in judge.gate(index, gate)]
    verdict = worst(result.status for result in results)
    judged = document.model_copy(update={"gates": results, "verdict": verdict})
    earlier = document.history.previous_doubt if document.history else 0
    return judged.model_copy(update={"doubt": doubt_after(judged, earlier)})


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
        self.document, self.observer = document, Observer(document)
        self.lookup, self.task = self.observer.lookup, self.observer.task
        self.metrics, self.rows = self.observer.metrics, document.majority.evaluated
        self.alpha = 1 - document.confidence
        self.z = critical_z(document.confidence)
        self.dropped = DroppedRows(self.observer, self.z)

    def gate(self, index: int, gate: Gate) -> list[GateResult]:
        """One result for each model, class and level that is large enough."""
        if gate.is_about_fresh_rows:
            return list(self._of_fresh_rows(index, gate))
        figures: dict[Key, Observed] = {}
        skipped: dict[Key, list[str]] = {}
        for model in gate.models(self.lookup.models):
            keys = list(self._keys(gate, model))
            small = dict.fromkeys(key for key in keys if self._is_under(gate.min_n, key))
            own = {k: self.observer.figure(gate, self._stored(k)) for k in keys if k not in small}
            if not own:
                reason = f"Nothing rests on {gate.min_n:,} rows or more, so nothing was judged."
                whole = keys[0] if len(keys) == 1 else keys[0]._replace(level=None, class_=None)
                own = {whole: Observed(note=reason)}
            figures |= own
            skipped[next(iter(own))] = list(map(_subject, small))
        rulings = dict(zip(figures, self._rulings(gate, figures), strict=True))
        if objection := self.dropped.in_no_level(gate.slice, gate.min_n):
            key = next(iter(figures))._replace(level=None, class_=None)
            figures[key] = Observed()
            rulings[key] = _Ruling(reason=objection.reason, hangs_on=objection.rows)
        return [
            self._result(index, gate, key, figures[key], ruling, skipped.get(key, []))
            for key, ruling in rulings.items()
        ]

    def _of_fresh_rows(self, index: int, gate: Gate) -> Iterator[GateResult]:
        figures = dict(fresh_figures(gate, self.document))
        for (key, figure), ruling in zip(
            figures.items(), self._rulings(gate, figures), strict=True
        ):
            result = self._result(index, gate, key._replace(level=None), figure, ruling, [])
            yield result.model_copy(update={"column": key.level, "rows": "fresh"})

    def _keys(self, gate: Gate, model: str) -> Iterator[Key]:
        candidate, threshold = self.lookup.candidate_of(model, gate.resampling), None
        if self.metrics[gate.metric].needs_threshold:
            main = self.lookup.threshold_of(candidate)
            threshold = gate.threshold or (main.name if main else None)
        levels = [
            x for each in self.document.slices if each.name == gate.slice for x in each.levels
        ]
        if gate.compares_levels and levels[1:]:
            levels.remove(str(self.observer.reference(gate.slice)))
        for class_ in _or_none(_named_classes(gate, self.task.classes)):
            for level in _or_none(levels):
                yield Key(*candidate.who, gate.metric, threshold, gate.slice, level, class_)

    def _stored(self, key: Key) -> Key:
        return key._replace(class_=self.task.class_key(key.class_))

    def _is_under(self, min_n: int | None, key: Key) -> bool:
        estimate = self.lookup.estimates.get(self._stored(key))
        return bool(min_n and estimate and (estimate.n or 0) < min_n)

    def _rulings(self, gate: Gate, figures: dict[Key, Observed]) -> Iterator[_Ruling]:
        """Among many checks one misses by chance, so a miss must survive Holm's correction."""
        metric = self.metrics[gate.metric]
        limits = Limits.of(gate, metric)
        by_estimate = gate.judge == "estimate" or metric.interval == "none"
        made = [key for key, figure in figures.items() if figure.value is not None]
        p_values = holm(np.array([p_value_of_miss(figures[key], limits, self.z) for key in made]))
        significant = {key for key, p in zip(made, p_values, strict=True) if p <= self.alpha}
        for key, figure in figures.items():
            can_fail = len(made) == 1 or key in significant
            ruling = self._decide(gate, limits, figure, by_estimate, len(made), can_fail)
            stored, status = self._stored(key), ruling.status
            if gate.is_about_fresh_rows:
                yield ruling
            elif objection := self.dropped.objection(stored, figure, status, limits, by_estimate):
                yield _Ruling(reason=objection.reason, hangs_on=objection.rows)
            elif status == "pass":
                yield self._downgrade_pass(gate, stored, limits) or ruling
            else:
                yield ruling

    def _downgrade_pass(self, gate: Gate, key: Key, limits: Limits) -> _Ruling | None:
        """Inconclusive if recent rows or a shift in mix contradict a pass."""
        if key.slice or key.class_:
            return None
        history, fresh = self.observer.history, self.document.fresh
        is_on_previous = history.baseline and history.baseline.id == history.previous
        for split in history.splits if gate.versus == "previous" and is_on_previous else ():
            is_own = (*split.who, split.metric) == key[:3]
            if is_own and split.rate_moved and not limits.hold(split.rate, split.rate):
                return _Ruling(reason=f"It passes only by the mix of rows. {in_words(split)}")
        place = key.metric, key.model, key.threshold
        for share in fresh.shares if fresh and not gate.versus else ():
            is_own = (share.metric, share.column, share.threshold) == place
            if is_own and share.low is not None and limits.exclude(share.low, share.high or 0):
                reason = "The labelled rows meet the bound, and the latest rows miss it."
                return _Ruling(reason=reason)
        return None

    def _decide(
        self,
        gate: Gate,
        limits: Limits,
        figure: Observed,
        by_estimate: bool,
        checks: int,
        can_fail: bool,
    ) -> _Ruling:
        if (value := figure.value) is None:
            return _Ruling()
        what = "The estimate" if by_estimate else "The whole interval"
        low, high = (value, value) if by_estimate else (figure.low, figure.high)
        if low is None or high is None:
            cure = "Set `judge: estimate` to judge the value alone."
            return _Ruling(reason=f"There is no interval for these rows. {cure}")
        bound = "margin" if gate.versus else "bound"
        if limits.hold(low, high):
            return _Ruling("pass", f"{what} meets the {bound}.")
        lead = f"The interval spans the {bound}"
        if limits.exclude(low, high):
            if by_estimate or can_fail:
                return _Ruling("fail", f"{what} misses the {bound}.")
            lead = f"The interval misses the {bound}, but one of {checks:,} checks may by chance"
        meets = limits.hold(value, value)
        needed_z = self.z if meets else max(self.z, bonferroni_z(self.alpha, checks))
        growth = growth_to_settle(figure.at_equal_size or figure, limits, self.z, needed_z)
        if growth is None:
            return _Ruling(reason=f"{lead}, and the estimate lies right on it.")
        each = " in each run" if gate.versus == "previous" else ""
        if gate.versus in self.observer.samples or gate.metric == "psi":
            each = " in each sample"
        fresh = self.document.fresh
        now = fresh.rows if fresh and gate.is_about_fresh_rows else self.rows
        # It may be the baseline alone that lacks rows.
        rows = _rounded_up(max(now * growth, 1 if each else now + 1))
        reason = (
            f"{lead}. If the true value equals this estimate, about {rows:,} rows like "
            f"these{each} (now {now:,}) would settle it as a {'pass' if meets else 'fail'}, "
            "four times in five."
        )
        return _Ruling(reason=reason, rows_needed=rows)

    def _result(
        self,
        index: int,
        gate: Gate,
        key: Key,
        figure: Observed,
        ruling: _Ruling,
        skipped: list[str],
    ) -> GateResult:
        caveat = next((s.caveat for s in self.document.slices if s.name == gate.slice), None)
        caveat = caveat or (None if gate.rows or gate.slice else stale_caveat(key, self.document))
        reason = " ".join(filter(None, [ruling.reason, figure.note, caveat]))
        return GateResult(
            **gate.model_dump(
                include={"min", "max", "versus", "margin", "min_ratio", "max_gap", "min_n", "judge"}
            ),
            **key._asdict(),
            **ruling._replace(reason=reason)._asdict(),
            value=figure.value,
            low=figure.low,
            high=figure.high,
            gate=index,
            requirement=_requirement(gate, self.metrics[gate.metric]),
            caveat=caveat,
            skipped=skipped,
        )


def _or_none(names: Iterable[str]) -> list[str | None]:
    return [*names] or [None]


def _subject(key: Key) -> str:
    return ", ".join(filter(None, [key.class_, key.level])) or "all rows"


def _requirement(gate: Gate, metric: Metric) -> str:
    other = "the previous run" if gate.versus == "previous" else gate.versus
    subject = f"{metric.id} − {other}'s" if other else metric.id
    if gate.compares_levels:
        subject += f" {'ratio to' if gate.min_ratio else 'gap from'} the reference"
    return numbers.bounded(
        subject, *(x if math.isfinite(x) else None for x in Limits.of(gate, metric))
    )


def _rounded_up(rows: float) -> int:
    """To two significant digits: the figure is rough."""
    step = int(10 ** max(math.floor(math.log10(rows)) - 1, 0))
    return math.ceil(rows / step) * step
