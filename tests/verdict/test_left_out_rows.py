import numpy as np
import pytest
from sklearn import metrics

LABELS = {"m": {"predictions": "s"}}


def answers(right, wrong, silent):
    y = np.arange(right + wrong + silent) % 2
    return {"y": y, "s": [*y[:right].tolist(), *(1 - y[right:][:wrong]).tolist(), *[None] * silent]}


def test_a_pass_that_hangs_on_unanswered_rows_is_inconclusive(assess):
    columns, gates = answers(750, 40, 210), [{"metric": "accuracy", "min": 0.9}]
    (result,) = assess(columns, models=LABELS, gates=gates).gates
    assert (result.status, result.hangs_on) == ("inconclusive", 210)
    assert "at their worst the figure is 75%" in result.reason
    ignored = assess(columns, models=LABELS, gates=gates, dataset={"dropped": "ignore"})
    assert ignored.verdict == "pass"


@pytest.mark.parametrize(("bound", "status"), [(0.7, "pass"), (0.99, "fail")])
def test_a_result_that_they_cannot_overturn_stands(assess, bound, status):
    gates = [{"metric": "accuracy", "min": bound}]
    assert assess(answers(750, 40, 210), models=LABELS, gates=gates).verdict == status


def test_one_silent_model_does_not_lift_the_other_to_a_pass(assess):
    columns = answers(750, 40, 210) | {"t": answers(750, 250, 0)["s"]}
    models = LABELS | {"other": {"predictions": "t"}}
    gates = [{"metric": "accuracy", "model": "other", "min": 0.9}]
    assert assess(columns, models=models, gates=gates).verdict != "pass"


@pytest.mark.parametrize(("silent", "status"), [(9, "pass"), (11, "inconclusive")])
def test_a_loss_with_no_limit_stands_on_under_one_row_in_a_hundred(assess, scored, silent, status):
    columns = scored(1000)
    columns["s"] = [None] * silent + columns["s"][silent:].tolist()
    assert assess(columns, gates=[{"metric": "log_loss", "max": 2}]).verdict == status


def test_selective_labels_spare_precision_and_weights_mend_recall(assess, scored, pick):
    columns = scored(20_000, prevalence=0.1)
    y, flagged = columns["y"], columns["s"] >= 0.25
    chance = np.where(flagged, 1, 0.05)
    seen = np.random.default_rng(1).random(len(y)) < chance
    columns |= {"y": np.where(seen, y, None).tolist(), "w": 1 / chance}
    gates = [{"metric": "recall", "min": 0.9}, {"metric": "precision", "min": 0.3}]
    biased = assess(columns, thresholds=[0.25], gates=gates)
    assert [result.status for result in biased.gates] == ["inconclusive", "pass"]
    assert "selective-labels" in [finding.code for finding in biased.findings]
    mended = assess(columns, thresholds=[0.25], gates=gates, dataset={"weight": "w"})
    assert [result.status for result in mended.gates] == ["fail", "pass"]
    recall = pick(mended.estimates, "recall")
    assert recall.low < flagged[y == 1].mean() < recall.high


def unscored(columns, lost):
    return columns | {"s": np.where(lost, None, columns["s"]).tolist()}


@pytest.mark.parametrize(
    ("gate", "oracle"),
    [
        ({"metric": "recall"}, lambda y, s: metrics.recall_score(y, s >= 0.5)),
        ({"metric": "precision"}, lambda y, s: metrics.precision_score(y, s >= 0.5)),
        ({"metric": "f1"}, lambda y, s: metrics.f1_score(y, s >= 0.5)),
        ({"metric": "precision", "class": "0"}, lambda y, s: metrics.precision_score(~y, s < 0.5)),
        ({"metric": "roc_auc"}, metrics.roc_auc_score),
        ({"metric": "gini"}, lambda y, s: 2 * metrics.roc_auc_score(y, s) - 1),
    ],
)
def test_the_worst_case_is_that_of_filling_in_wrong_scores(assess, scored, gate, oracle):
    columns = scored(2000)
    y = columns["y"] == 1
    lost = np.arange(2000) < np.where(y, 300, 100)
    worst = oracle(y, np.where(lost, np.where(y, -1, 2), columns["s"]))
    gates = [gate | {"min": worst + step, "judge": "estimate"} for step in (-1e-6, 1e-6)]
    judged = assess(unscored(columns, lost), gates=gates).gates
    assert [result.status for result in judged] == ["pass", "inconclusive"]


@pytest.mark.parametrize(
    ("gate", "worst"),
    [
        ({"metric": "accuracy"}, 270 / 330),
        ({"metric": "recall", "class": "a"}, 90 / 130),
        ({"metric": "prevalence", "class": "b"}, 100 / 330),
    ],
)
def test_the_worst_case_with_three_classes(assess, gate, worst):
    y = [*"abc" * 100, *"a" * 30]
    said = [*"abc" * 90, *"bca" * 10, *[None] * 30]
    gates = [gate | {"min": worst + step, "judge": "estimate"} for step in (-1e-6, 1e-6)]
    judged = assess({"y": y, "s": said}, models=LABELS, gates=gates).gates
    assert [result.status for result in judged] == ["pass", "inconclusive"]


@pytest.mark.parametrize(("of_class", "status"), [(0, "pass"), (1, "inconclusive")])
def test_a_few_rows_that_are_much_of_a_rare_class_are_not_negligible(
    assess, scored, of_class, status
):
    columns = scored(4000, prevalence=0.02, d=3)
    lost = np.isin(np.arange(4000), np.flatnonzero(columns["y"] == of_class)[:20])
    gates = [{"metric": "average_precision", "min": 0.2}]
    assert assess(unscored(columns, lost), gates=gates).verdict == status


def test_a_difference_allows_for_the_other_model_being_right_on_them(assess):
    columns = answers(750, 40, 210) | {"t": answers(750, 250, 0)["s"]}
    models = LABELS | {"other": {"predictions": "t"}}
    gate = {"metric": "accuracy", "model": "m", "versus": "other", "judge": "estimate"}
    gates = [gate | {"margin": margin} for margin in (0.211, 0.209)]
    judged = assess(columns, models=models, gates=gates).gates
    assert [(x.status, x.hangs_on) for x in judged] == [("pass", None), ("inconclusive", 210)]


@pytest.mark.parametrize(("min_n", "status"), [(None, "inconclusive"), (50, "pass")])
def test_a_level_with_no_prediction_at_all_is_not_passed_over(assess, min_n, status):
    columns = answers(750, 40, 30) | {"g": ["here"] * 790 + ["there"] * 30}
    gates = [{"metric": "accuracy", "slice": "g", "min": 0.7, "min_n": min_n}]
    assert assess(columns, models=LABELS, slices=["g"], gates=gates).verdict == status


def test_the_worst_case_has_an_interval_too(assess):
    # With all 210 wrong, 750 of 1,000 are right: Wilson's interval starts at 0.722.
    gates = [{"metric": "accuracy", "min": bound} for bound in (0.71, 0.73)]
    clear, near = assess(answers(750, 40, 210), models=LABELS, gates=gates).gates
    assert (clear.status, near.status) == ("pass", "inconclusive")
    assert "too near the bound" in near.reason
