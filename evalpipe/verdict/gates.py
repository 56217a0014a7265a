"""Gates: a requirement passes or fails only when its whole interval does."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from evalpipe.config.schema import Config, Gate
from evalpipe.data.parsing.vocabulary import find
from evalpipe.data.tables import Dataset
from evalpipe.errors import InputError, Problem, suggest
from evalpipe.metrics import Catalogue, Metric
from evalpipe.results.document import Candidate, Comparison, Document, Estimate, GateResult, Status
from evalpipe.verdict.history import independent_difference, main_threshold

# For two classes only these are reported for the negative class as well.
_FOR_EITHER_CLASS = ("precision", "recall", "f1")
_ROUNDING = 1e-12


@dataclass(frozen=True)
class _Cell:
    """What one record of a gate is about."""

    model: str
    resampling: str
    threshold: str | None
    slice: str | None
    level: str | None
    class_: str | None
    metric: str

    @classmethod
    def of(cls, r: Estimate | Comparison) -> "_Cell":
        return cls(r.model, r.resampling, r.threshold, r.slice, r.level, r.class_, r.metric)


@dataclass(frozen=True)
class _Figure:
    value: float | None = None
    low: float | None = None
    high: float | None = None
    note: str = ""  # why there is no value, or what to know about it
    # Against another run: the interval if that had been of this run's size.
    at_equal_size: tuple[float | None, float | None] | None = None


def check_gates(config: Config, dataset: Dataset) -> None:
    """Refuse, before any training, the gates that this data's classes rule out."""
    metrics = Catalogue(config.metrics)
    classes, positive = dataset.summary.classes, dataset.summary.positive
    problems = [
        Problem(message, ("gates", index, key))
        for index, gate in enumerate(config.gates)
        if gate.metric in metrics
        for key, message in _misfits(gate, metrics, classes, positive)
    ]
    if problems:
        raise InputError(problems)


def judge_gates(config: Config, document: Document) -> tuple[list[GateResult], Status | None]:
    if not config.gates:
        return [], None
    judge = _Judge(config, document)
    results = [
        result
        for index, gate in enumerate(config.gates)
        for model in gate.models(config)
        for result in judge.gate(index, gate, model)
    ]
    statuses = {result.status for result in results}
    worst_first: tuple[Status, ...] = ("fail", "inconclusive", "pass")
    return results, next(status for status in worst_first if status in statuses)


def _named_classes(gate: Gate, classes: list[str]) -> list[str]:
    if gate.class_ == "each":
        return classes
    written = [gate.class_] if isinstance(gate.class_, str) else gate.class_ or []
    return [find(name, classes) or name for name in written]


def _misfits(
    gate: Gate, metrics: Catalogue, classes: list[str], positive: str | None
) -> Iterator[tuple[str, str]]:
    metric, named = metrics[gate.metric], _named_classes(gate, classes)
    for name in named:
        if name not in classes:
            yield "class", f"There is no class {name!r}. {suggest(name, classes)}"
    if positive is not None:
        others = [name for name in named if name in classes and name != positive]
        if metric.averages:
            yield "metric", f"This is for three or more classes. Use {metric.averages[0]}."
        elif others and metric.id not in _FOR_EITHER_CLASS:
            message = f"With two classes, {metric.id} is given for {positive!r} only."
            yield "class", f"{message} Remove `class`, or use precision, recall or f1."
    elif metric.per_class:
        average = f", or use {metric.id}_macro" if f"{metric.id}_macro" in metrics else ""
        if not named:
            yield "class", f"{metric.id} has a value for each class. Name one, or `each`{average}."
    elif not (metric.averages or metric.of_classes or metric.row_loss):
        message = f"{metric.id} is for two classes, and this data has {len(classes)}."
        yield "metric", f"{message} Use a metric such as accuracy, f1_macro or log_loss."
    elif named:
        yield "class", f"{metric.id} covers all the classes at once. Remove `class`."


class _Judge:
    def __init__(self, config: Config, document: Document) -> None:
        self.document = document
        self.metrics = Catalogue(config.metrics)
        self.rows = sum(document.majority.class_counts)
        self.estimates = {_Cell.of(estimate): estimate for estimate in document.estimates}
        self.comparisons = {
            (_Cell.of(each), each.baseline_model, each.baseline_resampling): each
            for each in document.comparisons
        }
        self.baseline = document.history.baseline if document.history else None
        earlier = self.baseline.estimates if self.baseline else []
        self.earlier = {_Cell.of(estimate): estimate for estimate in earlier}

    def gate(self, index: int, gate: Gate, model: str) -> list[GateResult]:
        """One result for each class and level that is large enough."""
        cells = list(self._cells(gate, model))
        small = {cell for cell in cells if self._is_under(gate.min_n, cell)}
        judged = [(cell, self._figure(gate, cell)) for cell in cells if cell not in small]
        if not judged:
            reason = f"Nothing rests on {gate.min_n:,} rows or more, so nothing was judged."
            whole = cells[0] if len(cells) == 1 else replace(cells[0], level=None, class_=None)
            judged = [(whole, _Figure(note=reason))]
        results = [self._result(index, gate, cell, figure) for cell, figure in judged]
        skipped = [_cell_name(cell) for cell in cells if cell in small]
        return [results[0].model_copy(update={"skipped": skipped}), *results[1:]]

    def _candidate(self, model: str, resampling: str | None) -> Candidate:
        """The model with this resampling if it has it, or else with its first."""
        own = [candidate for candidate in self.document.candidates if candidate.model == model]
        return next((each for each in own if each.resampling == resampling), own[0])

    def _cells(self, gate: Gate, model: str) -> Iterator[_Cell]:
        document = self.document
        candidate = self._candidate(model, gate.resampling)
        threshold = None
        if self.metrics[gate.metric].needs_threshold:
            threshold = gate.threshold or main_threshold(document, candidate)
        classes = _named_classes(gate, document.dataset.classes)
        levels = [level for s in document.slices if s.name == gate.slice for level in s.levels]
        for class_ in _or_none(classes):
            for level in _or_none(levels):
                yield _Cell(
                    model, candidate.resampling, threshold, gate.slice, level, class_, gate.metric
                )

    def _stored(self, cell: _Cell) -> _Cell:
        """The positive class's figures are stored with no class."""
        return replace(cell, class_=None) if cell.class_ == self.document.dataset.positive else cell

    def _is_under(self, min_n: int | None, cell: _Cell) -> bool:
        estimate = self.estimates.get(self._stored(cell))
        if min_n is None or estimate is None:
            return False
        return (estimate.n or 0) < min_n

    def _figure(self, gate: Gate, cell: _Cell) -> _Figure:
        cell = self._stored(cell)
        estimate = self.estimates.get(cell)
        if estimate is None:
            return _Figure(note=self._why_absent(cell))
        if estimate.value is None:
            return _Figure(note=f"The metric is undefined: {_cause(estimate.note)}.")
        if gate.versus is None:
            figure = _Figure(estimate.value, estimate.low, estimate.high)
        elif gate.versus == "previous":
            figure = self._against_previous(cell, estimate)
        else:
            figure = self._against_model(cell, self._candidate(gate.versus, cell.resampling))
        return replace(figure, note=f"{figure.note} {estimate.note or ''}".strip())

    def _why_absent(self, cell: _Cell) -> str:
        own = {t.name: t.kind for t in self.document.thresholds if t.model == cell.model}
        if self.metrics[cell.metric].needs_threshold and cell.threshold not in own:
            named = f" “{cell.threshold}”" if cell.threshold else ""
            cure = "Set one under `thresholds`."
            if "label" in own.values():
                cure = "It has no cutoff to set, so remove `threshold` from its gate."
            return f"“{cell.model}” has no threshold{named}. {cure}"
        if cell.metric == "expected_cost":
            return "The errors have no price. Set `costs`."
        return f"This metric is not computed for “{cell.model}” on these rows."

    def _against_model(self, cell: _Cell, other: Candidate) -> _Figure:
        found = self.comparisons.get((cell, other.model, other.resampling))
        if found is not None and found.difference is not None:
            return _Figure(found.difference, found.low, found.high)
        theirs = self.estimates.get(replace(cell, model=other.model, resampling=other.resampling))
        if theirs is None or theirs.value is None:
            shared = f" at a threshold named “{cell.threshold}”" if cell.threshold else ""
            return _Figure(note=f"“{other.model}” has no value of this metric{shared}.")
        if self.metrics[cell.metric].averages:
            return _Figure(note="The two models' averages cover different classes.")
        return _Figure(note="The two models' cutoffs differ, and so price the errors differently.")

    def _against_previous(self, cell: _Cell, estimate: Estimate) -> _Figure:
        if self.baseline is None:
            notes = self.document.history.notes if self.document.history else []
            reasons = [note for note in notes if "not compared" in note]
            lead = "There is no earlier comparable run that did not fail."
            return _Figure(note=" ".join([lead, *reasons]))
        before, run = self.earlier.get(cell), self.baseline.id
        if before is None or before.value is None:
            return _Figure(note=f"The baseline, run {run}, has no figure defined like this one.")
        if cell.model in self.baseline.unchanged and before.value == estimate.value:
            return _Figure(0.0, 0.0, 0.0, f"Run {run} had the same rows and predictions.")
        size = before.n / estimate.n if before.n and estimate.n else 1
        note = f"The baseline is run {run}{', which had fewer rows' if size < 0.5 else ''}."
        if self._is_chosen_anew(cell):
            note += " This run chose its own cutoff, which moves the figure too."
        _, low, high = independent_difference(estimate, before, math.sqrt(size))
        return _Figure(*independent_difference(estimate, before), note, (low, high))

    def _is_chosen_anew(self, cell: _Cell) -> bool:
        return any(
            (each.model, each.name) == (cell.model, cell.threshold)
            and each.kind in ("fitted", "top")
            for each in self.document.thresholds
        )

    def _result(self, index: int, gate: Gate, cell: _Cell, figure: _Figure) -> GateResult:
        metric = self.metrics[gate.metric]
        status, reason, rows_needed = self._decide(gate, metric, figure)
        return GateResult(
            **gate.model_dump(include={"min", "max", "versus", "margin", "min_n", "judge"}),
            **vars(cell),
            value=figure.value,
            low=figure.low,
            high=figure.high,
            status=status,
            gate=index,
            requirement=_requirement(gate, metric),
            reason=f"{reason} {figure.note}".strip(),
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


def _cell_name(cell: _Cell) -> str:
    return ", ".join(filter(None, [cell.class_, cell.level])) or "all rows"


def _cause(note: str | None) -> str:
    return (note or "it has no value on these rows").removeprefix("Undefined: ").rstrip(".")


def _limits(gate: Gate, metric: Metric) -> tuple[float, float]:
    if gate.margin is not None:
        return (-math.inf, gate.margin) if metric.better == "lower" else (-gate.margin, math.inf)
    return -math.inf if gate.min is None else gate.min, math.inf if gate.max is None else gate.max


def _requirement(gate: Gate, metric: Metric) -> str:
    def figure(value: float) -> str:
        return f"{value + 0:,.12g}".replace("-", "−")

    least, most = _limits(gate, metric)
    subject = metric.id
    if gate.versus:
        subject += " − the previous run's" if gate.versus == "previous" else f" − {gate.versus}'s"
    if math.isfinite(least) and math.isfinite(most):
        return f"{figure(least)} ≤ {subject} ≤ {figure(most)}"
    return f"{subject} ≥ {figure(least)}" if math.isfinite(least) else f"{subject} ≤ {figure(most)}"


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
