import joblib
import numpy as np
import polars as pl
import pytest
import skops.io
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB

from evalpipe.errors import InputError
from evalpipe.models.checks import Trust
from tests.models.tables import LOGISTIC, numbers, run

TABLE = numbers()
FEATURES, LABELS = TABLE["b", "a"], TABLE["y"].to_numpy()


class Custom(GaussianNB):
    pass


def saved(folder, estimator):
    skops.io.dump(estimator, folder / "model.skops")
    return {"file": str(folder / "model.skops")}


def test_features_and_classes_are_matched_by_name(tmp_path):
    fitted = LogisticRegression().fit(FEATURES, np.char.upper(LABELS.astype(str)))
    table = TABLE.rename({"a": "A"}).with_columns(unused=pl.lit("x"))
    done = run(tmp_path, table, saved(tmp_path, fitted), dataset={"positive": "no"})
    assert done.splits is None
    assert done.output() == pytest.approx(fitted.predict_proba(FEATURES)[:, 0])


def test_beside_a_trained_model_it_sees_the_test_rows(tmp_path):
    fitted = GaussianNB().fit(FEATURES, LABELS)
    done = run(tmp_path, TABLE, models={"m": saved(tmp_path, fitted), "new": LOGISTIC})
    assert [each.kind for each in done.predictions.candidates] == ["file", "trained"]
    assert done.output() == pytest.approx(fitted.predict_proba(FEATURES[done.fold.test])[:, 1])


def test_other_class_names_are_never_guessed(tmp_path):
    fitted = GaussianNB().fit(FEATURES, (LABELS == "no").astype(int))
    model = saved(tmp_path, fitted)
    with pytest.raises(InputError, match=r"which is which, as in classes: {0: CLASS, 1: CLASS}"):
        run(tmp_path, TABLE, model)
    done = run(tmp_path, TABLE, model | {"classes": {0: "yes", 1: "no"}})
    assert done.output() == pytest.approx(fitted.predict_proba(FEATURES)[:, 0])


def test_built_in_data_keeps_scikit_learns_numbering(tmp_path):
    features, target = load_breast_cancer(return_X_y=True)
    fitted = GaussianNB().fit(features, target)
    dataset = {"builtin": "breast_cancer", "positive": "malignant"}
    done = run(tmp_path, None, saved(tmp_path, fitted), dataset=dataset)
    assert done.output() == pytest.approx(fitted.predict_proba(features)[:, 0])


@pytest.mark.parametrize(
    ("estimator", "said"),
    [
        (GaussianNB().fit(FEATURES.rename({"a": "age"}), LABELS), "needs 'age'"),
        (GaussianNB().fit(FEATURES.to_numpy()[:, :1], LABELS), "takes 1 unnamed features"),
        (GaussianNB(), "not a fitted classifier"),
    ],
)
def test_a_model_that_does_not_suit_the_data(tmp_path, estimator, said):
    with pytest.raises(InputError, match=said):
        run(tmp_path, TABLE, saved(tmp_path, estimator))


def test_untrusted_types_are_listed_until_allowed(tmp_path):
    model, name = saved(tmp_path, Custom().fit(FEATURES, LABELS)), f"{__name__}.Custom"
    with pytest.raises(InputError, match=f"--trust-type {name}"):
        run(tmp_path, TABLE, model, trust=Trust(pickle=True))
    assert len(run(tmp_path, TABLE, model, trust=Trust(types=(name,))).table) == 200


def test_a_pickle_needs_trust_whatever_it_is_called(tmp_path):
    for name in ("model.joblib", "model.skops"):
        joblib.dump(GaussianNB().fit(FEATURES, LABELS), tmp_path / name)
    model = {"file": str(tmp_path / "model.joblib")}
    with pytest.raises(InputError, match="--trust-pickle"):
        run(tmp_path, TABLE, model)
    with pytest.raises(InputError, match=r"skops\.io\.dump"):
        run(tmp_path, TABLE, {"file": str(tmp_path / "model.skops")})
    assert len(run(tmp_path, TABLE, model, trust=Trust(pickle=True)).table) == 200
