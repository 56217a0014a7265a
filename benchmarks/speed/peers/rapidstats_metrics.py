"""Point metrics and curves from rapidstats: no intervals and no report."""

import sys

import polars as pl
from rapidstats import metrics

table = pl.read_parquet(sys.argv[1], columns=["label", "a"])
label, score = table["label"].cast(pl.Boolean), table["a"]
metrics.confusion_matrix(label, score >= 0.5)
metrics.roc_auc(label, score)
metrics.average_precision(label, score)
metrics.max_ks(label, score)
metrics.brier_loss(label, score)
metrics.confusion_matrix_at_thresholds(
    label,
    score,
    thresholds=[step / 200 for step in range(200)],
    metrics=["tpr", "fpr", "precision"],
)
