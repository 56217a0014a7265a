"""The same evidence is a finding among few tests, and none among many."""

import numpy as np
import polars as pl
import pytest
from scipy.stats import binom, binomtest, fisher_exact

from tests.measure.by_definition import QUICK


def status(document, code):
    return next(check.status for check in document.checks if check.code == code)


def copies(count, **model):
    return {f"m{k}": model for k in range(count)}


def levels(*counts):
    """Levels "0", "1", … with so many rows of each class, true positives and false positives."""
    return pl.concat(
        pl.DataFrame(
            {
                "y": np.repeat([1, 0], rows),
                "said": np.r_[np.arange(rows) < tp, np.arange(rows) < fp].astype(int),
                "g": str(at),
            }
        )
        for at, (rows, tp, fp) in enumerate(counts)
    )


def one_sided(events, rows, other_events, other_rows):
    table = [[events, rows - events], [other_events, other_rows - other_events]]
    return fisher_exact(table, "less").pvalue


@pytest.mark.parametrize(
    ("equal_groups", "models", "expected"), [(0, 1, "raised"), (3, 1, "clear"), (0, 4, "clear")]
)
def test_fairness_is_corrected_for_groups_metrics_and_models(
    assess, equal_groups, models, expected
):
    tests = 4 * (1 + equal_groups) * models
    assert (2 * one_sided(60, 100, 80, 100) * tests < 0.035) == (expected == "raised")
    document = assess(
        levels((100, 80, 20), (100, 60, 20), *[(100, 80, 20)] * equal_groups),
        models=copies(models, predictions="said"),
        fairness=[{"column": "g", "reference": "0"}],
        intervals=QUICK,
    )
    assert status(document, "disparity") == expected
    differing = [(x.level, x.metric) for x in document.disparities if x.outcome == "differs"]
    assert differing == ([("1", "recall")] if expected == "raised" else [])


@pytest.mark.parametrize(
    ("others", "models", "expected"), [(1, 1, "raised"), (10, 1, "clear"), (1, 4, "clear")]
)
def test_weak_levels_are_corrected_for_levels_metrics_and_models(assess, others, models, expected):
    tests = 2 * (1 + others) * models
    assert (one_sided(68, 100, 800, 1000) * tests < 0.05) == (expected == "raised")
    rest = [(1000 // others, 800 // others, 200 // others)] * others
    document = assess(
        levels((100, 68, 20), *rest),
        models=copies(models, predictions="said"),
        slices=["g"],
        intervals=QUICK,
    )
    assert status(document, "weak-slice") == expected


def test_the_widest_gap_is_corrected_for_the_pairs_of_levels(assess):
    table = levels((200, 120, 40), (200, 140, 40), (200, 150, 40), (200, 160, 40))
    document = assess(table, models=copies(1, predictions="said"), slices=["g"], intervals=QUICK)
    (gap,) = [each for each in document.gaps if each.metric == "recall"]
    least, most = (binomtest(k, 200).proportion_ci(1 - 0.05 / 6, "wilson") for k in (120, 160))
    assert gap.low == pytest.approx(0.2 - np.hypot(0.8 - most.low, least.high - 0.6), abs=0.002)


def two_risks(events):
    """1,000 rows at 0.8 that are calibrated, and 1,000 at 0.2 with so many events."""
    y = np.r_[np.arange(1000) < 800, np.arange(1000) < events].astype(int)
    return {"y": y, "s": np.repeat([0.8, 0.2], 1000)}


@pytest.mark.parametrize(("models", "expected"), [(1, "raised"), (3, "clear")])
def test_calibration_is_corrected_for_sides_ranges_and_models(assess, models, expected):
    document = assess(two_risks(260), models=copies(models, scores="s"), intervals=QUICK)
    # Two sides; three ranges that share half of the budget; all rows have 0.6 of it.
    p = binom.sf(259, 1000, 0.22) * 2 * 3 / 0.5 / 0.6 * models
    assert document.calibration_tests[0].p_adjusted == pytest.approx(p)
    assert status(document, "miscalibrated") == expected


def test_calibration_within_a_level_is_corrected_for_the_levels(assess):
    parts = [pl.DataFrame(two_risks(n) | {"g": f"{k}"}) for k, n in enumerate((280, 200, 200))]
    document = assess(pl.concat(parts), slices=["g"], intervals=QUICK)
    (test,) = [each for each in document.calibration_tests if each.slice]
    p = binom.sf(279, 1000, 0.22) * 2 * 3 / 0.5 / 0.4 * 3
    assert (test.level, test.p_adjusted) == ("0", pytest.approx(p))


@pytest.mark.parametrize(("spread", "sets", "expected"), [(0, 3, "raised"), (0.2, 16, "clear")])
def test_selective_labels_are_corrected_for_the_sets_compared(assess, spread, sets, expected):
    assert (2 * one_sided(84, 200, 116, 200) * sets < 0.01) == (expected == "raised")
    sizes = [(0.25, 84), (0.75, 116), (0.25, 116), (0.75, 84)]
    scores = np.concatenate([np.linspace(s - spread, s + spread, rows) for s, rows in sizes])
    document = assess({"y": [0, 1] * 100 + [None] * 200, "s": scores}, intervals=QUICK)
    assert status(document, "selective-labels") == expected


@pytest.mark.parametrize("models", [1, 3])
def test_a_segment_is_tested_on_other_rows_and_corrected_for_the_models(assess, models):
    row = np.arange(2000)
    broken, y = row < 400, row % 2
    wrong = row // 2 % 10 < np.where(broken, 4, 1)
    document = assess(
        {"y": y, "said": y ^ wrong, "feed": np.where(broken, "new", "old")},
        models=copies(models, predictions="said"),
        diagnose=["segments"],
        intervals=QUICK,
    )
    first = document.segments[0]
    assert first.rows == 400
    assert 160 < first.n < 240
    # The first segment that is tried has half of a model's budget.
    p = binom.sf(round(first.value * first.n) - 1, first.n, first.expected) * 2 * models
    assert first.p_adjusted == pytest.approx(p, rel=1e-6, abs=0)
