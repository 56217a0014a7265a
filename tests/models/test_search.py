import numpy as np
import pytest
from imblearn.over_sampling import RandomOverSampler
from imblearn.pipeline import Pipeline
from sklearn import metrics
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.tree import DecisionTreeClassifier

from evalpipe.errors import InputError
from evalpipe.metrics import Catalogue
from evalpipe.models.search import score
from evalpipe.tasks import choose_task
from tests.models.tables import LOGISTIC, TREE, arrays, numbers, run

THREE = choose_task(list("abc"), None)


@pytest.mark.parametrize(
    ("metric", "scoring"), [("roc_auc", "roc_auc"), ("brier", "neg_brier_score"), ("f1", "f1")]
)
def test_the_choice_is_that_of_a_grid_search_that_resamples_inside(tmp_path, metric, scoring):
    table, depths = numbers(400), [None, 1, 2, 4]
    search = {"params": {"max_depth": depths}, "metric": metric}
    done = run(tmp_path, table, TREE | {"search": search}, resampling=["oversample"])
    steps = [
        ("s", RandomOverSampler(random_state=0)),
        ("t", DecisionTreeClassifier(random_state=0)),
    ]
    folds = StratifiedKFold(3, shuffle=True, random_state=0)
    features, label = arrays(table, done.fold.train)
    oracle = GridSearchCV(Pipeline(steps), {"t__max_depth": depths}, scoring=scoring, cv=folds)
    oracle.fit(features, (label == "yes").astype(int))
    assert done.candidate.chosen_params == [{"max_depth": oracle.best_params_["t__max_depth"]}]
    expected = oracle.predict_proba(arrays(table, done.fold.test)[0])[:, 1]
    assert done.output("oversample") == pytest.approx(expected)


def test_iterations_limit_the_combinations(tmp_path, fits):
    search = {"params": {"C": [1, 2, 3, 4, 5]}, "iterations": 2}
    run(tmp_path, numbers(), LOGISTIC | {"search": search})
    assert len(fits) == 2 * 3 + 1


def test_a_combination_that_fails_is_passed_over_unless_all_do(tmp_path):
    def search(*neighbours):
        model = {"estimator": "sklearn.neighbors.KNeighborsClassifier"}
        return run(
            tmp_path, numbers(), model | {"search": {"params": {"n_neighbors": [*neighbours]}}}
        )

    done = search(500, 5)
    assert done.candidate.chosen_params == [{"n_neighbors": 5}]
    assert "1 of the search's 2 combinations could not be fitted" in done.notes
    with pytest.raises(InputError, match="n_neighbors <= n_samples_fit"):
        search(500, 600)


@pytest.mark.parametrize(
    ("id", "oracle"),
    [
        ("log_loss", metrics.log_loss),
        ("brier", metrics.brier_score_loss),
        ("roc_auc", lambda y, p, **w: metrics.roc_auc_score(y, p, multi_class="ovr", **w)),
        ("mcc", lambda y, p, **w: metrics.matthews_corrcoef(y, p.argmax(1), **w)),
        (
            "f1_weighted",
            lambda y, p, **w: metrics.f1_score(y, p.argmax(1), average="weighted", **w),
        ),
    ],
)
def test_scores_of_three_classes_match_scikit_learn(id, oracle):
    random = np.random.default_rng(0)
    label, weight = random.choice(3, 90, p=[0.6, 0.3, 0.1]), random.uniform(1, 3, 90)
    scores = random.dirichlet([1, 1, 1], 90)
    ours = score(Catalogue()[id], THREE, scores, label, weight)
    assert ours == pytest.approx(oracle(label, scores, sample_weight=weight))


def test_never_predicting_a_class_earns_no_credit_where_lower_is_better():
    metric = Catalogue({"fdr": {"formula": "fp / (tp + fp)", "better": "lower"}})["fdr"]
    always_first = np.eye(3)[[0, 0, 0]]
    assert np.isnan(score(metric, THREE, always_first, np.arange(3), np.ones(3)))
