"""Answers that are no class, abstentions, and cutoffs on confidence."""

import numpy as np
import polars as pl
import pytest
from sklearn import metrics as sk
from statsmodels.stats.proportion import proportion_confint

import evalpipe
from evalpipe.errors import InputError
from evalpipe.report.formats.html import render

AUTOMATIC = {"maximize": "answer_rate", "subject_to": {"accuracy_answered": {"min": 0.9}}}


def said(**keys):
    return {"models": {"m": {"predictions": "p", **keys}}}


def table(pairs):
    y, p = zip(*(pair for pair, times in pairs.items() for _ in range(times)), strict=True)
    return {"y": y, "p": p}


TWO = table(
    {
        ("ill", "ill"): 30,
        ("ill", "well"): 6,
        ("ill", "unsure"): 4,
        ("well", "ill"): 5,
        ("well", "well"): 45,
        ("well", "Unsure"): 10,
    }
)
ILL = {"positive": "ill"}


def sure(rows, classes=4, seed=0):
    """Each answer is right as often as its confidence says."""
    random = np.random.default_rng(seed)
    y, c = random.integers(classes, size=rows), random.beta(4, 1, rows)
    p = np.where(random.random(rows) < c, y, (y + random.integers(1, classes, rows)) % classes)
    return {"y": y, "p": p, "c": c}


def test_an_abstention_lowers_recall_and_enters_no_precision(assess, pick):
    extra = {"costs": {"fp": 1, "fn": 5}, "metrics": {"errors": "fp + 10 * fn"}}
    document = assess(TWO, dataset=ILL, **said(abstain=["unsure"]), **extra)
    expected = {
        "recall": 30 / 40,
        "specificity": 45 / 60,
        "accuracy": 0.75,
        "balanced_accuracy": 0.75,
        "precision": 30 / 35,
        "npv": 45 / 51,
        "f1": 60 / 75,
        "selection_rate": 0.35,
        "answer_rate": 0.86,
        "accuracy_answered": 75 / 86,
        "expected_cost": 0.65,
        "errors": 115,
        "kappa": sk.cohen_kappa_score(TWO["y"], np.char.lower(TWO["p"])),
        "mcc": sk.matthews_corrcoef(TWO["y"], np.char.lower(TWO["p"])),
    }
    assert {id: pick(document.estimates, id).value for id in expected} == pytest.approx(expected)
    (matrix,) = document.confusions
    assert (matrix.counts, matrix.unanswered) == ([[30, 6], [5, 45]], [4, 10])
    answered = pick(document.estimates, "accuracy_answered")
    assert answered.n == 86
    assert (answered.low, answered.high) == pytest.approx(
        proportion_confint(75, 86, method="wilson")
    )
    assert "14 of 100 cases were left unanswered" in render(document)


def test_an_abstention_can_have_a_price(assess, pick):
    costs = {"fp": 1, "fn": 5, "abstain": 0.5}
    document = assess(TWO, dataset=ILL, **said(abstain=["unsure"]), costs=costs)
    assert pick(document.estimates, "expected_cost").value == pytest.approx((5 + 30 + 7) / 100)
    three = table({("a", "a"): 4, ("b", "b"): 2, ("c", "a"): 1, ("c", "pass"): 3})
    document = assess(three, **said(abstain=["pass"]), costs={"abstain": 0.2})
    assert pick(document.estimates, "expected_cost").value == pytest.approx(0.16)


def test_other_takes_in_blanks_and_a_list_does_not(assess, pick):
    rows = table({("a", "A"): 5, ("b", "b"): 3, ("c", None): 1, ("c", "no idea"): 1})
    document = assess(rows, **said(abstain="other"))
    assert (pick(document.estimates, "answer_rate").value, document.dataset.dropped) == (0.8, 0)
    assert "unknown-labels" not in [finding.code for finding in document.findings]
    assert assess(rows, **said(abstain=["no idea"])).dataset.dropped == 1


def test_free_text_is_wrong_and_only_shared_answers_are_quoted(assess, pick):
    private = {("refund", f"Jo's card {n} was charged"): 1 for n in range(6000)}
    right = {(name, name): 2000 for name in ("refund", "login", "other thing")}
    document = assess(table(right | private | {("refund", "Refund."): 50}), **said())
    assert document.dataset.classes == ["login", "other thing", "refund"]
    assert pick(document.estimates, "accuracy").value == pytest.approx(6000 / 12050)
    assert document.confusions[0].unanswered == [0, 0, 6050]
    (finding,) = [each for each in document.findings if each.code == "unknown-labels"]
    assert "6,050" in finding.message
    assert '{"Refund.": "refund"}' in finding.advice
    assert "was charged" not in document.model_dump_json() + render(document)


def test_a_few_answers_keep_their_columns_unless_the_classes_are_listed(assess, pick):
    rows = table({("a", "a"): 4, ("b", "b"): 4, ("c", "c"): 3, ("c", "d"): 1})
    assert assess(rows, **said()).dataset.classes == list("abcd")
    document = assess(rows, **said(), dataset={"classes": list("abc")})
    assert document.confusions[0].unanswered == [0, 0, 1]
    assert pick(document.estimates, "recall_macro").value == pytest.approx(2.75 / 3)
    rows = table({("a", "a"): 4, ("b", "b"): 4, ("c", "c"): 3, ("c", "call Jo on 555 0100"): 1})
    assert "555" not in assess(rows, **said()).model_dump_json(exclude={"run", "estimates"})


def test_only_a_model_with_no_class_at_all_is_refused(assess):
    with pytest.raises(InputError, match=r'"Ill\.": "ill", "Well\.": "well"'):
        assess(table({("ill", "Ill."): 3, ("well", "Well."): 2}), dataset=ILL, **said())


def test_real_answers(shared_data):
    names = ("small", "base")
    models = {
        x: {"predictions": x, "confidence": f"{x}_confidence", "abstain": "other"} for x in names
    }
    dataset = {"path": shared_data / "llm_answers.csv", "target": "category"}
    results = evalpipe.run({"dataset": dataset, "models": models})
    found = [results.value(id, model=x) for x in names for id in ("accuracy", "answer_rate")]
    assert found == pytest.approx([0.253125, 0.290625, 0.578125, 0.7375])


@pytest.mark.parametrize("classes", [2, 4])
def test_a_fixed_cutoff_and_the_curve_are_direct_counts(assess, pick, classes):
    rows = sure(2000, classes)
    document = assess(rows, **said(confidence="c"), thresholds={"sure": {"confidence": 0.9}})
    kept, right = rows["c"] >= 0.9, rows["p"] == rows["y"]
    found = [
        pick(document.estimates, id, threshold="sure").value
        for id in ("answer_rate", "accuracy_answered")
    ]
    assert found == pytest.approx([kept.mean(), right[kept].mean()])
    assert pick(document.estimates, "accuracy", threshold="default").value == right.mean()
    (curve,) = document.confidence_curves
    direct = [right[rows["c"] >= cutoff].mean() for cutoff in curve.cutoff]
    assert curve.accuracy_answered.value == pytest.approx(direct)
    gaps = np.bincount((rows["c"] * 10).astype(int), right - rows["c"])
    assert pick(document.estimates, "ece").value == pytest.approx(np.abs(gaps).sum() / 2000)
    assert "to people" in render(document)


def test_the_interval_is_not_flattered_by_the_rows_that_chose_the_cutoff(assess, pick):
    """Where confidence says nothing, new rows are 0.8 right; those that chose it, 0.9 or more."""
    covered = 0
    for seed in range(12):
        rows = sure(400, seed=seed)
        rows["c"] = np.random.default_rng(seed).permutation(rows["c"])
        document = assess(rows, **said(confidence="c"), thresholds={"automatic": AUTOMATIC})
        found = pick(document.estimates, "accuracy_answered", threshold="automatic")
        covered += found.low <= 0.8 <= found.high
    assert covered >= 11


@pytest.mark.parametrize("builtin", ["digits", "breast_cancer"])
def test_a_trained_model_chooses_its_cutoff_in_training(builtin):
    rule = {"maximize": "answer_rate", "subject_to": {"accuracy_answered": {"min": 0.99}}}
    config = {
        "dataset": {"builtin": builtin, "positive": "malignant" if builtin != "digits" else None},
        "models": {"m": {"estimator": "sklearn.discriminant_analysis.LinearDiscriminantAnalysis"}},
        "thresholds": {"automatic": rule},
    }
    results = evalpipe.run(config)
    (cutoff,) = results.estimates.filter(metric="answer_rate", threshold="automatic")["cutoff"]
    scores = results.predictions.select(pl.col("^m(: .*)?$")).to_numpy()
    top = np.maximum(scores, 1 - scores)[:, 0] if scores.shape[1] == 1 else scores.max(axis=1)
    assert results.value("answer_rate") == pytest.approx((top >= cutoff).mean())
    assert 0.5 < results.value("answer_rate") < 1


@pytest.mark.parametrize("role", ["proxy", "inclusion"])
def test_the_share_of_answers_that_are_no_class_is_of_the_whole_pool(assess, role):
    truth = ["cat", "dog"] * 200
    columns = {
        "y": truth[:100] + [None] * 300,
        "s": ["fish" if row % 10 == 0 else each for row, each in enumerate(truth)],
        "proxy": truth,
        "inclusion": [0.25] * 100 + [None] * 300,
    }
    dataset = {"positive": "cat", role: role}
    document = assess(columns, dataset=dataset, models={"m": {"predictions": "s"}})
    (finding,) = [each for each in document.findings if each.code == "unknown-labels"]
    assert "40 answers (10.0%)" in finding.message
