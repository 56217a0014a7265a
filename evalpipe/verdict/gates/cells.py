"""The checks that a gate makes: one for each class and level, with evidence or without."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import bdtr

from evalpipe import numbers
from evalpipe.compare import false_alarms
from evalpipe.config.gates import Gate
from evalpipe.data.prepare.classes.naming import named_classes
from evalpipe.data.prepare.slicing import MISSING_LEVEL
from evalpipe.intervals.proportion import wilson
from evalpipe.intervals.spread import critical_z
from evalpipe.metrics import Metric, groups
from evalpipe.results.keys import Key
from evalpipe.verdict.gates.claim import Objection
from evalpipe.verdict.gates.dropped_rows import level_with_no_prediction, rows_lost
from evalpipe.verdict.gates.figures import Evidence, GateFigure
from evalpipe.verdict.gates.limits import Limits
from evalpipe.verdict.gates.parity import disparity

_EMPTIED_SHARE = 0.5  # of the denominator that a cell's size leads one to expect


@dataclass(frozen=True)
class GateCell:
    """One check of a gate."""

    key: Key
    figure: GateFigure = field(default_factory=GateFigure)
    is_small: bool = False  # `min_n` excuses it, unless it fails significantly
    absence: Objection | None = None  # why it has no evidence


def cells_of(evidence: Evidence, gate: Gate, model: str) -> list[GateCell]:
    """One model's checks. Those of the levels that lack evidence come last."""
    candidate, threshold = evidence.lookup.candidate_of(model, gate.resampling), None
    if evidence.metrics[gate.metric].needs_threshold:
        threshold = gate.threshold or evidence.lookup.main_threshold_name(candidate.who)
    whole = Key(*candidate.who, gate.metric, threshold, gate.slice)
    summary, cells = evidence.slices.get(gate.slice), list[GateCell]()
    levels = [x for x in summary.levels if x not in summary.missing] if summary else []
    for class_ in _or_none(named_classes(gate, evidence.task.classes)):
        keys = [whole._replace(level=level, class_=class_) for level in _or_none(levels)]
        own = [_cell(evidence, gate, key) for key in keys]
        cells += _compared(evidence, gate, own) if gate.compares_levels else own
    return [*cells, *_absent_levels(evidence, gate, whole)]


def _or_none(names: Iterable[str]) -> list[str | None]:
    return [*names] or [None]


def _cell(evidence: Evidence, gate: Gate, key: Key) -> GateCell:
    stored = evidence.stored(key)
    figure, estimate = evidence.figure(gate, stored), evidence.lookup.estimates.get(stored)
    if not (gate.min_n and estimate and (n := estimate.n or 0) < gate.min_n):
        return GateCell(key, figure)
    if evidence.is_missing_class(key.class_):
        return GateCell(key, figure)
    if _is_emptied(evidence, stored, n, gate.min_n):
        why = f"the model's own answers leave it {n:,} rows"
    elif n + (lost := rows_lost(evidence, estimate)) >= gate.min_n:
        why = f"it has {numbers.counted(lost, 'more row')} with no prediction or value"
    else:
        return GateCell(key, figure, is_small=True)
    note = f"{figure.note} `min_n` does not excuse it: {why}."
    return GateCell(key, replace(figure, note=note.strip()))


def _is_emptied(evidence: Evidence, key: Key, n: int, min_n: int) -> bool:
    """Whether a cell is under `min_n` only because the model seldom gives that answer there.

    It must have rows enough, and significantly fewer in its denominator than expected. A level is
    held to the rate of all the rows, and a class to its own share of them.
    """
    document = evidence.document
    if not _model_sets_denominator(evidence.metrics[key.metric]):
        return False
    if summary := evidence.slices.get(key.slice):
        rows = size = summary.rows[summary.levels.index(str(key.level))]
        overall = evidence.lookup.estimates.get(key._replace(slice=None, level=None))
        share = (overall.n or 0) / document.majority.evaluated if overall else 0
    elif key.class_:
        rows = document.majority.evaluated
        size = document.majority.class_counts[evidence.task.classes.index(key.class_)]
        share = size / rows
    else:
        return False
    is_far_fewer = size >= min_n and n < _EMPTIED_SHARE * share * rows
    return is_far_fewer and bool(bdtr(n, rows, min(share, 1)) < false_alarms.EMPTIED_LEVEL)


def excused_together(evidence: Evidence, gate: Gate, cells: list[GateCell]) -> Iterator[GateCell]:
    """An inconclusive check, if the cells that `min_n` excuses miss the bound when pooled.

    Then one of them misses too, though none is large enough to say which. The test is binomial.
    """
    shares = [cell for cell in cells if cell.figure.is_share and cell.figure.value is not None]
    if len(shares) < 2:
        return
    sizes = [evidence.lookup.estimates[evidence.stored(cell.key)].n or 0 for cell in shares]
    pooled = float(np.average([cell.figure.value or 0 for cell in shares], weights=sizes))
    interval = wilson(pooled, sum(sizes), critical_z(1 - false_alarms.EXCUSED_TOGETHER))
    if Limits.of(gate, evidence.metrics[gate.metric]).exclude(*map(float, interval)):
        reason = (
            f"Taken together, the {len(shares):,} groups that are too small for `min_n` miss the "
            f"bound, at {numbers.percent(pooled)} on {sum(sizes):,} rows. Merge them."
        )
        whole = shares[0].key._replace(level=None, class_=None)
        yield GateCell(whole, absence=Objection("small-levels", reason))


def _model_sets_denominator(metric: Metric) -> bool:
    """Whether the metric's denominator depends on the model's answers, as precision's does."""
    counts = metric.formula.counts if metric.formula else set()
    splits_a_class = any(len(counts & {*pair}) == 1 for pair in groups.BY_ACTUAL_CLASS)
    return metric.of_answered or splits_a_class


def _compared(evidence: Evidence, gate: Gate, cells: list[GateCell]) -> Iterator[GateCell]:
    """Each level against the reference or else, the lowest first, against all those above it."""
    found = (evidence.lookup.estimates.get(evidence.stored(cell.key)) for cell in cells)
    known = {each.level: each for each in found if each and each.interval}
    large = [x.key.level for x in cells if x.key.level in known and not x.is_small]
    large.sort(key=lambda level: known[level].value or 0)
    reference = evidence.reference(gate.slice)
    # The highest level has no check of its own: each pair is judged in that of its lower level.
    anchor = reference or (large[-1] if large[1:] else None)
    pairs = 1 if reference else math.comb(len(known), 2)
    place = {level: at for at, level in enumerate([] if reference else large)}
    for cell in sorted(cells, key=lambda each: place.get(each.key.level, len(place))):
        level = cell.key.level
        if level == anchor and cells[1:]:
            continue
        rivals = [reference] if reference else large[place.get(level, -1) + 1 :]
        others = [known[name] for name in rivals if name in known and name != level]
        if level not in known:
            yield replace(cell, figure=GateFigure(note=cell.figure.note or "It has no interval."))
        elif others:
            yield replace(cell, figure=disparity(evidence, gate, known[level], others, pairs))
        else:
            lack = "There is no other level to compare it with."
            if reference not in (None, level):
                lack = f"The metric is undefined for the reference, “{reference}”."
            yield replace(cell, figure=GateFigure(note=lack))


def _absent_levels(evidence: Evidence, gate: Gate, whole: Key) -> Iterator[GateCell]:
    if (summary := evidence.slices.get(gate.slice)) is None:
        return
    if objection := level_with_no_prediction(evidence, summary.name, gate.min_n):
        yield GateCell(whole, absence=objection)
    if evidence.document.waives("missing-level", whole.model):
        return
    if summary.levels == [MISSING_LEVEL]:
        reason = f"No evaluated row has a value of “{summary.name}”."
        yield GateCell(whole, absence=Objection("missing-level", reason))
    for level in summary.missing:
        reason = "The config lists this level, and no row of it was evaluated."
        yield GateCell(whole._replace(level=level), absence=Objection("missing-level", reason))
    for each in summary.unlabelled:
        if each.rows >= (gate.min_n or 0):
            absence = Objection("missing-level", each.in_words(summary.name), each.rows)
            yield GateCell(whole._replace(level=each.level), absence=absence)
