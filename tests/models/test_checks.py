import sys

import polars as pl
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.tree import DecisionTreeClassifier

from evalpipe.config.loading import load_config
from evalpipe.errors import InputError
from evalpipe.models.checks import Trust, check_models
from tests.models.tables import LOGISTIC, TREE, arrays, numbers, run

BAGGING = "sklearn.ensemble.BaggingClassifier"


def problems(models, estimators=None, **settings):
    config = load_config({"dataset": {"builtin": "iris"}, "models": models, **settings}).config
    with pytest.raises(InputError) as caught:
        check_models(config, Trust(), estimators or {})
    return [str(problem) for problem in caught.value.problems]


@pytest.mark.parametrize(
    ("path", "said"),
    [
        ("subprocess.Popen", "not a classifier class"),
        ("sklearn.linear_model.LinearRegression", "not a classifier class"),
        ("sklearn.mixture.GaussianMixture", "not a classifier class"),
        ("sklearn.ensemble.IsolationForest", "not a classifier class"),
        ("sklearn.pipeline.Pipeline", "not a classifier class"),
        ("sklearn.datasets.load_iris", "not a classifier class"),
        ("sklearn.ensemble.RandomForestClasifier", "'sklearn.ensemble.RandomForestClassifier'?"),
        ("sklearn.ensembel.RandomForestClassifier", "'sklearn.ensemble.RandomForestClassifier'?"),
        ("sklearn.tree.LogisticRegression", "'sklearn.linear_model.LogisticRegression'?"),
        ("LogisticRegression", "'sklearn.linear_model.LogisticRegression'?"),
        ("lightgbm.LGBMClasifier", "'lightgbm.LGBMClassifier'?"),
        ("absent_package.Classifier", "no module 'absent_package'. Install it"),
    ],
)
def test_a_bad_import_path_names_the_cure(path, said):
    (problem,) = problems({"m": {"estimator": path}})
    assert problem.startswith("models.m.estimator: ")
    assert said in problem


def test_the_standard_library_is_not_even_imported():
    assert "not a classifier" in problems({"m": {"estimator": "this.Zen"}})[0]
    assert "this" not in sys.modules


def test_a_class_that_is_no_classifier_is_never_called(tmp_path, monkeypatch):
    (tmp_path / "own_tools.py").write_text(
        "calls = []\nclass Tool:\n    def __init__(self):\n        calls.append(1)\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    nested = {"estimator": BAGGING, "params": {"estimator": {"estimator": "own_tools.Tool"}}}
    found = problems({"m": {"estimator": "own_tools.Tool"}, "n": nested})
    assert ["not a classifier class" in problem for problem in found] == [True, True]
    assert sys.modules.pop("own_tools").calls == []


def test_every_model_and_resampling_is_reported_at_once():
    found = problems(
        {
            "name": TREE | {"params": {"max_dept": 3}},
            "value": LOGISTIC | {"params": {"C": -1}},
            "searched": LOGISTIC | {"search": {"params": {"solver": ["lbfgs", "magic"]}}},
            "any": {"estimator": "lightgbm.LGBMClassifier", "params": {"n_estimator": 5}},
            "margin": {
                "estimator": "sklearn.svm.LinearSVC",
                "search": {"params": {"C": [1, 2]}, "metric": "log_loss"},
            },
            "knn": {"estimator": "sklearn.neighbors.KNeighborsClassifier"},
            "vast": LOGISTIC | {"search": {"params": {"C": [1] * 40, "tol": [1] * 40}}},
            "saved": {"file": "absent.skops"},
        },
        resampling=["class_weight", {"method": "smote", "params": {"k_neighbours": 3}}],
    )
    by_key = dict(problem.split(": ", 1) for problem in found)
    assert "'max_depth'?" in by_key["models.name.params.max_dept"]
    assert "Got -1" in by_key["models.value.params.C"]
    assert "'magic'" in by_key["models.searched.search.params.solver"]
    assert "'n_estimators'?" in by_key["models.any.params.n_estimator"]
    assert "only scores" in by_key["models.margin.search.metric"]
    assert "takes no weights" in by_key["models.knn.estimator"]
    assert "1,600 combinations" in by_key["models.vast.search"]
    assert "no file" in by_key["models.saved.file"]
    assert "'k_neighbors'?" in by_key["resampling.1.params.k_neighbours"]


def test_an_object_must_be_a_classifier():
    assert "not a classifier" in problems({"m": LOGISTIC}, {"m": LinearRegression()})[0]


def test_an_object_is_copied_and_left_as_it_was(tmp_path):
    table, given = numbers(), DecisionTreeClassifier(max_depth=1)
    done = run(tmp_path, table, TREE, given=given)
    assert len(set(done.output())) == 2
    assert given.random_state is None
    assert not hasattr(given, "classes_")


def test_nested_estimators_are_built_and_searched(tmp_path):
    table = numbers()
    voters = [["one", LOGISTIC | {"params": {"C": 0.1}}]]
    model = {
        "estimator": "sklearn.ensemble.VotingClassifier",
        "params": {"estimators": voters, "voting": "soft"},
        "search": {"params": {"one__fit_intercept": [False]}},
    }
    done = run(tmp_path, table, model)
    oracle = LogisticRegression(C=0.1, fit_intercept=False).fit(*arrays(table, done.fold.train))
    expected = oracle.predict_proba(arrays(table, done.fold.test)[0])[:, 1]
    assert done.output() == pytest.approx(expected)


def test_class_weight_is_keyed_by_class_name(tmp_path):
    table = numbers().with_columns(y=pl.col("y").replace_strict({"no": 1, "yes": 2}))
    model = LOGISTIC | {"params": {"class_weight": {1: 1, 2: 5}}}
    done = run(tmp_path, table, model, dataset={"positive": "2"})
    oracle = LogisticRegression(class_weight={1: 1, 2: 5}).fit(*arrays(table, done.fold.train))
    expected = oracle.predict_proba(arrays(table, done.fold.test)[0])[:, 1]
    assert done.output() == pytest.approx(expected)
    with pytest.raises(InputError, match="'1' is not a class"):
        run(tmp_path, numbers(), model)
