import numpy as np
import pytest

LABELS = {"m": {"predictions": "s"}}


def answers(right, wrong, silent):
    y = np.arange(right + wrong + silent) % 2
    return {"y": y, "s": [*y[:right].tolist(), *(1 - y[right:][:wrong]).tolist(), *[None] * silent]}


def test_a_pass_that_hangs_on_unanswered_rows_is_inconclusive(assess):
    columns, gates = answers(750, 40, 210), [{"metric": "accuracy", "min": 0.9}]
    (result,) = assess(columns, models=LABELS, gates=gates).gates
    assert (result.status, result.hangs_on) == ("inconclusive", 210)
    assert "at their worst it is 0.75" in result.reason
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
