"""The per-class report and four metrics of many classes from scikit-learn, with no intervals."""

import sys

import numpy as np
import polars as pl
from sklearn import metrics

table = pl.read_parquet(sys.argv[1])
label, scores = table["y"].to_numpy(), table["p"].explode().to_numpy().reshape(len(table), -1)
metrics.classification_report(label, scores.argmax(axis=1))
metrics.log_loss(label, scores)
metrics.top_k_accuracy_score(label, scores, k=5)
metrics.roc_auc_score(label, scores, multi_class="ovr")
metrics.average_precision_score(label[:, None] == np.arange(scores.shape[1]), scores)
