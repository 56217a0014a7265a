"""A threshold gives one answer to a row: on the page, in the export and in any other rows."""

import numpy as np
import polars as pl
import pytest
from scipy.special import expit
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

import evalpipe
from evalpipe import pipeline
from evalpipe.config.loading import load_config
from evalpipe.data.tables import LABEL
from evalpipe.measure.decisions.rules import decisions_for
from evalpipe.report.formats.html import render

TAGS = ["a", "b", "c"]
TRAINED = {"estimator": "sklearn.linear_model.LogisticRegression"}
BEST_F1 = {"maximize": "f1"}
AUTOMATIC = {"maximize": "answer_rate", "subject_to": {"accuracy_answered": {"min": 0.9}}}
# The target, the model and its rule.
KINDS = {
    "two classes": ("y", {"scores": "s"}, BEST_F1),
    "confidence": ("y", {"predictions": "said", "confidence": "sure"}, AUTOMATIC),
    "tags": (TAGS, {"scores": {tag: f"s_{tag}" for tag in TAGS}}, BEST_F1),
}


def table(rows=300, seed=0):
    random = np.random.default_rng(seed)
    x = random.normal(size=(3, rows))
    risk = expit(2 * x - 0.5).round(2)
    held = random.random((3, rows)) < risk
    return pl.DataFrame(
        {
            **{f"x{k}": x[k] for k in range(3)},
            **dict(zip(TAGS, held * 1, strict=True)),
            **{f"s_{tag}": own for tag, own in zip(TAGS, risk, strict=True)},
            "y": held[0] * 1,
            "s": risk[0],
            "other": risk[1],
            "said": (risk[0] >= 0.5) * 1,
            "sure": np.maximum(risk[0], 1 - risk[0]).round(2),
            "w": random.integers(1, 4, rows),
            "g": random.integers(60, size=rows),
            "day": [f"2026-01-0{day}" for day in random.integers(1, 5, rows)],
        }
    )


def config_of(kind, dataset=None, **keys):
    target, model, rule = KINDS[kind]
    return {
        "dataset": {"target": target, **(dataset or {})},
        "models": {"m": model},
        "thresholds": {"rule": rule},
        "intervals": {"replicates": 100},
        **keys,
    }


def finish(config, rows):
    return pipeline.run(load_config(config), pipeline.Options(frame=rows, jobs=1))


def without_some_labels(rows, target):
    return rows.with_columns(pl.when(pl.int_range(pl.len()) % 4 > 0).then(pl.col(target)))


@pytest.mark.parametrize("design", [{}, {"weight": "w"}, {"group": "g"}])
@pytest.mark.parametrize("kind", KINDS)
def test_the_order_of_the_rows_changes_no_value(kind, design):
    first, second = (
        finish(config_of(kind, design), table().sample(fraction=1, shuffle=True, seed=k)).document
        for k in range(2)
    )
    assert first.thresholds == second.thresholds
    assert [e.value for e in first.estimates] == pytest.approx([e.value for e in second.estimates])


def test_a_rule_on_confidence_gives_the_figures_of_its_printed_cutoff(pick):
    rows = table()
    document = finish(config_of("confidence"), rows).document
    answered = rows.filter(pl.col("sure") >= document.thresholds[0].cutoff)
    found = pick(document.estimates, "accuracy_answered", threshold="rule")
    assert found.n == len(answered)
    assert found.value == pytest.approx((answered["said"] == answered["y"]).mean())


def test_a_rule_for_each_tag_gives_the_figures_of_its_printed_cutoffs(pick):
    rows = table()
    document = finish(config_of("tags"), rows).document
    cutoffs = document.thresholds[0].class_cutoffs
    given = rows.select(pl.col(f"s_{tag}") >= cutoffs[tag] for tag in TAGS).to_numpy()
    expected = metrics.f1_score(rows[TAGS].to_numpy(), given, average="macro")
    assert pick(document.estimates, "f1_macro").value == pytest.approx(expected)


def test_cutoffs_for_each_tag_that_only_fit_noise_lower_the_intervals(pick):
    """The same counts at fixed cutoffs would have no selection bias to allow for."""
    rows = table().with_columns(pl.col("^s_.*$").shuffle(seed=1))
    config = config_of("tags", thresholds={"rule": {"costs": {"fp": 1, "fn": 1.5}}})
    chosen = finish(config, rows).document
    cutoffs = chosen.thresholds[0].class_cutoffs
    moved = rows.with_columns((pl.col(f"s_{tag}") >= cutoffs[tag]) * 1.0 for tag in TAGS)
    fixed = finish(config_of("tags", thresholds=[0.5]), moved).document
    for metric, worse in (("subset_accuracy", -1), ("hamming_loss", 1), ("f1_macro", -1)):
        mine, theirs = (pick(each.estimates, metric) for each in (chosen, fixed))
        assert mine.value == pytest.approx(theirs.value)
        assert worse * (mine.low + mine.high - theirs.low - theirs.high) > 0.001


@pytest.mark.parametrize("split", [{"method": "holdout"}, {"method": "kfold", "folds": 3}])
@pytest.mark.parametrize(
    ("kind", "metric"),
    [("tags", "subset_accuracy"), ("confidence", "accuracy"), ("two classes", "accuracy")],
)
def test_the_export_gives_the_pages_counts(kind, metric, split):
    """Beside a trained model, only some of the groups are tested."""
    config = config_of(kind, {"group": "g", "features": ["x0", "x1", "x2"]}, split=split)
    config["models"]["trained"] = TRAINED
    results = evalpipe.run(config, table())
    for model in config["models"]:
        is_right = results.predictions[f"{model} outcome"].is_in(["correct", "TP", "TN"])
        assert is_right.mean() == pytest.approx(results.value(metric, model=model))


@pytest.mark.parametrize("design", [{}, {"group": "g", "weight": "w"}])
@pytest.mark.parametrize("kind", ["confidence", "tags"])
def test_rows_with_no_label_are_exported_beside_any_rule(kind, design):
    config = config_of(kind, design, diagnose=["labels"])
    if kind == "confidence":
        config["models"]["ranked"] = {"scores": "s"}
        config["thresholds"]["budget"] = {"top": 30}
    rows = without_some_labels(table(), KINDS[kind][0])
    results = evalpipe.run(config, rows)
    exported = results.predictions
    assert exported["m decision"].null_count() == 0
    assert exported["m outcome"].count() == exported["doubt"].count() == 225


@pytest.mark.parametrize("kind", KINDS)
def test_a_fitted_decision_applies_to_rows_without_their_labels(kind, pick):
    config = config_of(kind)
    fitted, later = finish(config, table()).document.thresholds, table(seed=1)
    rows = finish(config, later).predictions
    decision = decisions_for(load_config(config).config, rows, fitted)[0]
    answers = decision.apply(rows.partitions[0]().drop(LABEL, pl.selectors.starts_with("__tag")))
    if kind == "tags":
        expected = later["s_b"] >= fitted[0].class_cutoffs["b"]
    elif kind == "confidence":
        expected = (later["sure"] >= fitted[0].cutoff) & (later["said"] == 1)
    else:
        expected = later["s"] >= fitted[0].cutoff
    assert answers.given(1).tolist() == expected.to_list()


@pytest.mark.parametrize("top", [{"top": 60}, {"top": "20%"}, {"top": 15, "per": "day"}])
def test_importance_is_measured_at_the_budget(top):
    """The model ignores `x1`. Shuffling `x0` leaves the flagged rows no better than any."""
    rows = table()
    model = LogisticRegression().fit(rows[["x0", "x1"]].to_pandas(), rows["y"])
    model.coef_[0, 1] = 0
    config = {
        "dataset": {"target": "y", "time": "day"},
        "thresholds": {"budget": top},
        "primary": "precision",
        "diagnose": ["importance"],
    }
    results = evalpipe.run(config, rows, fitted={"m": model})
    found = {each["features"][0]: each["value"] for each in results.importance.to_dicts()}
    assert found["x1"] == 0
    assert found["x0"] == pytest.approx(results.value("precision") - rows["y"].mean(), abs=0.06)


@pytest.mark.parametrize("top", [{"top": "20%"}, {"top": 15, "per": "day"}])
def test_importance_at_a_budget_under_repeated_cross_validation(top):
    config = {
        "dataset": {"target": "y", "time": "day", "features": ["x0", "x1"]},
        "models": {"m": TRAINED},
        "split": {"method": "kfold", "folds": 2, "repeats": 2},
        "thresholds": {"budget": top},
        "primary": "precision",
        "diagnose": ["importance"],
    }
    first, second = finish(config, table()).document.importance
    assert first.features == ["x0"]
    assert first.low > 0.2 > abs(second.value)


@pytest.mark.parametrize(("label", "design"), [(0, {}), (1, {"weight": "w", "group": "g"})])
def test_two_models_are_compared_on_rows_of_one_class(label, design, pick):
    config = {
        "dataset": {"target": "y", "classes": [0, 1], **design},
        "models": {"m": {"scores": "s"}, "other": {"scores": "other"}},
        "thresholds": {"even": 0.5, "best": BEST_F1, "top": {"top": 20}, "sure": AUTOMATIC},
        "intervals": {"replicates": 100},
    }
    document = finish(config, table(120).with_columns(y=label)).document
    assert pick(document.estimates, "roc_auc", model="m").value is None
    assert all(each.p is None for each in document.comparisons if each.metric == "roc_auc")
    page = render(document)
    assert ("Recall by cutoff" in page) == (label == 1)
    assert ("Specificity by cutoff" in page) == (label == 0)


@pytest.mark.parametrize("by", ["edges", "column"])
def test_a_scorecards_grades_run_from_its_highest_scores_down(by):
    """Bands of 100 rows, from the lowest points up, have 60, 30 and 10 defaults."""
    rows = pl.DataFrame(
        {
            "points": np.repeat([450, 550, 650], 100) + np.arange(300) % 7,
            "band": np.repeat(["b", "c", "a"], 100),
            "y": (np.arange(300) % 100 < np.repeat([60, 30, 10], 100)) * 1,
        }
    )
    config = {
        "dataset": {"target": "y"},
        "models": {"m": {"scores": "points", "higher": "negative"}},
        "grades": {"edges": [500, 600]} if by == "edges" else {"column": "band"},
    }
    grades = finish(config, rows).document.grades
    assert [each.observed for each in grades] == pytest.approx([0.1, 0.3, 0.6])
    assert grades[0].grade == ("600 and over" if by == "edges" else "a")
    assert not any(each.out_of_order for each in grades)
