"""The headline's figures computed again by scikit-learn, from the rows. A disagreement is fatal."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl

from evalpipe.config.schema import Intervals
from evalpipe.data.tables import (
    FOLD,
    GROUP,
    ROW,
    WEIGHT,
    Held,
    Predictions,
    confidence_column,
    one_run_each,
)
from evalpipe.errors import CrossCheckError, InputError
from evalpipe.helper import HELPER
from evalpipe.measure.decisions.decision import (
    AtCutoffs,
    ByConfidenceCutoff,
    ByCutoff,
    ByTagCutoffs,
    ByTopClass,
    Decision,
)
from evalpipe.measure.design import Design
from evalpipe.measure.evaluate import Measurement
from evalpipe.measure.passes import CHECKED_ROWS
from evalpipe.measure.reduce.batches import labels_of
from evalpipe.metrics.scikit_learn import (
    MOST_CLASSES_IN_PAIRS,
    NEVER_NAN,
    CheckedRows,
    Reference,
    quietly,
)
from evalpipe.results.document import Candidate
from evalpipe.results.figures import CrossCheck
from evalpipe.tasks.task import output_column
from evalpipe.workers import Workers

_TOLERANCE = 1e-8
_CHECKED_SCORES = 2_000_000  # rows × classes
_SAMPLED_CLASSES = 100  # scikit-learn ranks the rows twice for each class that has any


def begin_cross_check(whole: Measurement, who: Candidate) -> Callable[[], CrossCheck]:
    """What gives a candidate's figures both ways, and raises if they differ.

    They are of a sample if the rows are many. A helper begins on scikit-learn's at once.
    """
    design, frame = whole.design, pl.concat(whole.reduced.checked)
    main = whole.lookup.threshold_of(who)
    most = min(CHECKED_ROWS, _CHECKED_SCORES // len(design.task.scored))
    most = CHECKED_ROWS if who.output == "label" else most
    sampled, notes = design.rows * design.repeats > most or _is_binned(whole), []
    if sampled:
        frame, note = _sample(one_run_each(frame), design, most)
        notes = [
            note,
            *(["They use one cutoff for all of them."] if main and main.is_chosen else []),
        ]
        design = replace(design, folds=1, repeats=1)
    if design.uses_proxy:
        notes.append("Both use people’s labels alone.")

    @cache
    def measured() -> Measurement:
        return _measure_sample(whole, who, frame) if sampled else whole

    decision = _main_decision(whole, who)
    if not isinstance(decision, ByTopClass):  # a cutoff is as the sample's own measurement has it
        decision = _main_decision(measured(), who)
    theirs = HELPER.submit(quietly, design.task.reference, _rows(frame, design, who, decision))
    return lambda: _compared(measured(), theirs(), who, frame, sampled, " ".join(notes) or None)


def _is_binned(whole: Measurement) -> bool:
    """Whether its ranking metrics are only near the exact ones, which scikit-learn gives."""
    grids = (each[whole.design.overall].grid for each in whole.reduced.tallies.values())
    return whole.predictions.dataset.streaming and not all(grid.single.all() for grid in grids)


def _main_decision(evaluation: Measurement, who: Candidate) -> Decision | None:
    own = (each for each in evaluation.reduced.decisions if each.record.who == who.who)
    return next((each for each in own if evaluation.lookup.is_main(who, each.record.name)), None)


def _compared(
    evaluation: Measurement,
    theirs: Reference,
    who: Candidate,
    frame: pl.DataFrame,
    sampled: bool,
    note: str | None,
) -> CrossCheck:
    design, lookup = evaluation.design, evaluation.lookup
    ids = [key.metric for key, x in lookup.estimates.items() if x is lookup.get(key.metric, who)]
    place = [each.who for each in design.candidates].index(who.who)
    if not sampled and any(each.raw for each in design.ranked_by(place)):
        ids = [
            id for id in ids if evaluation.catalogue[id].kind != "ranking"
        ]  # those are of other columns
    found = {id: each for id in ids if id in theirs and (each := lookup.get(id, who))}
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
    rows = one_run_each(frame).height // design.repeats
    return CrossCheck(
        **who.who._asdict(), rows=rows, sampled=sampled, note=note, ours=ours, sklearn=shown
    )


def _sample(frame: pl.DataFrame, design: Design, most: int) -> tuple[pl.DataFrame, str]:
    """At most so many rows, and a note. Of many classes, a few give all the rows."""
    kept, label = design.random(4).permutation(frame.height), labels_of(frame, design)
    among = ""
    if label.ndim == 1 and len(classes := np.unique(label)) > _SAMPLED_CLASSES:
        chosen = design.random(4, 1).choice(classes, _SAMPLED_CLASSES, replace=False)
        kept, among = kept[np.isin(label[kept], chosen)], f", from {len(chosen)} of the classes"
    frame = frame[np.sort(kept[:most])].drop(FOLD, GROUP, ROW, strict=False)
    return frame, f"Both columns come from the same seeded sample of {frame.height:,} rows{among}."


def _agree(ours: float | None, theirs: float | None) -> bool:
    if ours is None or theirs is None:
        return ours is theirs
    return math.isclose(ours, theirs, rel_tol=_TOLERANCE, abs_tol=_TOLERANCE)


def _measure_sample(whole: Measurement, headline: Candidate, frame: pl.DataFrame) -> Measurement:
    """The headline's figures for the sample alone, at the cutoffs that all the rows chose."""
    dataset, rules = whole.predictions.dataset, whole.plan.rules[headline.who]
    summary = dataset.summary.model_copy(update={"group": None})
    dataset = replace(dataset, summary=summary, streaming=False, slicings=[], periods=None)
    plan = replace(
        whole.plan,
        rules={headline.who: {x: rules[x] for x in rules if whole.lookup.is_main(headline, x)}},
        fitted=whole.statistics.thresholds,
        pairs=(),
        uses_proxy=False,
        details=False,
        one_vs_one=len(whole.design.classes) <= MOST_CLASSES_IN_PAIRS,
        intervals=Intervals(replicates=100),
    )
    return Measurement(plan, Predictions(dataset, [Held(frame)], [headline]), Workers())


def _rows(
    frame: pl.DataFrame, design: Design, who: Candidate, decision: Decision | None
) -> CheckedRows:
    """Read from the table again, so that a fault in our batches cannot reach both sides."""
    label = labels_of(frame, design).astype(int)
    weight = frame[WEIGHT].to_numpy() if design.weighted else np.ones(frame.height)
    fold = frame[FOLD].to_numpy() if design.folds > 1 else np.zeros(frame.height)
    rows = CheckedRows(label, weight / design.repeats, design.weighted, fold)
    columns, flipped = design.task.score_columns(who.who), who.higher == "negative"
    cutoffs = decision.cutoffs_of(frame) if isinstance(decision, AtCutoffs) else np.nan
    if who.output == "label" and label.ndim == 1:
        rows = replace(rows, predicted=frame[output_column(*who.who)].to_numpy())
        if isinstance(decision, ByConfidenceCutoff):
            sure = frame[confidence_column(who.model)].to_numpy() >= cutoffs
            rows = replace(rows, answered=sure)
        return rows
    output = frame[list(columns.values())].to_numpy()
    if who.output == "label":
        return replace(rows, flagged=output.astype(int))
    scores, are_probabilities = -output if flipped else output, who.output == "probability"
    rows = replace(rows, scores=scores, are_probabilities=are_probabilities)
    if isinstance(decision, ByTagCutoffs):
        return replace(rows, flagged=(scores >= cutoffs).astype(int))
    if isinstance(decision, ByConfidenceCutoff):
        top = np.c_[scores, 1 - scores.sum(axis=1)] if len(columns) == 1 else scores
        sure = top.max(axis=1) >= cutoffs
        return replace(rows, flagged=scores[:, 0] >= 0.5, answered=sure)
    if isinstance(decision, ByCutoff) and len(decision.cutoffs) == 1:
        printed = decision.record.cutoff
        return replace(rows, flagged=(output < printed if flipped else output >= printed)[:, 0])
    if decision and decision.record.is_chosen:
        return replace(rows, flagged=decision.apply(frame).given(design.task.scored[0]))
    return rows
