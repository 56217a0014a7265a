"""Segments, importance, labels, fairness, grades and exports, against independent oracles."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy.special import expit
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LogisticRegression

import evalpipe

SHARED = Path(__file__).parents[3] / "shared/data"
needs_data = pytest.mark.skipif(not SHARED.exists(), reason="needs the public data")
LOGISTIC = {"m": {"estimator": "sklearn.linear_model.LogisticRegression"}}


def run(rows, dataset=None, streaming=False, **keys):
    keys = {"models": {"m": {"scores": "s"}}, "intervals": {"replicates": 100}, **keys}
    return evalpipe.run(
        {"dataset": {"target": "y", **(dataset or {})}, **keys}, rows, streaming=streaming
    )


@pytest.fixture(scope="module")
def rows():
    random = np.random.default_rng(5)
    a, b, c = random.normal(size=(3, 6000))
    shop = random.choice(["o'hare", "north", "south", None], 6000, p=[0.2, 0.35, 0.35, 0.1])
    score = expit(3 * a + b)
    y = (random.random(6000) < score) ^ (
        (shop == "o'hare") & (c > 0.5) & (random.random(6000) < 0.5)
    )
    sex = random.choice(["f", "m", "x"], 6000, p=[0.4, 0.597, 0.003])
    return pl.DataFrame(
        {"a": a, "b": b, 'c "q"': c, "the shop": shop.tolist(), "sex": sex, "s": score, "y": y}
    )


@pytest.mark.parametrize("streaming", [False, True])
def test_a_segment_pastes_into_a_slice(rows, streaming):
    rows = rows.rename({'c "q"': "c"})
    listed = {"features": ["a", "b", "c", "the shop", "sex"]}
    (found,) = run(rows, listed, diagnose=["segments"], streaming=streaming).segments.to_dicts()
    assert "the shop is “o'hare”" in found["words"]
    sliced = run(rows, slices=[{"column": "it", "where": found["where"]}], streaming=streaming)
    (sizes,) = sliced.slices.to_dicts()
    assert sizes["rows"][sizes["levels"].index("inside")] == found["rows"]
    wrong = 1 - sliced.value("accuracy", slice="it", level="inside")
    assert found["low"] - 0.05 < wrong < found["high"] + 0.05
    assert found["value"] > 2 * found["elsewhere"]


def test_rows_that_the_model_knows_to_be_hard_are_no_segment(rows):
    honest = rows.with_columns(y=np.random.default_rng(1).random(len(rows)) < rows["s"].to_numpy())
    for bent in (honest, honest.with_columns(pl.col("s") ** 3)):
        assert run(bent, diagnose=["segments"]).segments.is_empty()


@pytest.mark.parametrize(
    ("primary", "scoring"),
    [("roc_auc", "roc_auc"), ("accuracy", "accuracy"), ("log_loss", "neg_log_loss")],
)
def test_importance_agrees_with_scikit_learn(rows, primary, scoring):
    frame = rows.select("a", "b", "y", c='c "q"').to_pandas()
    model = LogisticRegression().fit(frame[["a", "b", "c"]], frame["y"])
    config = {"dataset": {"target": "y"}, "diagnose": "importance", "primary": primary}
    found = evalpipe.run(config, frame, fitted={"m": model}).importance
    oracle = permutation_importance(
        model, frame[["a", "b", "c"]], frame["y"], scoring=scoring, random_state=0
    )
    assert found["features"].to_list() == [["a"], ["b"], ["c"]]
    assert found["value"].to_list() == pytest.approx(oracle.importances_mean, rel=0.05, abs=0.004)


def test_importance_uses_the_users_columns_and_joins_copies(rows):
    rows = rows.with_columns(twin=pl.col("a") ** 3, side=pl.col("sex") + "!")
    split = {"method": "kfold", "folds": 2, "repeats": 2}
    results = run(rows, {"exclude": ["s"]}, models=LOGISTIC, diagnose=["importance"], split=split)
    groups = results.importance["features"].to_list()
    assert groups[0] == ["a", "twin"]
    assert sorted(groups[1:]) == [["b"], ['c "q"'], ["sex", "side"], ["the shop"]]


def test_scores_alone_cannot_be_shuffled(rows):
    (check,) = run(rows, diagnose=["importance"]).checks.filter(code="dominant-feature").to_dicts()
    assert (check["status"], "only its scores" in check["reason"]) == ("skipped", True)


@needs_data
def test_the_length_of_a_call_is_named():
    dataset = {"path": str(SHARED / "bank.csv"), "positive": "yes"}
    found = run(None, dataset, models=LOGISTIC, diagnose=["importance"]).findings
    assert "mostly on duration." in found.filter(code="dominant-feature")["message"].item()


@needs_data
def test_doubt_finds_the_labels_that_people_found_wrong():
    path = SHARED / "cifar10_scores.parquet"
    classes = sorted(pl.read_parquet(path)["label"].unique())
    dataset = {"path": str(path), "target": "label", "id": "image", "keep": ["review"]}
    results = run(
        None, dataset, models={"m": {"scores": "probs", "classes": classes}}, diagnose=["labels"]
    )
    assert (results.predictions.top_k(275, by="doubt")["review"] == "wrong").sum() >= 45
    assert results.value("accuracy") == pytest.approx(0.9294)


def test_disparities_agree_with_fairlearn(rows):
    metrics = pytest.importorskip("fairlearn.metrics")
    from sklearn.metrics import precision_score

    weight = np.random.default_rng(0).uniform(0.5, 2, len(rows))
    found = run(
        rows.with_columns(w=weight), {"weight": "w"}, fairness=[{"column": "sex", "reference": "F"}]
    ).disparities
    oracles = {
        "selection_rate": metrics.selection_rate,
        "recall": metrics.true_positive_rate,
        "fpr": metrics.false_positive_rate,
        "precision": precision_score,
    }
    for metric, oracle in oracles.items():
        by = metrics.MetricFrame(
            metrics=oracle,
            y_true=rows["y"].to_numpy() * 1,
            y_pred=(rows["s"] >= 0.5).to_numpy() * 1,
            sensitive_features=rows["sex"].to_list(),
            sample_params={"sample_weight": weight},
        ).by_group
        own = found.filter(metric=metric, level="m").select("difference", "ratio").row(0)
        assert own == pytest.approx((by["m"] - by["f"], by["m"] / by["f"]))
    assert set(found.filter(level="x")["outcome"]) == {"inconclusive"}


GUESSING = [{"finding": "no-better-than-baseline", "reason": "Only the flags matter here."}]


def flagged(**levels):
    """Each level has so many flagged of so many rows."""
    parts = [
        (name, k < count, k % 2 == 0) for name, (count, of) in levels.items() for k in range(of)
    ]
    return pl.DataFrame(parts, ["g", "s", "y"], orient="row").with_columns(pl.col("s") * 0.8 + 0.1)


@pytest.mark.parametrize(
    ("other", "demand", "value", "status"),
    [
        ((380, 1000), {"min_ratio": 0.8}, 0.95, "pass"),
        ((200, 1000), {"min_ratio": 0.8}, 0.5, "fail"),
        ((800, 1000), {"min_ratio": 0.8}, 0.5, "fail"),
        ((4, 10), {"min_ratio": 0.8}, 1, "inconclusive"),
        ((0, 1000), {"min_ratio": 0.8}, 0, "fail"),
        ((410, 1000), {"max_gap": 0.06}, 0.01, "pass"),
        ((280, 1000), {"max_gap": 0.06}, 0.12, "fail"),
        ((4, 10), {"max_gap": 0.06}, 0, "inconclusive"),
    ],
)
def test_gates_between_levels(other, demand, value, status):
    gate = {"metric": "selection_rate", "slice": "g", **demand}
    keys = {"fairness": ["g"], "gates": [gate], "waivers": GUESSING}
    gates = run(flagged(a=(800, 2000), b=other), **keys).gates
    assert gates.select("level", "value", "status").rows() == [("b", pytest.approx(value), status)]


def test_parity_does_not_pass_by_leaving_the_reference_unscored():
    rows = flagged(a=(800, 3000), b=(400, 1000)).with_row_index()
    rows = rows.with_columns(s=pl.when(~pl.col("index").is_between(2000, 2999)).then("s"))
    gate = {"metric": "selection_rate", "slice": "g", "max_gap": 0.06}
    gates = run(rows, slices=["g"], gates=[gate], waivers=GUESSING).gates
    assert gates.select("status", "hangs_on").row(0) == ("inconclusive", 1000)


def test_a_reference_of_zero_has_no_ratio():
    found = run(flagged(a=(0, 200), b=(50, 100)), fairness=["g"]).disparities
    assert found.filter(metric="selection_rate").select("difference", "ratio").row(0) == (0.5, None)
    assert found.filter(metric="precision").select("difference", "outcome").row(0) == (
        None,
        "undefined",
    )


@pytest.mark.parametrize("streaming", [False, True])
@pytest.mark.parametrize(
    "grades", [{"column": "g", "order": ["A", "B", "C"]}, {"edges": [0.05, 0.2]}]
)
def test_jeffreys_test(grades, streaming):
    sizes = (("A", 0.02, 15), ("B", 0.05, 100), ("C", 0.2, 40))
    rows = [(name, risk, k < events) for name, risk, events in sizes for k in range(500)]
    results = run(
        pl.DataFrame(rows, ["g", "s", "y"], orient="row"), grades=grades, streaming=streaming
    )
    table = results.grades
    assert table.select("rows", "events", "predicted", "observed", "p").row(0) == pytest.approx(
        (500, 15, 0.02, 0.03, 0.062254), abs=1e-6
    )
    assert table.select("understated", "out_of_order").rows() == [
        (False, False),
        (True, False),
        (False, True),
    ]
    assert results.estimates["slice"].is_null().all()


def test_copies_within_a_group_do_not_narrow_a_grade():
    people = pl.DataFrame({"person": range(100), "s": 0.2, "y": np.arange(100) < 25})
    grades = run(pl.concat([people] * 10), {"group": "person"}, grades={"edges": [0.5]}).grades
    # Jeffreys' interval for 25 of 100. For 250 of 1,000 it is 0.224 to 0.278, and excludes 0.2.
    assert grades.select("low", "high").row(0) == pytest.approx((0.173, 0.341), abs=0.015)
    assert not grades["understated"].any()


def test_exports_and_examples_name_the_rows(tmp_path):
    (path := tmp_path / "rows.csv").write_text(
        "ticket,note,s,y\n007,=1+1,0.9,1\n008,<b>,0.95,0\n009,c,0.3,1\n010,d,0.1,0\n"
    )
    dataset = {"path": str(path), "id": "ticket", "keep": ["note"]}
    results = run(None, dataset, thresholds={"main": 0.5, "low": 0.2}, report={"examples": 1})
    assert results.predictions.select(
        "ticket", "m decision", "m outcome", "m outcome: low"
    ).rows() == [
        ("007", "1", "TP", "TP"),
        ("008", "1", "FP", "FP"),
        ("009", "0", "FN", "TP"),
        ("010", "0", "TN", "TN"),
    ]
    page = results.save(tmp_path).read_text()
    assert ("&lt;b&gt;" in page, "=1+1" in page, "no row of the data" in page) == (
        True,
        False,
        False,
    )


@pytest.mark.parametrize(
    "name", ["tickets_llm", "tickets_priority", "tickets_tags", "tickets_text"]
)
def test_every_task_can_be_diagnosed(name, tmp_path):
    config = Path(__file__).parents[2] / f"configs/{name}.yaml"
    asked = {
        "diagnose": ["segments", "importance", "labels"],
        "report": {"examples": 3, "sections": ["segments", "importance", "labels", "examples"]},
    }
    results = evalpipe.run({"extends": str(config), **asked})
    outcomes = results.predictions.select("^.* outcome$").to_series()
    right = results.value("subset_accuracy" if "tags" in name else "accuracy")
    assert (outcomes == "correct").mean() == pytest.approx(right, abs=0.01)
    assert results.save(tmp_path).read_text().count("<section") == 4


def test_equal_accuracy_does_not_hide_unequal_answers():
    random = np.random.default_rng(0)
    truth, sex = random.choice(["hire", "hold", "reject"], 4000), random.choice(["f", "m"], 4000)
    given = np.where(random.random(4000) < 0.25, np.where(sex == "f", "reject", "hire"), truth)
    results = run(
        pl.DataFrame({"y": truth, "p": given, "sex": sex}),
        models={"m": {"predictions": "p"}},
        fairness=[{"column": "sex", "reference": "m"}],
    )
    own = results.disparities.filter(pl.col("class") == "hire", metric="selection_rate")
    gap = (given[sex == "f"] == "hire").mean() - (given[sex == "m"] == "hire").mean()
    assert own.select("difference", "outcome").row(0) == (pytest.approx(gap), "differs")
    assert "treats groups differently by sex" in results._repr_html_()
