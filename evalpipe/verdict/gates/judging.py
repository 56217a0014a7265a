"""Gates: a requirement passes or fails only when its whole interval does.

A pass must also meet every one of the `premises`.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from evalpipe import numbers
from evalpipe.compare.multiplicity import bonferroni, bonferroni_z, holm
from evalpipe.config.gates import Gate
from evalpipe.data.prepare.classes.naming import named_classes
from evalpipe.errors import InputError, Problem, suggest
from evalpipe.metrics import Catalogue, Metric
from evalpipe.results.document import Document
from evalpipe.results.judgement import GateResult
from evalpipe.results.keys import Key
from evalpipe.results.lookup import grouped
from evalpipe.tasks import Task
from evalpipe.verdict.gates.cells import GateCell, cells_of, excused_together
from evalpipe.verdict.gates.claim import Claim, Objection, Ruling
from evalpipe.verdict.gates.figures import Evidence
from evalpipe.verdict.gates.fresh_rows import fresh_figures, stale_caveat
from evalpipe.verdict.gates.limits import Limits, p_value_of_miss
from evalpipe.verdict.gates.new_level import new_level_caveats
from evalpipe.verdict.gates.premises import objections
from evalpipe.verdict.history.baseline import doubt_of
from evalpipe.verdict.sizing.power import Power
from evalpipe.verdict.sizing.remedy import remedy
from evalpipe.verdict.status import worst

_AS_CONFIGURED = {
    "name",
    "min",
    "max",
    "versus",
    "margin",
    "min_ratio",
    "max_gap",
    "min_n",
    "judge",
}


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
    """The document with the gates' results and the verdict that they alone would give.

    The gates are passed in, since the document's own copy may hold an unexpanded `${NAME}`.
    """
    if not gates:
        return document
    judge = _Judge(document)
    results = [result for index, gate in enumerate(gates) for result in judge.gate(index, gate)]
    verdict = worst(result.status for result in results)
    judged = document.model_copy(update={"gates": results, "verdict": verdict})
    return judged.model_copy(update={"doubt": doubt_of(judged)})


def _faults(gate: Gate, metric: Metric, task: Task) -> Iterator[tuple[str, str]]:
    named = named_classes(gate, task.classes)
    for name in named:
        if name not in task.classes:
            yield "class", f"There is no class {name!r}. {suggest(name, task.classes)}"
    yield from task.gate_faults(metric, named)


class _Judge:
    def __init__(self, document: Document) -> None:
        self.document, self.evidence = document, Evidence(document)
        self.metrics = self.evidence.metrics
        self.alpha, self.z = 1 - document.confidence, self.evidence.z

    def gate(self, index: int, gate: Gate) -> list[GateResult]:
        """One result for each model, class and level that `min_n` does not excuse."""
        if gate.is_about_fresh_rows:
            return list(self._of_fresh_rows(index, gate))
        models = gate.models(self.evidence.lookup.models)
        limits = Limits.of(gate, self.metrics[gate.metric])
        cells = [
            _with_recent_miss(cell, limits)
            for model in models
            for cell in cells_of(self.evidence, gate, model)
        ]
        ruled = list(zip(cells, self._rulings(gate, cells), strict=True))
        results = []
        for own in grouped(ruled, lambda pair: pair[0].key.model).values():
            kept = [(cell, ruling) for cell, ruling in own if ruling]
            small = [cell for cell, ruling in own if not ruling]
            excused = [cell.key for cell in small]
            if not kept:
                reason = f"Nothing rests on {gate.min_n:,} rows or more, so nothing was judged."
                whole = excused[0]._replace(level=None, class_=None) if excused[1:] else excused[0]
                kept = [(GateCell(whole), Ruling(reason=reason))]
            elif small:
                together = excused_together(self.evidence, gate, small)
                kept += [(cell, _blocked([cell.absence])) for cell in together if cell.absence]
            first, *rest = (self._result(index, gate, *pair) for pair in kept)
            results += [first.model_copy(update={"skipped": list(map(_subject, excused))}), *rest]
        return results

    def _of_fresh_rows(self, index: int, gate: Gate) -> Iterator[GateResult]:
        figures = list(fresh_figures(gate, self.document))
        cells = [GateCell(key._replace(level=None), figure) for key, figure in figures]
        for (key, _), cell, ruling in zip(figures, cells, self._rulings(gate, cells), strict=True):
            assert ruling
            result = self._result(index, gate, cell, ruling)
            yield result.model_copy(update={"column": key.level, "rows": "fresh"})

    def _compares_extremes(self, gate: Gate) -> bool:
        return gate.compares_levels and not self.evidence.reference(gate.slice)

    def _rulings(self, gate: Gate, cells: Sequence[GateCell]) -> Iterator[Ruling | None]:
        """What the interval says of each cell, unless a premise is not met. None if it is excused.

        Among many checks one misses by chance, so a miss must survive Holm's correction.
        """
        metric = self.metrics[gate.metric]
        limits, is_exact = Limits.of(gate, metric), metric.interval == "none"
        made = {at: cell for at, cell in enumerate(cells) if cell.figure.value is not None}
        p_values = np.array([p_value_of_miss(x.figure, limits, self.z) for x in made.values()])
        if self._compares_extremes(gate):  # their intervals already allow for the levels
            checks = len({cell.key._replace(level=None) for cell in made.values()})
            adjusted = bonferroni(p_values, checks)
        else:
            checks, adjusted = len(made), holm(p_values)
        significant = {at for at, p in zip(made, adjusted, strict=True) if p <= self.alpha}
        for at, cell in enumerate(cells):
            if cell.absence:
                yield _blocked([cell.absence])
                continue
            by_estimate = is_exact or (gate.judge == "estimate" and not cell.is_small)
            can_fail = checks == 1 or at in significant
            ruling = self._decide(gate, limits, cell, by_estimate, checks, can_fail)
            if cell.is_small and ruling.status != "fail":
                yield None
                continue
            key, status = self.evidence.stored(cell.key), ruling.status
            claim = Claim(self.evidence, gate, key, cell.figure, limits, status, by_estimate)
            unmet = [] if cell.figure.value is None else objections(claim)
            yield _blocked(unmet) if unmet else ruling

    def _decide(
        self,
        gate: Gate,
        limits: Limits,
        cell: GateCell,
        by_estimate: bool,
        checks: int,
        can_fail: bool,
    ) -> Ruling:
        figure = cell.figure
        if (value := figure.value) is None:
            return Ruling()
        what = "The estimate" if by_estimate else "The whole interval"
        low, high = (value, value) if by_estimate else (figure.low, figure.high)
        if low is None or high is None:
            cure = "Set `judge: estimate` to judge the value alone."
            return Ruling(reason=f"There is no interval for these rows. {cure}")
        bound = "margin" if gate.versus else "bound"
        if limits.hold(low, high):
            return Ruling("pass", f"{what} meets the {bound}.")
        lead = f"The interval spans the {bound}"
        if limits.exclude(low, high):
            if by_estimate or can_fail:
                return Ruling("fail", f"{what} misses the {bound}.")
            lead = f"The interval misses the {bound}, but one of {checks:,} results may do so"
            lead += " by chance"
        meets = limits.hold(value, value)
        needed_z = self.z if meets else max(self.z, bonferroni_z(self.alpha, checks))
        even = figure.at_equal_size or figure
        power = Power(gate, self.metrics[gate.metric], even, self.z, needed_z)
        needed = remedy(self.evidence, power, cell.key.class_, meets)
        return needed._replace(reason=f"{lead}. {needed.reason}")

    def _result(self, index: int, gate: Gate, cell: GateCell, ruling: Ruling) -> GateResult:
        key, figure, summary = cell.key, cell.figure, self.evidence.slices.get(gate.slice)
        caveat = summary.caveat if summary else None
        if not (gate.is_about_fresh_rows or gate.slice):
            caveat = stale_caveat(key, self.document)
        if ruling.status == "pass":
            elsewhere = new_level_caveats(self.evidence, gate, key)
            caveat = " ".join(filter(None, [caveat, *elsewhere])) or None
        reason = " ".join(filter(None, [ruling.reason, figure.note, caveat]))
        against_highest = self._compares_extremes(gate)
        return GateResult(
            **gate.model_dump(include=_AS_CONFIGURED),
            **key._asdict(),
            **ruling._replace(reason=reason)._asdict(),
            value=figure.value,
            low=figure.low,
            high=figure.high,
            gate=index,
            against_highest=against_highest,
            requirement=requirement_of(gate, self.metrics[gate.metric], against_highest),
            caveat=caveat,
        )


def _with_recent_miss(cell: GateCell, limits: Limits) -> GateCell:
    """The cell with the interval of its own periods, if all of that misses the limits.

    A fall makes the periods differ, so allowing for their differences would excuse it.
    """
    own = cell.figure.of_these_periods
    if own is None or own.low is None or own.high is None or not limits.exclude(own.low, own.high):
        return cell
    if (own.low, own.high) == (cell.figure.low, cell.figure.high):
        return cell
    note = f"The interval is that of these periods alone. {cell.figure.note}".strip()
    return replace(cell, figure=replace(own, note=note))


def _blocked(unmet: Sequence[Objection]) -> Ruling:
    return Ruling(
        reason=" ".join(each.reason for each in unmet),
        hangs_on=next((each.rows for each in unmet if each.rows), None),
        blocked_by=[each.premise for each in unmet],
    )


def _subject(key: Key) -> str:
    return ", ".join(filter(None, [key.class_, key.level])) or "all rows"


def requirement_of(gate: Gate, metric: Metric, against_highest: bool) -> str:
    """What a gate demands, as an inequality."""
    other = "the previous run" if gate.versus == "previous" else gate.versus
    subject = f"{metric.id} − {other}'s" if other else metric.id
    if gate.compares_levels:
        level = "the highest level" if against_highest else "the reference"
        # The reference may be the lower of the two, so the words must say which is divided.
        ratio = "ratio to" if against_highest else "ratio (lower / higher) with"
        subject += f" {ratio if gate.min_ratio else 'gap from'} {level}"
    return numbers.bounded(
        subject, *(x if math.isfinite(x) else None for x in Limits.of(gate, metric))
    )
