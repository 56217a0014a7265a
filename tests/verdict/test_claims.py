"""A quick version of the coverage study, on seeds of its own. It catches only gross faults."""

import pytest
from scipy.stats import binom

from benchmarks.coverage.cases import Cell
from benchmarks.coverage.claims import STUDIES
from benchmarks.coverage.intervals import cover

SEED, CHANCE = 2, 0.005


@pytest.mark.parametrize("study", [s for s in STUDIES if s.quick], ids=lambda study: study.case)
def test_a_claim_holds_about_as_often_as_promised(study):
    records = study.run(study.quick, SEED)
    assert records
    for record in records:
        runs, least, most = record["runs"], max(record["least"], 0), record["most"]
        if record["is_count"]:
            least, most = (
                binom.ppf(CHANCE, runs, least) / runs,
                binom.isf(CHANCE, runs, most) / runs,
            )
            assert least > 0 or most < 1, f"Any rate would pass in so few trials: {record}"
        assert min(least, record["least"]) - 1e-4 <= record["rate"] <= most + 1e-4, record


@pytest.mark.parametrize(
    ("cell", "metrics", "samples"),
    [
        (Cell("plain", 3000, 0.02, 0.999, shape="hard few"), ["roc_auc"], 100),
        (Cell("plain", 800, 0.2, 0.85, shape="5 grades"), ["roc_auc", "recall", "ece"], 100),
        (Cell("kfold", 500, 0.3, 0.8, 5), ["recall", "roc_auc", "brier"], 30),
        (Cell("classes", 240, 1 / 12, 0.93, 12), ["f1_macro", "average_precision_macro"], 12),
        (Cell("difference", 400, 0.3, 0.8), ["roc_auc", "f1", "accuracy"], 15),
        (Cell("rule", 5000, 0.1, 0.85, goal="f1"), ["recall", "specificity", "f1"], 80),
        (Cell("grades", 300, 0.2, 0.9, 5), ["kappa_quadratic", "within_one", "top_2_accuracy"], 40),
        (Cell("answers", 1000, 0.3, 0.8, 3, goal="answer_rate"), ["accuracy_answered"], 60),
        (Cell("tags", 300, 0.1, 0.9, 3), ["f1_micro", "hamming_loss", "roc_auc_micro"], 40),
    ],
    ids=lambda x: x.design if isinstance(x, Cell) else "",
)
def test_intervals_hold_the_truth_and_settle_a_gate_far_from_it(cell, metrics, samples):
    records = {record["metric"]: record for record in cover(cell, samples, SEED)}
    for record in map(records.get, metrics):
        made = record["intervals"]
        assert record["too_high"] + record["too_low"] <= binom.isf(CHANCE, made, 0.05), record
        assert record["settled_below"] + record["settled_above"] >= made, record
