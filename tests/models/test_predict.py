import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.svm import LinearSVC

from evalpipe import workers
from evalpipe.data.tables import FOLD, LABEL, ROW
from evalpipe.errors import InputError
from evalpipe.tasks.task import output_column
from tests.models.tables import LOGISTIC, TREE, arrays, numbers, run

FITTED = {"best": {"maximize": "f1"}}
INNER = StratifiedKFold(5, shuffle=True, random_state=0)


class Fixed(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def predict(self, X):
        return (X[:, 0] > 0.5).astype(int)


class Broken(Fixed):
    def predict_proba(self, X):
        return np.full((len(X), 2), np.nan)


@pytest.mark.parametrize(
    ("positive", "expected"),
    [
        ("benign", {("none", 0.5): [107, 4, 1, 59], ("smote", 0.5): [105, 2, 3, 61]}),
        ("malignant", {("none", 0.5): [59, 1, 4, 107], ("none", 0.4): [61, 2, 2, 106]}),
    ],
)
def test_the_known_breast_cancer_figures(tmp_path, positive, expected):
    done = run(
        tmp_path,
        None,
        {"estimator": "sklearn.ensemble.RandomForestClassifier"},
        dataset={"builtin": "breast_cancer", "positive": positive},
        seed=42,
        split={"test_size": 0.3, "stratify": False},
        resampling=["none", "smote"],
    )
    actual = done.table[LABEL].to_numpy() == done.predictions.dataset.summary.classes.index(
        positive
    )
    for (resampling, cutoff), counts in expected.items():
        flagged = done.output(resampling) >= cutoff
        cells = [flagged & actual, flagged & ~actual, ~flagged & actual, ~flagged & ~actual]
        assert [cell.sum() for cell in cells] == counts
    assert roc_auc_score(actual, done.output()) == pytest.approx(0.9968, abs=5e-5)
    if positive == "malignant":
        assert average_precision_score(actual, done.output()) == pytest.approx(0.9949, abs=5e-5)


def test_scores_alone_pass_through_without_scikit_learn(tmp_path):
    numbers().write_parquet(tmp_path / "scored.parquet")
    script = f"""
import sys
from pathlib import Path
import polars as pl
from tests.models.tables import run
import evalpipe.checks.rows.leakage
folder = Path({str(tmp_path)!r})
done = run(folder, pl.read_parquet(folder / "scored.parquet"), {{"scores": "a"}})
assert done.splits is None
assert done.predictions.partitions is done.predictions.dataset.partitions
assert "sklearn" not in sys.modules
"""
    root = __file__.rpartition("tests")[0]
    assert subprocess.run([sys.executable, "-c", script], cwd=root).returncode == 0


def test_score_columns_are_judged_on_the_test_rows_of_each_repeat(tmp_path):
    table = numbers().with_columns(old=pl.col("a") * 2)
    models = {"old": {"scores": "old"}, "m": LOGISTIC}
    done = run(tmp_path, table, models=models, split={"method": "kfold", "repeats": 2})
    assert [each.model for each in done.predictions.candidates] == ["old", "m"]
    assert done.table[FOLD].unique().to_list() == list(range(10))
    assert np.bincount(done.table[ROW]).tolist() == [2] * 200
    assert done.output(model="old").tolist() == table["old"].gather(done.table[ROW]).to_list()
    assert not {"a", "b"} & set(done.table.columns)


def test_the_positive_class_may_sort_first(tmp_path):
    table = numbers()
    done = run(tmp_path, table, dataset={"positive": "no"})
    features, label = arrays(table, done.fold.train)
    oracle = LogisticRegression().fit(features, label)
    assert done.output() == pytest.approx(
        oracle.predict_proba(arrays(table, done.fold.test)[0])[:, 0]
    )
    on_training = roc_auc_score(label == "no", oracle.predict_proba(features)[:, 0])
    assert done.candidate.train_roc_auc == pytest.approx(on_training)


@pytest.mark.parametrize(("positive", "sign"), [("yes", 1), ("no", -1)])
def test_a_margin_rises_towards_the_positive_class(tmp_path, positive, sign):
    table = numbers()
    done = run(
        tmp_path, table, {"estimator": "sklearn.svm.LinearSVC"}, dataset={"positive": positive}
    )
    oracle = LinearSVC(random_state=0).fit(*arrays(table, done.fold.train))
    assert done.candidate.output == "score"
    margins = oracle.decision_function(arrays(table, done.fold.test)[0])
    assert done.output() == pytest.approx(sign * margins)


def test_an_estimator_that_only_predicts_gives_labels(tmp_path):
    table = numbers()
    done = run(tmp_path, table, given=Fixed())
    said = np.array(done.predictions.dataset.summary.classes)[done.output()]
    assert done.candidate.output == "label"
    assert ((said == "yes") == (table["a"].to_numpy()[done.fold.test] > 0.5)).all()


def test_missing_outputs_are_an_error(tmp_path):
    with pytest.raises(InputError, match=r"Training Broken failed .*missing or infinite"):
        run(tmp_path, numbers(), given=Broken())


def test_a_class_that_training_lacks_gets_probability_zero(tmp_path):
    table = numbers().with_columns(
        y=pl.Series(["p", "r"] * 95 + ["q"] * 10), part=pl.Series(["fit"] * 150 + ["test"] * 50)
    )
    done = run(tmp_path, table, split={"method": "column", "column": "part", "test": "test"})
    classes = done.predictions.dataset.summary.classes
    oracle = LogisticRegression().fit(*arrays(table, done.fold.train))
    expected = oracle.predict_proba(arrays(table, done.fold.test)[0])
    assert not done.output(class_index=classes.index("q")).any()
    assert done.output(class_index=classes.index("r")) == pytest.approx(expected[:, 1])
    assert "No training row was of class 'q'" in done.notes


def test_weights_reach_the_estimator_or_a_note_says_not(tmp_path, fits):
    table = numbers().with_columns(w=pl.int_range(1, 201) / 10)
    done = run(tmp_path, table, dataset={"weight": "w"})
    assert fits[0][2].tolist() == table["w"].gather(done.fold.train).to_list()
    knn = {"estimator": "sklearn.neighbors.KNeighborsClassifier"}
    assert "takes no row weights" in run(tmp_path, table, knn, dataset={"weight": "w"}).notes


def test_a_warning_is_said_once_and_in_words(tmp_path):
    done = run(
        tmp_path,
        numbers(),
        LOGISTIC | {"params": {"max_iter": 1}},
        split={"method": "kfold"},
        resampling=["none", "oversample"],
    )
    assert done.notes.count("did not converge") == 1


def test_lightgbm_trains_quietly_and_weighs_the_positive_class(tmp_path, capfd):
    def boosted(weight):
        params = {"n_estimators": 20, "scale_pos_weight": weight}
        model = {"estimator": "lightgbm.LGBMClassifier", "params": params}
        return run(tmp_path, numbers(), model, dataset={"positive": "no"}).output().mean()

    assert boosted(10) > boosted(1) + 0.05
    assert capfd.readouterr().out == ""


@pytest.mark.parametrize("method", ["sigmoid", "isotonic"])
def test_calibration_is_scikit_learns_on_inner_folds(tmp_path, method):
    table = numbers()
    done = run(tmp_path, table, {"estimator": "sklearn.svm.LinearSVC", "calibrate": method})
    oracle = CalibratedClassifierCV(LinearSVC(), method=method, cv=INNER, ensemble=False)
    oracle.fit(*arrays(table, done.fold.train))
    expected = oracle.predict_proba(arrays(table, done.fold.test)[0])[:, 1]
    assert done.candidate.output == "probability"
    assert done.output() == pytest.approx(expected, abs=1e-6)


def test_calibration_undoes_the_shift_of_resampling(tmp_path):
    models = {"raw": LOGISTIC, "m": LOGISTIC | {"calibrate": "sigmoid"}}
    done = run(tmp_path, numbers(1000, share=0.1), models=models, resampling=["oversample"])
    assert done.output("oversample", "raw").mean() > 0.3
    assert done.output("oversample").mean() == pytest.approx(0.1, abs=0.03)


def test_inner_scores_are_out_of_fold_within_the_training_rows(tmp_path):
    table = numbers()
    done = run(tmp_path, table, thresholds=FITTED)
    features, label = arrays(table, done.fold.train)
    expected = cross_val_predict(
        LogisticRegression(), features, label, cv=INNER, method="predict_proba"
    )[:, 1]
    inner = done.predictions.inner[output_column("m")].sort(output_column("m"))
    assert inner[output_column("m")].to_numpy() == pytest.approx(np.sort(expected))
    classes = np.array(done.predictions.dataset.summary.classes)
    assert (classes[inner[LABEL]] == label[np.argsort(expected)]).all()
    assert run(tmp_path, table, thresholds={"budget": {"top": 5}}).predictions.inner == {}


def test_test_labels_change_no_score(tmp_path):
    table = numbers().with_columns(part=pl.Series(["fit"] * 150 + ["test"] * 50))
    changed = table.with_columns(y=pl.concat([table["y"][:150], table["y"][150:].reverse()]))
    first, second = (
        run(
            tmp_path,
            rows,
            LOGISTIC | {"search": {"params": {"C": [0.01, 1]}}, "calibrate": "sigmoid"},
            split={"method": "column", "column": "part", "test": "test"},
            resampling=["smote"],
            thresholds=FITTED,
        )
        for rows in (table, changed)
    )
    column = output_column("m", "smote")
    assert not first.table[LABEL].equals(second.table[LABEL])
    assert first.table[column].equals(second.table[column])
    assert first.predictions.inner[column].equals(second.predictions.inner[column])


def test_oversampled_copies_never_cross_an_inner_fold(tmp_path):
    noise = numbers(600, share=0.2).with_columns(pl.col("y").shuffle(1))
    done = run(tmp_path, noise, TREE, resampling=["oversample"], thresholds=FITTED)
    (inner,) = done.predictions.inner.values()
    assert len(inner) == 450
    auc = roc_auc_score(inner[LABEL], inner[output_column("m", "oversample")])
    assert auc == pytest.approx(0.5, abs=0.08)


def test_processes_give_the_same_results_and_warnings(tmp_path, monkeypatch):
    model = LOGISTIC | {"params": {"max_iter": 2}}
    settings = {"split": {"method": "kfold", "repeats": 3}, "resampling": ["none", "class_weight"]}
    serial = run(tmp_path, numbers(), model, **settings)
    monkeypatch.setattr(workers, "WORTH_PROCESSES_SECONDS", 1e-4)
    with workers.open_workers(2) as pool:
        parallel = run(tmp_path, numbers(), model, workers=pool, **settings)
    assert parallel.table.equals(serial.table)
    assert parallel.predictions.candidates == serial.predictions.candidates
