"""Metrics of how well the scores order the rows, whatever the cutoff."""

import numpy as np

from evalpipe.metrics.arrays import Floats, divide
from evalpipe.metrics.confusion import ONE_CLASS
from evalpipe.metrics.metric import Metric
from evalpipe.metrics.sweep import Sweep


def roc_auc(sweep: Sweep) -> Floats:
    """The share of (positive, negative) pairs in the right order; a tie counts half."""
    ordered = sweep.total(sweep.neg * (sweep.tp - sweep.pos / 2))
    return divide(ordered, sweep.positives * sweep.negatives)


def average_precision(sweep: Sweep) -> Floats:
    """Precision at each positive's own score, averaged: a step sum, not a trapezoid."""
    flagged = np.maximum(sweep.tp + sweep.fp, np.finfo(float).tiny)
    # With no negatives any order would score 1.
    positives = sweep.positives * (sweep.negatives > 0)
    return divide(sweep.total(sweep.pos * (sweep.tp / flagged)), positives)


def ks(sweep: Sweep) -> Floats:
    """The two-sample Kolmogorov–Smirnov distance between the classes' scores."""
    lead = sweep.tp * sweep.spread(sweep.negatives) - sweep.fp * sweep.spread(sweep.positives)
    return divide(sweep.largest(np.abs(lead)), sweep.positives * sweep.negatives)


def _roc_auc_bin_error(sweep: Sweep, mixed: Floats) -> Floats:
    """Pairs in one bin count half, and could count 0 or 1."""
    pairs = sweep.total(mixed * sweep.pos * sweep.neg)
    return divide(pairs / 2, sweep.positives * sweep.negatives)


def _average_precision_bin_error(sweep: Sweep, mixed: Floats) -> Floats:
    """A positive's precision is best ahead of its bin's negatives, and worst behind them."""
    best = divide(sweep.tp, sweep.tp + sweep.fp - sweep.neg)
    worst = divide(sweep.tp - sweep.pos, sweep.tp - sweep.pos + sweep.fp)
    room = np.where(sweep.fp > 0, np.nan_to_num(best - worst), 0)
    return divide(sweep.total(mixed * sweep.pos * room), sweep.positives)


def _ks_bin_error(sweep: Sweep, mixed: Floats) -> Floats:
    """Inside a bin, the gap can pass both its ends by the smaller of the classes' shares."""
    shares = np.minimum(
        divide(sweep.pos, sweep.spread(sweep.positives)),
        divide(sweep.neg, sweep.spread(sweep.negatives)),
    )
    return sweep.largest(mixed * shares)


METRICS = (
    Metric(
        id="roc_auc",
        plainly="how well the scores put positive cases ahead of the others, "
        "from 0.5 for guessing to 1.",
        definition="How often a positive row outranks a negative one, with ties counting half.",
        name="ROC AUC",
        synonyms=("AUC", "AUROC", "c-statistic"),
        kind="ranking",
        interval="delong",
        of_sweep=roc_auc,
        bin_error=_roc_auc_bin_error,
        fold_mean=True,
        notation=r"P(s_{+} > s_{-}) + \frac{1}{2} P(s_{+} = s_{-})",
        undefined=ONE_CLASS,
        use="To compare how well models rank before any cutoff is chosen; 0.5 is chance.",
        misleads="It averages over cutoffs nobody would use, and is blind to prevalence and "
        "calibration.",
        example="Dividing every probability by ten leaves it unchanged.",
    ),
    Metric(
        id="gini",
        plainly="how well the scores put positive cases first, from 0 for guessing to 1.",
        definition="Twice the ROC AUC, less 1.",
        name="Gini coefficient",
        is_surname=True,
        synonyms=("accuracy ratio", "Somers' D"),
        kind="ranking",
        range=(-1, 1),
        interval="delong",
        of_sweep=lambda sweep: 2 * roc_auc(sweep) - 1,
        bin_error=lambda sweep, mixed: 2 * _roc_auc_bin_error(sweep, mixed),
        fold_mean=True,
        notation=r"2 \cdot \mathrm{AUC} - 1",
        for_many="not given",
        undefined=ONE_CLASS,
        use="Where credit scoring's scale is expected: 0 is chance and 1 is perfect.",
        misleads="It is ROC AUC on another scale, not a second piece of evidence.",
        example="A ROC AUC of 0.8 is a Gini of 0.6.",
    ),
    Metric(
        id="ks",
        plainly="how far the best cutoff separates the classes, from 0 for guessing to 1.",
        definition="The widest gap between recall and the false positive rate at any cutoff.",
        name="KS statistic",
        synonyms=("Kolmogorov–Smirnov distance",),
        kind="ranking",
        interval="debiased",
        is_maximum=True,
        of_sweep=ks,
        bin_error=_ks_bin_error,
        fold_mean=False,  # the maximum of a small fold runs far too high, so the folds are pooled
        notation=r"\max_t \left| \mathrm{TPR}(t) - \mathrm{FPR}(t) \right|",
        for_many="not given",
        undefined=ONE_CLASS,
        use="To see how far apart the classes are at the cutoff that separates them best.",
        misleads="That cutoff is picked on the same rows, so it runs high on small samples. It is "
        "as high for reversed scores.",
        example="Random scores for 50 rows of each class give about 0.16, not 0.",
    ),
    Metric(
        id="average_precision",
        plainly="how often flagged cases are truly positive, averaged over cutoffs.",
        definition="The mean of the precision on reaching each positive row, by score.",
        name="Average precision",
        synonyms=("AP", "PR AUC"),
        kind="ranking",
        interval="debiased",
        of_sweep=average_precision,
        bin_error=_average_precision_bin_error,
        fold_mean=True,
        notation=r"\sum_i (\mathrm{recall}_i - \mathrm{recall}_{i-1}) \cdot \mathrm{precision}_i",
        undefined=ONE_CLASS,
        use="When positives are rare and the top of the ranking is what gets acted on.",
        misleads="Its chance level is the prevalence, so it does not compare across data sets.",
        example="0.3 is thirty times chance at 1% prevalence, and no better than chance at 30%.",
    ),
)
