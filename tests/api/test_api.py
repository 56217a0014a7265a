import json
import subprocess
import sys
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter
import yaml
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split

import evalpipe

CONFIGS = Path(__file__).parents[2] / "configs"


def test_importing_the_package_loads_no_library():
    heavy = "{'numpy', 'polars', 'pydantic', 'sklearn', 'altair'}"
    code = f"import sys, evalpipe; print({heavy} & set(sys.modules), *dir(evalpipe))"
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    errors = "CrossCheckError EvalpipeError InputError OutputError"
    assert printed.strip() == f"set() {errors} Results evaluate load run"


@pytest.mark.parametrize("wrap", [list, np.array, pd.Series, pl.Series])
def test_the_one_liner_takes_any_kind_of_column(wrap):
    labels, scores = wrap(["ok", "ok", "fraud", "fraud"]), wrap([0.1, 0.4, 0.35, 0.8])
    results = evalpipe.evaluate(labels, scores, positive="fraud")
    assert (results.value("auc"), results.value("recall"), results.verdict) == (0.75, 0.5, None)
    assert results.comparisons.schema["p_adjusted"] == pl.Float64


def test_several_models_slices_and_gates(scored):
    data = scored(600)
    results = evalpipe.evaluate(
        data["y"],
        {"new": data["s"], "old": np.random.default_rng(0).random(600)},
        positive=np.int64(1),
        slices={"half": np.arange(600) % 2},
        gates=[{"metric": "roc_auc", "model": "each", "min": 0.7}],
    )
    assert results.gates["status"].to_list() == ["pass", "fail"]
    assert results.verdict == "fail"
    level = results.estimates.filter(model="new", metric="roc_auc", level="1")
    assert level["value"].item() == pytest.approx(roc_auc_score(data["y"][1::2], data["s"][1::2]))


def test_a_matrix_of_scores_needs_its_classes_named():
    x, y = load_iris(return_X_y=True)
    model = LogisticRegression(max_iter=500).fit(x[:, :2], y)
    scores = model.predict_proba(x[:, :2])
    with pytest.raises(evalpipe.InputError, match=r"classes=model\.classes_"):
        evalpipe.evaluate(y, scores)
    results = evalpipe.evaluate(y, scores[:, ::-1], classes=model.classes_[::-1])
    assert results.value("accuracy") == pytest.approx(model.score(x[:, :2], y))


def test_columns_of_different_length_are_refused():
    with pytest.raises(evalpipe.InputError, match="label has 3, model score has 2"):
        evalpipe.evaluate([0, 1, 1], [0.2, 0.9])


def test_a_pandas_frame_and_an_estimator_object(scored):
    data, model = scored(400), LogisticRegression(C=0.01)
    frame = pd.DataFrame(data | {"unused": pd.Categorical(["a", None] * 200)})
    dataset = {"target": "y", "features": ["s"]}
    train, test = train_test_split(frame, stratify=frame["y"], random_state=0)
    fitted = LogisticRegression(C=0.01).fit(train[["s"]], train["y"])
    expected = ((fitted.predict_proba(test[["s"]])[:, 1] - test["y"]) ** 2).mean()
    inside = evalpipe.run({"dataset": dataset, "models": {"m": {"estimator": model}}}, frame)
    beside = evalpipe.run({"dataset": dataset}, frame, {"m": model})
    assert inside.value("brier") == beside.value("brier") == pytest.approx(expected)
    assert not hasattr(model, "coef_")


def test_results_save_load_draw_and_display(scored, tmp_path):
    results = evalpipe.evaluate(*scored(200).values(), title="<b>Mine</b>")
    page = results.save(tmp_path, "mine")
    assert page == tmp_path / "mine.html"
    stored = json.loads(page.with_suffix(".json").read_text())
    again = evalpipe.load(page.with_suffix(".json"))
    assert again.estimates.to_dicts() == stored["estimates"] == results.estimates.to_dicts()
    assert again.charts["roc"].to_dict()["title"]["text"]
    assert "<b>" not in results._repr_html_()
    assert "ROC AUC" in repr(results)


def test_history_feeds_a_gate_against_the_previous_run(scored, tmp_path):
    config = {
        "dataset": {"target": "y"},
        "models": {"m": {"scores": "s"}},
        "gates": [{"metric": "roc_auc", "versus": "previous", "margin": 0.02}],
    }
    evalpipe.run(config, pl.DataFrame(scored(2000))).save(tmp_path)
    worse = pl.DataFrame(scored(2000, d=0.5, seed=1))
    assert evalpipe.run(config, worse, history=tmp_path).verdict == "fail"


@pytest.mark.parametrize(
    ("positive", "resampling", "threshold", "expected"),
    [
        (
            "benign",
            "none",
            "default",
            {"tp": 107, "fp": 4, "fn": 1, "tn": 59, "accuracy": 0.9708, "precision": 0.9640}
            | {"recall": 0.9907, "f1": 0.9772, "roc_auc": 0.9968, "kappa": 0.9365, "mcc": 0.9372},
        ),
        ("benign", "none", "sensitive", {"precision": 0.9554, "recall": 0.9907, "f1": 0.9727}),
        (
            "benign",
            "smote",
            "default",
            {"tp": 105, "fp": 2, "fn": 3, "tn": 61}
            | {"accuracy": 0.9708, "precision": 0.9813, "recall": 0.9722},
        ),
        (
            "malignant",
            "none",
            "default",
            {"tp": 59, "fp": 1, "fn": 4, "tn": 107, "precision": 0.9833, "recall": 0.9365}
            | {"f1": 0.9593, "average_precision": 0.9949},
        ),
        ("malignant", "none", "sensitive", {"tp": 61, "fp": 2, "fn": 2, "tn": 106}),
    ],
)
def test_the_published_breast_cancer_figures(positive, resampling, threshold, expected):
    config = yaml.safe_load((CONFIGS / "breast_cancer.yaml").read_text())
    config["dataset"]["positive"] = positive
    config |= {"resampling": [resampling], "thresholds": [config["thresholds"][threshold]]}
    results = evalpipe.run(config)
    assert {id: results.value(id) for id in expected} == pytest.approx(expected, abs=5e-5)


def test_the_printed_results_say_which_column_is_which_model():
    scores = {"old": [0.1, 0.9, 0.2, 0.8], "new": [0.1, 0.2, 0.9, 0.8]}
    printed = repr(evalpipe.evaluate([0, 0, 1, 1], scores, names={1: "ill", 0: "well"}))
    _, subject, heading, recall, *_ = printed.splitlines()
    assert "Positive class: ill." in subject
    assert recall[heading.index("old") :].startswith("0.50")
    assert recall[heading.index("new") :].startswith("1.00")


def test_the_printed_results_hide_no_gate_recommendation_or_critical_finding():
    labels = np.arange(200) % 2
    right = 0.2 + 0.6 * labels
    gates = [{"metric": "recall", "model": "each", "min": 0.5}]
    printed = repr(evalpipe.evaluate(labels, {"flipped": 1 - right, "right": right}, gates=gates))
    lines = [line.split() for line in printed.splitlines()]
    assert ["fail", "recall", "≥", "0.5", "flipped"] in [line[:5] for line in lines]
    assert "Choose right" in printed
    assert "critical inverted-scores: " in printed


def test_scikit_learns_argument_names_are_answered_with_ours():
    with pytest.raises(evalpipe.InputError, match="`y_pred` as `predictions` and `sample_weight`"):
        evalpipe.evaluate([0, 1], y_pred=[0, 1], sample_weight=[1, 2])


def test_predicted_labels_in_place_of_scores_are_sent_to_predictions():
    with pytest.raises(evalpipe.InputError, match="predicted labels, give it as `predictions`"):
        evalpipe.evaluate([0, 1, 2] * 5, [0, 1, 1] * 5)


def test_matrices_of_one_column_and_one_series_of_slices(scored):
    y, s = map(np.array, scored(200).values())
    half = pd.Series(np.arange(200) % 2, name="half")
    results = evalpipe.evaluate(pd.DataFrame({"y": y}), s[:, None], slices=half)
    found = results.value("roc_auc", slice="half", level=1)
    assert found == pytest.approx(roc_auc_score(y[1::2], s[1::2]))


def test_one_hot_labels_are_not_silently_taken_for_tags():
    one_hot = np.eye(3)[np.arange(30) % 3]
    with pytest.warns(UserWarning, match="argmax"):
        evalpipe.evaluate(one_hot, 0.1 + 0.7 * one_hot)


@pytest.mark.parametrize(
    ("scores", "cure"), [(LogisticRegression(), "evalpipe.run"), ([np.ones((3, 2))] * 2, "stack")]
)
def test_what_is_no_matrix_of_scores_is_refused_with_its_cure(scores, cure):
    with pytest.raises(evalpipe.InputError, match=cure):
        evalpipe.evaluate([[0, 1], [1, 1], [1, 0]], scores)


@pytest.mark.parametrize("as_of", ["2025-01-11", date(2025, 1, 11), pd.Timestamp("2025-01-11")])
def test_the_runs_date_may_be_text_or_a_date(scored, as_of):
    rows = scored(200) | {"day": [date(2025, 1, 2 + n % 20) for n in range(200)]}
    config = {"dataset": {"target": "y", "time": "day"}, "models": {"m": {"scores": "s"}}}
    estimates = evalpipe.run(config, rows, as_of=as_of).estimates
    assert estimates.filter(metric="accuracy")["n"].to_list() == [100]


def test_scores_are_described_as_in_a_config():
    labels, points = [0, 0, 1, 1], np.array([700, 550, 600, 500])
    card = evalpipe.evaluate(labels, points, higher="negative", thresholds=[560])
    assert (card.value("roc_auc"), card.value("recall")) == (0.75, 0.5)
    logits = np.log([1 / 3, 1 / 3, 3, 3])
    assert evalpipe.evaluate(labels, logits, logits=True).value("brier") == pytest.approx(1 / 16)
    with pytest.raises(evalpipe.InputError, match=r"^higher: "):
        evalpipe.evaluate(labels, points, higher="safer")
    with pytest.raises(evalpipe.InputError, match="`higher` is about `scores`"):
        evalpipe.evaluate(labels, predictions=labels, higher="negative")


def test_labels_in_place_of_scores_are_sent_to_predictions():
    with pytest.raises(evalpipe.InputError, match="Pass them as `predictions`"):
        evalpipe.evaluate(["no", "yes"], ["yes", "yes"], positive="yes")


def test_the_report_of_the_missing_level_says_what_was_read_as_missing(tmp_path):
    (tmp_path / "t.csv").write_text("y,p,Country\n0,0.1,NA\n1,0.9,NA\n0,0.2,DE\n1,0.7,DE\n")
    dataset = {"path": str(tmp_path / "t.csv"), "target": "y"}
    config = {"dataset": dataset, "models": {"m": {"scores": "p"}}, "for_each": "country"}
    pages = {x: each.save(tmp_path).read_text() for x, each in evalpipe.run(config).items()}
    assert [x for x, page in pages.items() if "was read as missing" in page] == ["(missing)"]


def test_a_models_sheet_may_name_its_answers_like_the_labels(tmp_path):
    path = str(tmp_path / "t.xlsx")
    with xlsxwriter.Workbook(path) as book:
        for sheet, labels in {"gold": [0, 0, 1, 1], "said": [0, 1, 1, 1]}.items():
            pl.DataFrame({"id": range(4), "label": labels}).write_excel(book, sheet)

    def judged(sheet):
        model = {"path": path, "predictions": "label", "read": {"sheet": sheet}}
        dataset = {"path": path, "target": "label", "id": "id"}
        return evalpipe.run({"dataset": dataset, "models": {"m": model}})

    assert judged("said").value("accuracy") == 0.75
    with pytest.raises(evalpipe.InputError):
        judged(1)
