import numpy as np
import pytest
from sklearn import metrics as sk

import evalpipe
from evalpipe.errors import InputError
from evalpipe.report.formats.html import render

# Stuart (1953), Biometrika 40: the grades of the right and left eyes of 7,477 women.
STUART = [[1520, 266, 124, 66], [234, 1512, 432, 78], [117, 362, 1772, 205], [36, 82, 179, 492]]
LABELS = {"models": {"m": {"predictions": "p"}}}


def test_stuarts_table(assess, pick):
    y, p = (index.ravel().repeat(np.ravel(STUART)) + 1 for index in np.indices((4, 4)))
    document = assess({"y": y, "p": p}, dataset={"ordered": True}, **LABELS)
    expected = {"kappa": 0.595389, "kappa_linear": 0.652380, "kappa_quadratic": 0.702334}
    expected |= {"mean_distance": 0.372609, "within_one": 0.932727}
    found = {id: pick(document.estimates, id) for id in expected}
    assert {id: e.value for id, e in found.items()} == pytest.approx(expected, abs=1e-6)
    errors = found["kappa_linear"].se, found["kappa_quadratic"].se
    assert errors == pytest.approx((0.007075, 0.008382), rel=0.05)
    assert document.primary == "kappa_quadratic"
    page = render(document)
    assert "1,171 of 7,477 cases were graded too high, and 1,010 of 7,477" in page
    assert "503 of 2,181 misgraded cases were off by more than one grade" in page


def test_a_grade_that_nobody_has_is_a_step_and_no_answer_is_the_farthest(assess, pick):
    rows = {"y": ["low", "top", "top", "mid"], "p": ["top", "top", "mid", "pass"]}
    dataset = {"ordered": True, "classes": ["low", "mid", "high", "top"]}
    document = assess(rows, dataset=dataset, **LABELS)
    assert pick(document.estimates, "mean_distance").value == (3 + 0 + 2 + 2) / 4
    assert pick(document.estimates, "within_one").value == 1 / 4
    with pytest.raises(InputError, match="from lowest to highest"):
        assess(rows, dataset={"ordered": True}, **LABELS)


def test_a_search_can_go_by_kappa():
    search = {"params": {"max_depth": [1, 3]}, "metric": "kappa_quadratic"}
    config = {
        "dataset": {
            "builtin": "iris",
            "ordered": True,
            "classes": ["setosa", "versicolor", "virginica"],
        },
        "models": {"m": {"estimator": "sklearn.tree.DecisionTreeClassifier", "search": search}},
    }
    assert evalpipe.run(config).value("kappa_quadratic") > 0.85  # a stump has 0.67 at most


def test_top_k_shares_ties_whatever_the_names():
    scores = np.array([[0.4, 0.2, 0.2, 0.2], [0.25] * 4, [0.1, 0.2, 0.3, 0.4], [0.5, 0.5, 0, 0]])
    for names in ("abcd", "dcba"):
        labels = [names[k] for k in (1, 2, 0, 3)]
        results = evalpipe.evaluate(labels, scores, classes=list(names), top_k=[2, 3])
        assert results.value("top_2_accuracy") == pytest.approx((1 / 3 + 1 / 2) / 4)
        assert results.value("top_3_accuracy") == pytest.approx((2 / 3 + 3 / 4 + 1 / 2) / 4)


def test_a_gate_asks_for_its_own_k_and_compares_models():
    random = np.random.default_rng(0)
    y = random.integers(8, size=600)
    scores = {name: random.normal(np.eye(8)[y] * d) for name, d in (("weak", 0.5), ("strong", 2))}
    gate = {"metric": "top_4_accuracy", "model": "strong", "versus": "weak", "margin": -0.1}
    results = evalpipe.evaluate(y, scores, classes=range(8), gates=[gate])
    assert results.verdict == "pass"
    assert results.value("top_4_accuracy") == pytest.approx(
        sk.top_k_accuracy_score(y, scores["weak"], k=4)
    )


def test_cifar(shared_data):
    names = [
        "airplane",
        "automobile",
        "bird",
        "cat",
        "deer",
        "dog",
        "frog",
        "horse",
        "ship",
        "truck",
    ]
    config = {
        "dataset": {"path": shared_data / "cifar10_scores.parquet", "target": "label"},
        "models": {"m": {"scores": "probs", "classes": names}},
        "top_k": [2, 3, 5],
    }
    results = evalpipe.run(config)
    found = [results.value(id) for id in ("accuracy", *(f"top_{k}_accuracy" for k in "235"), "ece")]
    assert found == pytest.approx([0.9294, 0.9776, 0.9899, 0.9974, 0.032160], abs=1e-6)


def test_the_weakest_of_many_classes_is_named_first(assess):
    random = np.random.default_rng(0)
    y = np.arange(60).repeat(40)
    right = random.random(len(y)) < np.where(y == 41, 0.05, 0.8)
    p = np.where(right, y, random.integers(60, size=len(y)))
    page = render(assess({"y": y, "p": p}, **LABELS))
    assert "Recall is weakest for “41”" in page
