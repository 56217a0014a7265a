"""scikit-learn's estimators that hold others, against the same estimators called directly."""

import joblib
import numpy as np
import polars as pl
import pytest
import sklearn
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import RandomForestClassifier, StackingClassifier, VotingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, make_scorer, precision_score, recall_score
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    TunedThresholdClassifierCV,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC

import evalpipe
from evalpipe.errors import InputError
from tests.models.tables import LOGISTIC, called, catboost, numbers, run

TABLE = numbers(300).with_columns(pl.col("y").replace({"yes": "fraud", "no": "ok"}))
FEATURES, LABELS = TABLE["a", "b"].to_pandas(), TABLE["y"].to_numpy().astype(str)
CONFIG = {"dataset": {"target": "y", "positive": "fraud"}}
QUICK = {"intervals": {"replicates": 100}}
MEMBERS = [("linear", LogisticRegression()), ("bayes", GaussianNB())]


class Cautious(LogisticRegression):
    def predict(self, features):
        return self.classes_[(self.predict_proba(features)[:, 0] < 0.237) * 1]


def fixed(inner, threshold, **more):
    return FixedThresholdClassifier(inner, threshold=threshold, **more)


def with_catboosts_threshold():
    model = catboost().CatBoostClassifier(10, verbose=0, allow_writing_files=False)
    model.fit(FEATURES, LABELS).set_probability_threshold(0.6)
    return FrozenEstimator(model)


OWN_CUTOFFS = {
    "fixed": lambda: fixed(LogisticRegression(), 0.2, pos_label="fraud"),
    "on the other class": lambda: fixed(LogisticRegression(), 0.8),
    "with ties": lambda: fixed(KNeighborsClassifier(), 0.8),
    "with ties on this class": lambda: fixed(KNeighborsClassifier(), 0.2, pos_label="fraud"),
    "on the margin": lambda: fixed(LogisticRegression(), 1.5, response_method="decision_function"),
    "tuned": lambda: TunedThresholdClassifierCV(LogisticRegression(), cv=3),
    "tuned for this class": lambda: TunedThresholdClassifierCV(
        LogisticRegression(), scoring=make_scorer(f1_score, pos_label="fraud"), cv=3
    ),
    "tuned for the other class": lambda: TunedThresholdClassifierCV(
        LogisticRegression(), scoring=make_scorer(f1_score, pos_label="ok"), cv=3
    ),
    "tuned trees": lambda: TunedThresholdClassifierCV(RandomForestClassifier(10), cv=2),
    "in a pipeline": lambda: make_pipeline(StandardScaler(), fixed(GaussianNB(), 0.9)),
    "searched": lambda: GridSearchCV(fixed(GaussianNB(), 0.5), {"threshold": [0.8, 0.9]}, cv=2),
    "frozen inside": lambda: fixed(FrozenEstimator(GaussianNB().fit(FEATURES, LABELS)), 0.9),
    "margins": LinearSVC,
    "catboost": with_catboosts_threshold,
}


@pytest.mark.parametrize("positive", ["fraud", "ok"])
@pytest.mark.parametrize("kind", OWN_CUTOFFS)
def test_a_fitted_model_is_judged_at_its_own_cutoff(kind, positive):
    model = OWN_CUTOFFS[kind]().fit(FEATURES, LABELS)
    config = {"dataset": {"target": "y", "positive": positive}} | QUICK
    results, said = evalpipe.run(config, TABLE, fitted={"m": model}), model.predict(FEATURES)
    assert results.value("recall") == pytest.approx(recall_score(LABELS, said, pos_label=positive))
    assert results.value("precision") == pytest.approx(
        precision_score(LABELS, said, pos_label=positive)
    )


@pytest.mark.parametrize(("kind", "cutoff"), [("fixed", 0.2), ("on the other class", 0.2)])
def test_the_cutoff_is_the_one_that_the_author_wrote(kind, cutoff):
    model = OWN_CUTOFFS[kind]().fit(FEATURES, LABELS)
    results = evalpipe.run(CONFIG | QUICK, TABLE, fitted={"m": model})
    assert results.estimates.filter(metric="accuracy")["cutoff"].to_list() == [cutoff]


class WithARule(LogisticRegression):
    """It overrules one row that is far from the cutoff."""

    def predict(self, features):
        labels = super().predict(features)
        labels[self.predict_proba(features)[:, 0].argmax()] = self.classes_[-1]
        return labels


@pytest.mark.parametrize("kind", [Cautious, WithARule])
@pytest.mark.parametrize("is_fitted", [True, False])
def test_a_predict_that_follows_no_declared_cutoff_is_refused(kind, is_fitted):
    given = (
        {"fitted": {"m": kind().fit(FEATURES, LABELS)}}
        if is_fitted
        else {"estimators": {"m": kind()}}
    )
    with pytest.raises(InputError, match=r"differs from the cutoff 0.5.* under `thresholds`"):
        evalpipe.run(CONFIG | QUICK, TABLE, **given)


def test_the_cutoff_that_the_refusal_asks_for_gives_the_models_own_figures():
    model = Cautious().fit(FEATURES, LABELS)
    results = evalpipe.run(CONFIG | QUICK | {"thresholds": 0.237}, TABLE, fitted={"m": model})
    assert results.value("accuracy") == pytest.approx((model.predict(FEATURES) == LABELS).mean())


@pytest.mark.filterwarnings("ignore:.*probability.*:FutureWarning")
def test_a_margin_that_disagrees_with_its_probabilities_gets_a_note(tmp_path):
    model = SVC(probability=True, class_weight="balanced", random_state=0).fit(FEATURES, LABELS)
    differing = (model.predict(FEATURES) == "fraud") != (model.predict_proba(FEATURES)[:, 0] >= 0.5)
    TABLE.write_csv(path := tmp_path / "rows.csv")
    done = called(model, {"path": str(path), "positive": "fraud"})
    assert f"differs from the cutoff 0.5 on {differing.sum()} rows" in done.notes


@pytest.mark.parametrize(("kind", "noted"), [(WithARule, True), (LogisticRegression, False)])
def test_with_three_classes_a_predict_that_is_not_the_top_score_gets_a_note(tmp_path, kind, noted):
    table = TABLE.with_columns(y=np.digitize(TABLE["a"], [0, 1]))
    table.write_csv(path := tmp_path / "rows.csv")
    done = called(kind().fit(FEATURES, table["y"].to_numpy()), {"path": str(path)})
    assert ("passes over a higher score in 1 of these rows" in done.notes) == noted


def test_the_configs_threshold_wins_and_the_page_says_so():
    model = OWN_CUTOFFS["fixed"]().fit(FEATURES, LABELS)
    results = evalpipe.run(CONFIG | QUICK | {"thresholds": 0.6}, TABLE, fitted={"m": model})
    flagged = model.predict_proba(FEATURES)[:, 0] >= 0.6
    assert results.value("recall") == pytest.approx(flagged[LABELS == "fraud"].mean())
    assert "Its own cutoff is 0.2" in results._repr_html_()


@pytest.mark.parametrize(
    ("model", "oracle"),
    [
        (
            {"FixedThresholdClassifier": {"threshold": 0.2}},
            fixed(LogisticRegression(), 0.2),
        ),
        (
            {"FixedThresholdClassifier": {"threshold": 0.9, "pos_label": "ok"}},
            fixed(LogisticRegression(), 0.9, pos_label=False),
        ),
        (
            {"TunedThresholdClassifierCV": {"scoring": "f1"}},
            TunedThresholdClassifierCV(LogisticRegression(), scoring="f1"),
        ),
    ],
)
def test_a_trained_model_keeps_its_own_cutoff_in_each_fold(tmp_path, model, oracle):
    ((name, params),) = model.items()
    model = {
        "estimator": f"sklearn.model_selection.{name}",
        "params": params | {"estimator": LOGISTIC},
    }
    keys = {"split": {"method": "kfold", "folds": 3}}
    folds = run(tmp_path, TABLE, model, dataset={"positive": "fraud"}, **keys).splits.folds
    is_fraud, right = LABELS == "fraud", 0
    for fold in folds:
        fitted = clone(oracle).fit(FEATURES.iloc[fold.train], is_fraud[fold.train])
        right += (fitted.predict(FEATURES.iloc[fold.test]) == is_fraud[fold.test]).sum()
    results = evalpipe.run(CONFIG | QUICK | keys | {"models": {"m": model}}, TABLE)
    assert results.value("accuracy") == pytest.approx(right / len(LABELS))


def scaled():
    return make_pipeline(StandardScaler(), LogisticRegression())


def weighted_directly(model, features, label, weight):
    """Each holds one logistic regression, which is weighted while its scaler is not."""
    return scaled().fit(features, label, logisticregression__sample_weight=weight)


@pytest.mark.parametrize(
    ("model", "oracle"),
    [
        (StackingClassifier(MEMBERS), None),
        (VotingClassifier(MEMBERS, voting="soft"), None),
        (CalibratedClassifierCV(GaussianNB(), cv=3), None),
        (VotingClassifier([("a", scaled())], voting="soft"), weighted_directly),
        (GridSearchCV(scaled(), {"logisticregression__C": [1.0]}, cv=2), weighted_directly),
        (fixed(scaled(), 0.3), weighted_directly),
        (TunedThresholdClassifierCV(scaled(), cv=2), weighted_directly),
    ],
)
def test_weights_reach_the_estimators_inside(tmp_path, model, oracle):
    table = numbers().with_columns(w=1 + 5 * (pl.col("b") > 0.5))
    done = run(tmp_path, table, given=model, dataset={"weight": "w"})
    train = table[done.fold.train]
    given = train["a", "b"].to_numpy(), train["y"].to_numpy(), train["w"].to_numpy()
    fitted = (
        oracle(model, *given) if oracle else clone(model).fit(*given[:2], sample_weight=given[2])
    )
    expected = fitted.predict_proba(table[done.fold.test]["a", "b"].to_numpy())[:, 1]
    assert done.candidate.output == "probability"
    assert done.output() == pytest.approx(expected)
    assert "no row weights" not in done.notes


def test_an_ensemble_with_a_member_that_takes_no_weights_says_so(tmp_path):
    model = VotingClassifier([*MEMBERS, ("near", KNeighborsClassifier())], voting="soft")
    table = numbers().with_columns(w=2)
    assert "no row weights" in run(tmp_path, table, given=model, dataset={"weight": "w"}).notes


def test_a_frozen_model_is_not_trained_again():
    model = GaussianNB().fit(FEATURES[:50], LABELS[:50])
    results = evalpipe.run(CONFIG | QUICK, TABLE, {"m": FrozenEstimator(model)})
    assert results.predictions["m"].to_numpy() == pytest.approx(model.predict_proba(FEATURES)[:, 0])


def test_a_calibrator_round_a_frozen_model_is_trained_alone(tmp_path):
    inner = GaussianNB().fit(FEATURES[["b", "a"]][:50], LABELS[:50])
    model = CalibratedClassifierCV(FrozenEstimator(inner))
    done = run(tmp_path, TABLE, given=model, dataset={"positive": "fraud"})
    features = FEATURES[["b", "a"]]
    oracle = clone(model).fit(features.iloc[done.fold.train], LABELS[done.fold.train])
    assert done.output() == pytest.approx(oracle.predict_proba(features.iloc[done.fold.test])[:, 0])


def test_a_fitted_object_that_is_trained_again_gets_a_warning():
    model = GaussianNB().fit(FEATURES, LABELS)
    with pytest.warns(UserWarning, match=r"fitted=\{'m'") as caught:
        results = evalpipe.run(CONFIG | QUICK, TABLE, {"m": model})
    assert caught[0].filename == __file__
    assert "already fitted" in results._repr_html_()


@pytest.mark.parametrize(
    ("version", "cure"),
    [("1.6.0", "pip install 'scikit-learn==1.6.0'"), ("1.3.2", "under `scores`")],
)
@pytest.mark.parametrize("breaks", ["never", "on loading", "on predicting"])
def test_another_version_is_named_with_the_cure(tmp_path, monkeypatch, version, cure, breaks):
    model = scaled().fit(FEATURES, LABELS)
    if breaks == "on predicting":
        del model[0].scale_
    with monkeypatch.context() as patched:
        patched.setattr(sklearn.base, "__version__", version)
        joblib.dump(model, path := tmp_path / "m.pkl")
    if breaks == "on loading":
        path.write_bytes(path.read_bytes().replace(b"LogisticRegression", b"LogisticRegressiom"))
    config = CONFIG | QUICK | {"models": {"m": {"file": str(path)}}}
    if breaks == "never":
        said = evalpipe.run(config, TABLE, trust_pickle=True)._document.candidates[0].notes
    else:
        with pytest.raises(InputError) as error:
            evalpipe.run(config, TABLE, trust_pickle=True)
        said = [str(error.value)]
    assert [cure in note for note in said if f"saved with scikit-learn {version}" in note] == [True]


def test_a_pipeline_is_shown_as_its_steps_with_what_was_changed():
    from sklearn.compose import make_column_transformer

    columns = make_column_transformer(
        (StandardScaler(with_mean=False), ["a"]), ("passthrough", ["b"])
    )
    model = make_pipeline(columns, LogisticRegression(C=0.25, tol=1e-4)).fit(FEATURES, LABELS)
    results = evalpipe.run(CONFIG | QUICK, TABLE, fitted={"m": model})
    steps = [(s.depth, s.description, s.columns) for s in results._document.candidates[0].steps]
    assert steps == [
        (0, "ColumnTransformer()", []),
        (1, "StandardScaler(with_mean=False)", ["a"]),
        (1, "passthrough", ["b"]),
        (0, "LogisticRegression(C=0.25)", []),
    ]
    assert "C=0.25)" in results._repr_html_()
    assert np.isfinite(results.value("roc_auc"))
