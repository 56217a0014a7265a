import numpy as np
import pytest
from scipy import stats


def test_a_level_has_the_figures_of_its_rows_alone(assess, scored):
    data = scored(900) | {"part": np.arange(900) % 3, "w": 1 + np.arange(900) % 7}
    whole = assess(data, slices=["part"], dataset={"weight": "w"})
    alone = assess({name: column[1::3] for name, column in data.items()}, dataset={"weight": "w"})
    level = [e for e in whole.estimates if e.level == "1"]
    for part, same in zip(level, alone.estimates, strict=True):
        assert (part.metric, part.n) == (same.metric, same.n)
        assert part.value == pytest.approx(same.value)
        if part.method and "bootstrap" not in part.method and part.metric != "ece":
            assert (part.low, part.high) == pytest.approx((same.low, same.high))


def test_a_level_without_positives_has_undefined_recall(assess, pick):
    data = {"y": [1, 0, 0, 0], "s": [0.9, 0.2, 0.6, 0.1], "part": ["a", "a", "b", None]}
    estimates = assess(data, slices=["part"]).estimates
    assert pick(estimates, "recall", level="b").note == "Undefined: no row is “y = 1”."
    assert pick(estimates, "roc_auc", level="b").value is None
    assert pick(estimates, "fpr", level="(missing)").value == 0


def test_the_widest_gap_names_its_levels(assess):
    hits = {"a": 45, "b": 30, "c": 40}
    data = {
        "y": [1] * 150 + [0],
        "s": [0.9 if i < n else 0.1 for n in hits.values() for i in range(50)] + [0.1],
        "part": [level for level in hits for _ in range(50)] + ["a"],
    }
    (gap,) = [g for g in assess(data, slices=["part"]).gaps if g.metric == "recall"]
    assert (gap.lowest_level, gap.highest_level) == ("b", "a")
    assert gap.difference == pytest.approx(0.3)
    one_pair = stats.norm.ppf(0.975) * np.sqrt((0.9 * 0.1 + 0.6 * 0.4) / 50)
    assert 0 < gap.low < 0.3 - one_pair


def test_a_thousand_levels(assess, scored, pick):
    data = scored(6000) | {"part": [f"n{i % 1000}" for i in range(6000)]}
    document = assess(data, slices=["part"], intervals={"replicates": 100})
    right = (data["s"] >= 0.5) == data["y"]
    assert pick(document.estimates, "accuracy", level="n999").value == right[999::1000].mean()
    assert "weak-slice" not in {finding.code for finding in document.findings}


def test_a_few_heavy_rows_elsewhere_do_not_make_a_level_weak(assess):
    """Recall is 0.7 in a and b, and 9 of 10 in c, which has most of the weight: p is over 0.1."""
    sizes = [1000, 1000, 10]
    found = np.concatenate([np.arange(n) % 10 < k for n, k in zip(sizes, (7, 7, 9), strict=True)])
    data = {
        "y": np.ones(2010, dtype=int),
        "s": np.where(found, 0.9, 0.1),
        "part": np.repeat(["a", "b", "c"], sizes),
        "w": np.repeat([1, 1, 1000], sizes),
    }
    assert stats.binom.sf(8, 10, 0.7) > 0.1
    findings = assess(data, slices=["part"], dataset={"weight": "w"}).findings
    assert "weak-slice" not in {finding.code for finding in findings}
