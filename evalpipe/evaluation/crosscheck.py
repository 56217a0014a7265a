"""The headline's figures computed again by scikit-learn, from the rows. A disagreement is fatal."""

import math
import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from evalpipe.config.schema import Config, Intervals
from evalpipe.data.tables import FOLD, GROUP, LABEL, ROW, WEIGHT, Predictions, output_column
from evalpipe.errors import CrossCheckError
from evalpipe.evaluation.bucket_sums import CHECKED_ROWS, WRONG
from evalpipe.evaluation.design import Design
from evalpipe.evaluation.evaluate import Assessment, evaluate
from evalpipe.metrics.sweep import Floats, Integers
from evalpipe.results.document import CrossCheck, Threshold
from evalpipe.workers import Serial

Figures = dict[str, float]

_TOLERANCE = 1e-8
_MOST_CLASSES_IN_PAIRS = 12  # scikit-learn sorts the rows twice for each pair
# Where these are undefined, scikit-learn gives a stand-in number and no NaN.
_NEVER_NAN = ("mcc", "balanced_accuracy", "average_precision", "precision_weighted")


def cross_check(config: Config, predictions: Predictions, assessment: Assessment) -> CrossCheck:
    design = assessment.reduced.design
    frame = pl.concat(assessment.reduced.sums["checked", 0])
    sampled, note = design.rows * design.repeats > CHECKED_ROWS, None
    if sampled:
        kept = design.random(4).permutation(frame.height)[:CHECKED_ROWS]
        frame = frame[np.sort(kept)].drop(FOLD, GROUP, ROW, WRONG, strict=False)
        note = f"Both columns come from the same seeded sample of {frame.height:,} rows."
        first = next(iter(assessment.reduced.decisions[0]), None)
        if first and first.record.kind in ("fitted", "top"):
            note += " They use one cutoff for all of them."
        assessment = _on_sample(config, predictions, frame, first.record if first else None)
        design = assessment.reduced.design
    headline = design.candidates[0]
    threshold = next((decision.record for decision in assessment.reduced.decisions[0]), None)
    with warnings.catch_warnings(action="ignore"):
        theirs = _by_sklearn(frame, design, threshold)
    ours = {
        e.metric: e.value
        for e in assessment.evaluation.estimates
        if (e.model, e.resampling, e.slice, e.class_)
        == (headline.model, headline.resampling, None, None)
        and e.threshold in (None, threshold.name if threshold else None)
        and e.metric in theirs
    }
    shown = {
        id: None if math.isnan(theirs[id]) or (value is None and id in _NEVER_NAN) else theirs[id]
        for id, value in ours.items()
    }
    if differing := [id for id in ours if not _agree(ours[id], shown[id])]:
        pairs = "; ".join(f"{id}: {ours[id]} against {shown[id]}" for id in differing)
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


def _on_sample(
    config: Config, predictions: Predictions, frame: pl.DataFrame, threshold: Threshold | None
) -> Assessment:
    """Our own figures for the sample alone, through the same code as for all the rows."""
    dataset = predictions.dataset
    summary = dataset.summary.model_copy(update={"group": None})
    dataset = replace(dataset, summary=summary, streaming=False, slicings=[], periods=None)
    fixed = {threshold.name: threshold.cutoff} if threshold and threshold.cutoff is not None else {}
    plain = {"thresholds": fixed, "gates": [], "intervals": Intervals(replicates=100)}
    sample = Predictions(dataset, [frame.clone], predictions.candidates[:1])
    return evaluate(config.model_copy(update=plain), sample, Serial())


def _by_sklearn(frame: pl.DataFrame, design: Design, threshold: Threshold | None) -> Figures:
    candidate, positive = design.candidates[0], design.positive
    key, labelled = (candidate.model, candidate.resampling), candidate.output == "label"
    label = frame[LABEL].to_numpy().astype(int)
    weight = frame[WEIGHT].to_numpy() if design.weighted else np.ones(frame.height)
    weight = weight / design.repeats
    fold = frame[FOLD].to_numpy() if design.folds > 1 else np.zeros(frame.height)
    flipped = candidate.higher == "negative"
    if positive is None and not labelled:
        output = frame[[output_column(*key, k) for k in range(len(design.classes))]].to_numpy()
    else:
        output = frame[output_column(*key)].to_numpy()
    score = -output if flipped else output

    if positive is None:
        figures = _of_classes(label, output if labelled else score.argmax(axis=1), weight)
        if not labelled:
            figures |= _of_class_scores(label, score, weight, fold, design)
    else:
        label, figures = (label == positive).astype(int), {}
        if labelled:
            figures = _of_two_classes(label, output == positive, weight)
        elif threshold and threshold.kind == "fixed":
            flagged = output < threshold.cutoff if flipped else output >= threshold.cutoff
            figures = _of_two_classes(label, flagged, weight)
        elif threshold:
            figures = _of_two_classes(label, np.abs(label - frame[WRONG].to_numpy()), weight)
        if not labelled:
            figures |= _of_scores(label, score, weight, fold)
    if candidate.output == "probability":
        from sklearn.metrics import brier_score_loss, log_loss

        known = {"sample_weight": weight, "labels": range(len(design.classes))}
        figures |= {
            "brier": brier_score_loss(label, score, **known),
            "log_loss": log_loss(label, score, **known),
        }
    return {id: float(value) for id, value in figures.items()}


def _of_labels(actual: Integers, predicted: Integers, weight: Floats) -> Figures:
    from sklearn import metrics

    scorers = {
        "accuracy": metrics.accuracy_score,
        "error_rate": metrics.zero_one_loss,
        "balanced_accuracy": metrics.balanced_accuracy_score,
        "kappa": metrics.cohen_kappa_score,
        "mcc": metrics.matthews_corrcoef,
    }
    return {id: scorer(actual, predicted, sample_weight=weight) for id, scorer in scorers.items()}


def _of_two_classes(label: Integers, flagged: Any, weight: Floats) -> Figures:
    from sklearn import metrics

    # A row that is flagged in part, in a tie for the last places, becomes two rows.
    parts = np.r_[weight * flagged, weight * (1 - flagged)]
    actual, predicted = np.tile(label, 2)[parts > 0], np.repeat([1, 0], len(label))[parts > 0]
    weight = parts[parts > 0]
    known = {"labels": [0, 1], "sample_weight": weight}
    counts = metrics.confusion_matrix(actual, predicted, **known).ravel()
    (npv, precision), (specificity, recall), (_, f1), _ = metrics.precision_recall_fscore_support(
        actual, predicted, zero_division=np.nan, **known
    )
    return {
        **dict(zip(("tn", "fp", "fn", "tp"), counts, strict=True)),
        **_of_labels(actual, predicted, weight),
        "precision": precision,
        "recall": recall,
        "specificity": specificity,
        "npv": npv,
        "fpr": 1 - specificity,
        "fnr": 1 - recall,
        "f1": f1,
    }


def _of_classes(label: Integers, predicted: Integers, weight: Floats) -> Figures:
    from sklearn.metrics import precision_recall_fscore_support

    figures = _of_labels(label, predicted.astype(int), weight)
    for how in ("macro", "weighted"):
        values = precision_recall_fscore_support(
            label, predicted, average=how, sample_weight=weight, zero_division=np.nan
        )
        figures |= {f"{id}_{how}": values[i] for i, id in enumerate(("precision", "recall", "f1"))}
    return figures


def _fold_mean(
    scorer: Callable[..., float], label: Integers, score: Floats, weight: Floats, fold: Any
) -> float:
    values = [
        scorer(label[rows], score[rows], sample_weight=weight[rows])
        for rows in (fold == each for each in np.unique(fold))
        if label[rows].any() and not label[rows].all()
    ]
    return float(np.nanmean(values))


def _of_scores(label: Integers, score: Floats, weight: Floats, fold: Any) -> Figures:
    from sklearn.metrics import average_precision_score, roc_auc_score, roc_curve

    def ks(*arguments: Any, **options: Any) -> float:
        fpr, tpr, _ = roc_curve(*arguments, **options)
        return float(np.abs(tpr - fpr).max())

    scorers = {"roc_auc": roc_auc_score, "average_precision": average_precision_score}
    figures = {id: _fold_mean(scorer, label, score, weight, fold) for id, scorer in scorers.items()}
    figures["ks"] = _fold_mean(ks, label, score, weight, np.zeros_like(fold))
    return figures | {"gini": 2 * figures["roc_auc"] - 1}


def _of_class_scores(
    label: Integers, score: Floats, weight: Floats, fold: Any, design: Design
) -> Figures:
    from sklearn.metrics import average_precision_score, roc_auc_score

    figures, classes = {}, len(design.classes)
    sizes = np.bincount(label, weight, classes)
    for id, scorer in (("roc_auc", roc_auc_score), ("average_precision", average_precision_score)):
        values = np.array(
            [_fold_mean(scorer, label == k, score[:, k], weight, fold) for k in range(classes)]
        )
        figures[f"{id}_macro"] = np.nanmean(values)
        figures[f"{id}_weighted"] = np.nansum(values * sizes) / sizes[np.isfinite(values)].sum()
    complete = all(len(np.unique(label[fold == each])) == classes for each in np.unique(fold))
    normalised = np.allclose(score.sum(axis=1), 1)
    if complete and normalised and not design.weighted and classes <= _MOST_CLASSES_IN_PAIRS:
        pairs = partial(roc_auc_score, multi_class="ovo")
        figures["roc_auc_ovo"] = _fold_mean(
            lambda y, s, **_: pairs(y, s), label, score, weight, fold
        )
    return figures
