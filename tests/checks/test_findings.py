import numpy as np
import pytest
from scipy.special import expit, logit

TREE = {"m": {"estimator": "sklearn.tree.DecisionTreeClassifier"}}
LINEAR = {"m": {"estimator": "sklearn.linear_model.LogisticRegression"}}


def found(document):
    return {finding.code: finding for finding in document.findings}


def test_a_sound_evaluation_raises_nothing(assess, scored):
    data = scored(3000) | {"part": np.arange(3000) % 12}
    assert found(assess(data, slices=["part"])) == {}
    assert found(assess(data | {"s": logit(data["s"])}, models=LINEAR)) == {}


def test_few_positives_says_how_many_rows_would_do(assess):
    data = {"y": [1] * 20 + [0] * 80, "s": [0.8] * 25 + [0.1] * 75}
    finding = found(assess(data))["few-positives"]
    assert "20 of the 100 rows" in finding.message
    # (1.96 * 0.5 / 0.1)² is 97 positives, and one row in five is positive.
    assert "About 97" in finding.advice
    assert "480 rows" in finding.advice


def test_many_rows_from_few_groups_are_few(assess, scored):
    data = scored(1200)
    data["g"] = data["y"] * 10 + np.arange(1200) % 6
    assert (
        "groups like these" in found(assess(data, dataset={"group": "g"}))["few-positives"].advice
    )


def test_class_imbalance(assess, scored):
    data = scored(4000, prevalence=0.03, d=2.5)
    message = found(assess(data))["class-imbalance"].message
    assert f"{1 - data['y'].mean():.1%} accurate" in message


def test_noise_is_no_better_than_the_baseline(assess, scored):
    noise = scored(500) | {"s": np.random.default_rng(1).random(500)}
    assert found(assess(noise))["no-better-than-baseline"].severity == "critical"


def test_a_good_ranking_with_a_useless_cutoff_blames_the_cutoff(assess, scored):
    finding = found(assess(scored(500), thresholds=[0.9999]))["no-better-than-baseline"]
    assert "another cutoff" in finding.advice


def test_inverted_scores(assess, scored):
    data = scored(500)
    codes = found(assess(data | {"s": 1 - data["s"]}))
    assert "inverted-scores" in codes
    assert "no-better-than-baseline" not in codes


def test_overfit(assess, scored):
    assert "1.00 on its training rows" in found(assess(scored(800), models=TREE))["overfit"].message


@pytest.mark.parametrize(
    ("shift", "stretch", "word"),
    [(-1, 1, "low"), (1, 1, "high"), (0, 2, "extreme"), (0, 0.5, "timid")],
)
def test_miscalibrated_names_the_direction(assess, scored, shift, stretch, word):
    data = scored(2000, prevalence=0.5)
    distorted = data | {"s": expit(shift + stretch * logit(data["s"]))}
    assert f"too {word}" in found(assess(distorted))["miscalibrated"].message


def test_resampling_balanced_classes_hurts_nothing(assess, scored):
    data = scored(1500, prevalence=0.5)
    document = assess(data | {"s": logit(data["s"])}, models=LINEAR, resampling=["none", "smote"])
    assert found(document) == {}


@pytest.mark.parametrize("probability", [True, False])
def test_weak_slice_names_the_level(assess, scored, probability):
    data = scored(3000) | {"part": np.arange(3000) % 5}
    data["s"][::5] = np.random.default_rng(0).permutation(data["s"][::5])
    models = {"m": {"scores": "s", "probability": probability}}
    message = found(assess(data, slices=["part"], models=models))["weak-slice"].message
    assert "part = 0" in message
    assert message.count("part =") == 1


def test_on_pure_noise_no_amount_of_tuning_finds_skill(assess, pick):
    aucs, claims = [], 0
    for seed in range(6):
        random = np.random.default_rng(seed)
        data = {f"x{i}": random.normal(size=400) for i in range(8)}
        document = assess(
            data | {"y": (random.random(400) < 0.25).astype(int)},
            seed=seed,
            split={"test_size": 0.5},
            models={"m": TREE["m"] | {"search": {"params": {"max_depth": [2, 12]}}}},
            resampling=["oversample"],
            thresholds={"tuned": {"maximize": "f1"}},
        )
        aucs.append(pick(document.estimates, "roc_auc").value)
        finding = found(document).get("no-better-than-baseline")
        claims += finding is None or finding.severity != "critical"
    assert np.mean(aucs) == pytest.approx(0.5, abs=0.04)
    assert claims <= 1  # each seed has a 5% chance of a fluke


def test_swapped_hard_labels_are_worse_than_guessing(assess, scored):
    data = scored(500)
    swapped = data | {"s": (data["s"] < 0.3).astype(int)}
    codes = found(assess(swapped, models={"m": {"predictions": "s"}}))
    assert "worse than guessing" in codes["inverted-scores"].message
    assert "no-better-than-baseline" not in codes


def test_three_classes_are_not_told_to_move_a_cutoff(assess):
    y = np.arange(300) % 3
    data = {"y": y} | {f"p{k}": 0.8 * (k == 0) + 0.2 * (y == k) for k in range(3)}
    models = {"m": {"scores": {str(k): f"p{k}" for k in range(3)}}}
    finding = found(assess(data, models=models))["no-better-than-baseline"]
    assert (finding.severity, "cutoff" in finding.advice) == ("warning", False)


def test_a_batch_with_one_class_is_told_so(assess, scored):
    message = found(assess(scored(60) | {"y": [0] * 60}))["few-positives"].message
    assert message.startswith("None of the 60 rows evaluated is “y = 1”")


def test_only_a_random_holdout_is_advised_to_cross_validate(assess, scored):
    data = scored(120) | {"t": np.datetime64("2026-01-01") + np.arange(120)}
    for method in ("holdout", "time"):
        document = assess(data, models=LINEAR, dataset={"time": "t"}, split={"method": method})
        assert ("kfold" in found(document)["few-positives"].advice) == (method == "holdout")
