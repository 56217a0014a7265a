import numpy as np
import polars as pl
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import evalpipe
from evalpipe.errors import InputError

LOGISTIC = {"estimator": "sklearn.linear_model.LogisticRegression"}
PROSE = {"preprocess": {"text": ["note"]}}
SPLIT = {"method": "column", "column": "part", "test": "test"}


@pytest.fixture(scope="module")
def notes():
    random = np.random.default_rng(0)
    y = random.integers(2, size=400)
    words = np.array([f"word{letter}{n}" for letter in "ab" for n in range(150)])
    note = [" ".join(words[random.integers(k * 100, 200 + k * 100, 6)]) for k in y]
    part = ["train"] * 300 + ["test"] * 100
    return pl.DataFrame({"y": y, "note": note, "part": part})


def run(table, model, **keys):
    return evalpipe.run(
        {"dataset": {"target": "y"}, "split": SPLIT, "models": {"m": model}, **keys}, table
    )


def test_the_words_are_learnt_from_training_rows_alone(notes):
    theirs = make_pipeline(TfidfVectorizer(), LogisticRegression())
    theirs.fit(notes["note"][:300].to_list(), notes["y"][:300].to_numpy())
    expected = theirs.predict_proba(notes["note"][300:].to_list())[:, 1]
    assert run(notes, LOGISTIC | PROSE).predictions["m"].to_numpy() == pytest.approx(expected)


@pytest.mark.parametrize("estimator", ["sklearn.naive_bayes.GaussianNB", "sklearn.svm.LinearSVC"])
def test_beside_other_features_and_resampled(notes, estimator):
    table = notes.with_columns(size=pl.int_range(400) % 7, plan=pl.Series(["a", None] * 200))
    table = table.with_columns(note=pl.when(pl.int_range(400) > 3).then("note"))
    results = run(table, {"estimator": estimator} | PROSE, resampling=["oversample"])
    assert results.value("roc_auc") > 0.8


def test_prose_that_is_not_declared_is_noticed(notes):
    with pytest.raises(InputError, match=r"text: \[note\]"):
        run(notes, LOGISTIC)
    table = notes.with_columns(size=pl.int_range(400) % 7)
    repeated = table.with_columns(note=pl.col("note").gather(pl.int_range(400) % 120))
    few = table.with_columns(note=pl.col("note").gather(pl.int_range(400) % 6))
    raised = [
        "undeclared-text" in run(x, LOGISTIC).findings["code"] for x in (table, repeated, few)
    ]
    assert raised == [True, True, False]


def test_banking(shared_data):
    config = {
        "dataset": {"path": shared_data / "banking77_train.csv", "target": "category"},
        "split": {"method": "file", "path": shared_data / "banking77_test.csv"},
        "models": {"m": LOGISTIC | {"preprocess": {"text": ["text"]}}},
    }
    assert evalpipe.run(config).value("accuracy") == pytest.approx(0.876948, abs=0.002)
