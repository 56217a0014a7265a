"""The headline's figures computed again by scikit-learn, from the rows. A disagreement is fatal."""

import math
from concurrent.futures import BrokenExecutor
from dataclasses import replace

import numpy as np
import polars as pl

from evalpipe.config.schema import Intervals, Rule
from evalpipe.data.tables import (
    FOLD,
    GROUP,
    ROW,
    WEIGHT,
    Held,
    Predictions,
    confidence_column,
)
from evalpipe.errors import CrossCheckError, InputError
from evalpipe.measure.decisions.decision import ByTags, Decision, WhenSure
from evalpipe.measure.design import Design
from evalpipe.measure.evaluate import Evaluation
from evalpipe.measure.passes import CHECKED_ROWS, CUTOFF_LEVEL, WRONG
from evalpipe.measure.reduce.batches import labels_of
from evalpipe.metrics.scikit_learn import HELPER, NEVER_NAN, CheckedRows, quietly
from evalpipe.results.figures import CrossCheck, Threshold
from evalpipe.tasks.task import output_column
from evalpipe.workers import Workers

_TOLERANCE = 1e-8


def cross_check(evaluation: Evaluation) -> CrossCheck:
    design, frame = evaluation.design, pl.concat(evaluation.reduced.checked)
    sampled, note = design.rows * design.repeats > CHECKED_ROWS, None
    if sampled:
        kept = design.random(4).permutation(frame.height)[:CHECKED_ROWS]
        frame = frame[np.sort(kept)].drop(FOLD, GROUP, ROW, WRONG, CUTOFF_LEVEL, strict=False)
        note = f"Both columns come from the same seeded sample of {frame.height:,} rows."
        first = evaluation.lookup.threshold_of(design.candidates[0])
        if first and first.is_chosen:
            note += " They use one cutoff for all of them."
        evaluation = _on_sample(evaluation, frame, first)

    design, lookup = evaluation.design, evaluation.lookup
    decision = next(iter(evaluation.reduced.decisions_of(0)), None)
    job = [design.task.reference], [_rows(frame, design, decision)]
    try:
        (theirs,) = HELPER.map(quietly, *job)
    except BrokenExecutor:
        (theirs,) = map(quietly, *job)
    ids = [key.metric for key, each in lookup.estimates.items() if each is lookup.get(key.metric)]
    found = {id: each for id in ids if id in theirs and (each := lookup.get(id))}
    ours = {id: e.value if e.as_counted is None else e.as_counted for id, e in found.items()}
    shown = {
        id: None
        if math.isnan(theirs[id]) or (value is None and id in NEVER_NAN)
        else float(theirs[id])
        for id, value in ours.items()
    }
    if differing := [id for id in ours if not _agree(ours[id], shown[id])]:
        pairs = "; ".join(f"{id}: {ours[id]} against {shown[id]}" for id in differing)
        if design.weighted and (spread := np.ptp(np.log10(frame[WEIGHT].to_numpy()))) > 6:
            raise InputError(
                f"The weights span {spread:.0f} powers of ten, so rounding changes the figures "
                f"({pairs}). Cap the largest weights, or leave out the smallest.",
                ("dataset", "weight"),
            )
        raise CrossCheckError(
            f"evalpipe and scikit-learn disagree ({pairs}). No report was written. This is a fault "
            "in evalpipe: please report it with the config."
        )
    rows = frame.height // design.repeats
    return CrossCheck(rows=rows, sampled=sampled, note=note, ours=ours, sklearn=shown)


def _agree(ours: float | None, theirs: float | None) -> bool:
    if ours is None or theirs is None:
        return ours is theirs
    return math.isclose(ours, theirs, rel_tol=_TOLERANCE, abs_tol=_TOLERANCE)


def _one_cutoff(threshold: Threshold) -> float | None:
    each = list(threshold.class_cutoffs.values())
    return float(np.median(each)) if each else threshold.cutoff


def _on_sample(whole: Evaluation, frame: pl.DataFrame, threshold: Threshold | None) -> Evaluation:
    """Our own figures for the sample alone, through the same code as for all the rows."""
    dataset = whole.predictions.dataset
    summary = dataset.summary.model_copy(update={"group": None})
    dataset = replace(dataset, summary=summary, streaming=False, slicings=[], periods=None)
    fixed: dict[str, float | Rule] = {}
    if threshold and (cutoff := _one_cutoff(threshold)) is not None:
        fixed[threshold.name] = (
            Rule(confidence=min(cutoff, 1)) if threshold.on_confidence else cutoff
        )
    plain = {"thresholds": fixed, "gates": [], "intervals": Intervals(replicates=100)}
    sample = Predictions(dataset, [Held(frame)], whole.design.candidates[:1])
    return Evaluation(whole.config.model_copy(update=plain), sample, Workers())


def _rows(frame: pl.DataFrame, design: Design, decision: Decision | None) -> CheckedRows:
    """Read from the table again, so that a fault in our batches cannot reach both sides."""
    who, label = design.candidates[0], labels_of(frame, design).astype(int)
    weight = frame[WEIGHT].to_numpy() if design.weighted else np.ones(frame.height)
    fold = frame[FOLD].to_numpy() if design.folds > 1 else np.zeros(frame.height)
    rows = CheckedRows(label, weight / design.repeats, design.weighted, fold)
    columns, flipped = design.task.score_columns(who.who), who.higher == "negative"
    levels = frame[CUTOFF_LEVEL].to_numpy() if CUTOFF_LEVEL in frame else 0
    if who.output == "label" and design.task.exclusive:
        rows = replace(rows, predicted=frame[output_column(*who.who)].to_numpy())
        if isinstance(decision, WhenSure):
            sure = frame[confidence_column(who.model)].to_numpy() >= decision.cutoffs[levels]
            rows = replace(rows, answered=sure)
        return rows
    output = frame[list(columns.values())].to_numpy()
    if who.output == "label":
        return replace(rows, flagged=output.astype(int))
    scores, are_probabilities = -output if flipped else output, who.output == "probability"
    rows = replace(rows, scores=scores, are_probabilities=are_probabilities)
    if isinstance(decision, ByTags) and decision.cutoffs is not None:
        return replace(rows, flagged=(scores >= decision.cutoffs[levels]).astype(int))
    if isinstance(decision, WhenSure):
        top = np.c_[scores, 1 - scores.sum(axis=1)] if len(columns) == 1 else scores
        sure = top.max(axis=1) >= decision.cutoffs[levels]
        return replace(rows, flagged=scores[:, 0] >= 0.5, answered=sure)
    if decision and (threshold := decision.record).kind == "fixed":
        flagged = output < threshold.cutoff if flipped else output >= threshold.cutoff
        return replace(rows, flagged=flagged[:, 0])
    if decision and decision.record.is_chosen:
        wrong = frame[WRONG].to_numpy().astype(float)
        return replace(rows, flagged=np.abs(np.isin(label, list(columns)) - wrong))
    return rows
