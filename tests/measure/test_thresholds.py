from datetime import date

import numpy as np
import pytest
from sklearn.metrics import precision_recall_curve

LINEAR = {"m": {"estimator": "sklearn.linear_model.LogisticRegression"}}


def counts(document, pick, **keys):
    return [pick(document.estimates, id, **keys).value for id in ("tp", "fp", "fn", "tn")]


def test_a_score_at_the_cutoff_is_positive(assess, pick):
    document = assess({"y": [1, 0, 1, 0], "s": [0.4, 0.4, 0.39, 0.1]}, thresholds=[0.4])
    assert counts(document, pick) == [1, 1, 1, 1]


def test_a_scorecard_flags_scores_strictly_under_its_own_cutoff(assess, pick):
    data = {"y": [1, 1, 0, 1, 0, 0], "s": [600, 650, 690, 700, 700, 800]}
    document = assess(data, models={"m": {"scores": "s", "higher": "negative"}}, thresholds=[700])
    assert counts(document, pick) == [2, 1, 1, 2]
    assert pick(document.estimates, "roc_auc").value == pytest.approx(7.5 / 9)
    assert "not probabilities" in pick(document.estimates, "brier").note
    (curve,) = document.curves
    for cutoff, tp in zip(curve.cutoff, curve.tp, strict=True):
        assert tp == sum(s < cutoff for s in (600, 650, 700))


def test_scores_that_are_not_probabilities_have_no_threshold_until_one_is_set(assess):
    document = assess({"y": [1, 0, 1, 0], "s": [9, -3, 2, 4]})
    assert document.thresholds == []
    assert "recall" not in {e.metric for e in document.estimates}


def test_each_model_can_have_its_own_cutoff(assess, pick):
    document = assess(
        {"y": [1, 1, 0, 0], "s": [0.95, 0.8, 0.3, 0.1], "t": [800, 750, 745, 100]},
        models={"a": {"scores": "s"}, "b": {"scores": "t"}},
        thresholds={"live": {"per_model": {"a": 0.9, "b": 740}}},
    )
    assert counts(document, pick, model="b") == [2, 1, 0, 1]
    assert pick(document.comparisons, "recall", threshold="live").difference == 0.5


def test_the_cutoff_to_deploy_is_the_best_on_all_rows(assess, scored):
    data = scored(600)
    rules = {
        "f1": {"maximize": "f1"},
        "safe": {"maximize": "precision", "subject_to": {"recall": {"min": 0.95}}},
        "cheap": {"costs": {"fp": 1, "fn": 5}},
        "own": {"maximize": "gain"},
    }
    document = assess(data, thresholds=rules, metrics={"gain": "5 * tp - fp"})
    precision, recall, cutoffs = precision_recall_curve(data["y"], data["s"])
    flagged = data["s"] >= cutoffs[:, None]
    cost = (flagged > data["y"]).sum(1) + 5 * (flagged < data["y"]).sum(1)
    cheapest = cutoffs[cost == cost.min()].max()
    assert [t.cutoff for t in document.thresholds] == [
        cutoffs[np.argmax(precision * recall / (precision + recall))],
        cutoffs[np.argmax(precision * (recall >= 0.95))],
        cheapest,
        cheapest,
    ]


def test_cross_fitting_removes_the_optimism_of_tuning_on_noise(assess, pick):
    honest, tuned = [], []
    for seed in range(12):
        random = np.random.default_rng(seed)
        data = {"y": np.arange(60) % 2, "s": random.random(60)}
        document = assess(
            data, thresholds={"t": {"maximize": "accuracy"}}, intervals={"replicates": 100}
        )
        honest.append(pick(document.estimates, "accuracy").value)
        tuned.append(((data["s"] >= document.thresholds[0].cutoff) == data["y"]).mean())
    assert np.mean(honest) < 0.53 < 0.56 < np.mean(tuned)


def test_test_labels_cannot_move_a_trained_models_cutoff(assess, scored):
    data, is_test = scored(400), np.arange(400) >= 300
    config = {
        "models": LINEAR,
        "split": {"method": "column", "column": "part", "test": "test"},
        "thresholds": {"t": {"maximize": "f1"}},
    }
    part = {"part": np.where(is_test, "test", "train")}
    cutoffs = [
        assess(data | part | {"y": y}, **config).thresholds[0].cutoff
        for y in (data["y"], data["y"] ^ is_test, data["y"] ^ (np.arange(400) < 60))
    ]
    assert cutoffs[0] == cutoffs[1] != cutoffs[2]


def test_a_constraint_that_cannot_be_met_is_said(assess, scored):
    limits = {"recall": {"min": 0.99}, "precision": {"min": 0.99}}
    rules = {"no": {"maximize": "f1", "subject_to": limits}, "yes": {"maximize": "f1"}}
    impossible, possible = assess(scored(300), thresholds=rules).thresholds
    assert "cannot be met" in impossible.note
    assert possible.note is None


def test_a_budget_shares_the_last_places_between_ties(assess, pick):
    data = {"y": [1, 1, 0, 0, 1, 0], "s": [0.9, 0.5, 0.5, 0.5, 0.2, 0.1]}
    document = assess(
        data, thresholds={"two": {"top": 2}, "half": {"top": "50%"}, "all": {"top": 9}}
    )
    assert counts(document, pick, threshold="two") == pytest.approx([4 / 3, 2 / 3, 5 / 3, 7 / 3])
    assert counts(document, pick, threshold="half") == pytest.approx([5 / 3, 4 / 3, 4 / 3, 5 / 3])
    assert counts(document, pick, threshold="all") == [3, 3, 0, 0]


@pytest.mark.parametrize("streaming", [False, True])
def test_a_daily_budget_is_spent_on_unlabelled_rows_too(assess, pick, streaming):
    data = {
        "y": [None, 1, 0, 1, 0, 1],
        "s": [0.9, 0.8, 0.1, 0.3, 0.2, 0.1],
        "t": [date(2026, 1, day) for day in (1, 1, 1, 2, 2, 2)],
    }
    document = assess(
        data,
        dataset={"time": "t"},
        thresholds={"daily": {"top": 1, "per": "day"}},
        options={"streaming": streaming},
    )
    assert counts(document, pick) == [1, 0, 2, 2]


@pytest.mark.parametrize("streaming", [False, True])
def test_a_scorecards_budget_gives_a_cutoff_that_flags_the_same_rows(assess, streaming):
    scores = np.array([600, 650, 690, 700, 720])
    document = assess(
        {"y": [1, 1, 0, 1, 0], "s": scores},
        models={"m": {"scores": "s", "higher": "negative"}},
        thresholds={"two": {"top": 2}, "all": {"top": 9}},
        options={"streaming": streaming},
    )
    assert [(scores < t.cutoff).sum() for t in document.thresholds] == [2, 5]
    assert document.thresholds[0].cutoff == 651


@pytest.mark.parametrize(("unit", "cutoff"), [(1, 651), (0.001, np.nextafter(650 * 0.001, 1))])
def test_a_scorecards_fitted_cutoff_stops_at_the_last_score_flagged(assess, unit, cutoff):
    document = assess(
        {"y": [1, 1, 0, 0, 0], "s": np.array([600, 650, 690, 700, 720]) * unit},
        models={"m": {"scores": "s", "higher": "negative"}},
        thresholds={"best": {"maximize": "f1"}, "two": {"top": 2}},
    )
    assert [each.cutoff for each in document.thresholds] == [cutoff] * 2


def test_rounding_adds_no_place_to_a_budget(assess):
    data = {"y": np.arange(3000) % 2, "s": np.arange(3000)}
    assert assess(data, thresholds={"t": {"top": "1.1%"}}).thresholds[0].cutoff == 3000 - 33


def test_a_budget_says_which_rows_it_counts(assess, scored):
    data, rule = scored(200) | {"w": np.arange(200) % 3 + 1}, {"t": {"top": 5}}
    (threshold,) = assess(data, dataset={"weight": "w"}, models=LINEAR, thresholds=rule).thresholds
    assert threshold.description.startswith("The top 5 test rows, counted by weight;")


def test_a_goal_that_is_never_defined_is_not_blamed_on_a_constraint(assess, scored):
    data = scored(50) | {"y": np.zeros(50, dtype=int)}
    (threshold,) = assess(data, thresholds={"t": {"maximize": "mcc"}}).thresholds
    assert "undefined at every cutoff" in threshold.note
    assert "constraint" not in threshold.note


def test_a_constraint_met_on_all_rows_is_not_said_to_be_impossible(assess):
    """Only all the rows together hold 20 true positives."""
    rule = {"maximize": "precision", "subject_to": {"tp": {"min": 20}}}
    (threshold,) = assess({"y": [1] * 20, "s": np.arange(20)}, thresholds={"t": rule}).thresholds
    assert (threshold.cutoff, threshold.note) == (0, None)


def test_three_classes_say_that_the_thresholds_were_not_used(assess):
    document = assess(
        {"y": list("abc") * 10, "x": np.arange(30.0)},
        models={"m": {"estimator": "sklearn.naive_bayes.GaussianNB"}},
        thresholds=[0.3],
    )
    assert "were not used" in document.thresholds[0].description
