"""Point metrics and curves from scikit-learn: no intervals and no report."""

import sys

import polars as pl
from sklearn import metrics

table = pl.read_parquet(sys.argv[1], columns=["label", "a"])
label, score = table["label"].to_numpy(), table["a"].to_numpy()
flagged = (score >= 0.5).astype(label.dtype)
for of_labels in (
    metrics.confusion_matrix,
    metrics.accuracy_score,
    metrics.balanced_accuracy_score,
    metrics.precision_recall_fscore_support,
    metrics.cohen_kappa_score,
    metrics.matthews_corrcoef,
):
    of_labels(label, flagged)
for of_scores in (
    metrics.roc_auc_score,
    metrics.average_precision_score,
    metrics.roc_curve,
    metrics.precision_recall_curve,
    metrics.brier_score_loss,
    metrics.log_loss,
):
    of_scores(label, score)
