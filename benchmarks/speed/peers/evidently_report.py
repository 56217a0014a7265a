"""Evidently's classification report, of a file of scores or else of one forest."""

import sys

import pandas as pd
from evidently import BinaryClassification, DataDefinition, Dataset, Report
from evidently.presets import ClassificationPreset

if sys.argv[1:]:
    table = pd.read_parquet(sys.argv[1], columns=["label", "a"])
else:
    from sklearn.datasets import load_breast_cancer
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.model_selection import train_test_split

    x, y = load_breast_cancer(return_X_y=True)
    x_train, x_test, y_train, y_test = train_test_split(x, 1 - y, test_size=0.3, random_state=42)
    forest = RandomForestClassifier(random_state=42).fit(x_train, y_train)
    table = pd.DataFrame({"label": y_test, "a": forest.predict_proba(x_test)[:, 1]})

task = BinaryClassification(target="label", prediction_probas="a")
dataset = Dataset.from_pandas(table, data_definition=DataDefinition(classification=[task]))
Report([ClassificationPreset()]).run(dataset).save_html("evidently.html")
