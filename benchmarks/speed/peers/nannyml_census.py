"""NannyML's CBPE and univariate drift on the census batches: python nannyml_census.py TABLE"""

import sys

import nannyml
import pandas as pd

table = pd.read_parquet(sys.argv[1])
table["flagged"] = (table["s"] >= 0.5).astype(int)
reference, later = table[table["batch"] == 0], table[table["batch"] > 0]
cbpe = nannyml.CBPE(
    problem_type="classification_binary",
    metrics=["roc_auc", "accuracy", "f1"],
    y_pred_proba="s",
    y_pred="flagged",
    y_true="y",
    chunker=nannyml.SizeBasedChunker(5000, incomplete="keep"),
)
found = cbpe.fit(reference).estimate(later).filter(period="analysis").to_df()
found.xs("value", axis=1, level=1).to_csv("cbpe.csv", index=False)
features = [name for name in table if name.isupper()]
drift = nannyml.UnivariateDriftCalculator(column_names=features, chunk_size=5000)
drift.fit(reference).calculate(later)
