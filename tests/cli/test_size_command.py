"""`evalpipe size`, against exact binomial power and the textbook formulas."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import binom, norm
from statsmodels.stats.proportion import proportion_confint

SUM_OF_Z = norm.ppf(0.975) + norm.ppf(0.8)


@pytest.fixture
def size(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def size(gate, assume, *flags, dataset="", more=""):
        models = "{m: {scores: s}, old: {scores: t}}" if "old" in gate else "{m: {scores: s}}"
        Path("plan.yaml").write_text(
            f"dataset: {{path: not-yet.csv, target: y{dataset}}}\nmodels: {models}\n"
            f"gates: [{{model: m, {gate}}}]\n{more}"
        )
        result = cli("size", "plan.yaml", *(f"--assume={x}" for x in assume.split()), *flags)
        return json.loads(result.out)[0] if "--json" in flags and not result.code else result

    return size


def exact_power(rows, counted, truth, bound):
    """A binomial number of the rows is counted, and Wilson's interval leaves out the bound."""
    power = 0
    for n in range(*map(int, binom.ppf([1e-4, 1 - 1e-4], rows, counted) + np.array([0, 1]))):
        hits = np.arange(n + 1)
        low, high = proportion_confint(hits, n, method="wilson")
        settled = low >= bound if truth > bound else high < bound
        power += binom.pmf(n, rows, counted) * (binom.pmf(hits, n, truth) @ settled)
    return power


@pytest.mark.parametrize(
    ("truth", "bound"), [(0.9, 0.8), (0.99, 0.9), (0.6, 0.5), (0.7, 0.8), (0.95, 0.7), (0.3, 0.1)]
)
@pytest.mark.parametrize(("metric", "counted"), [("recall", 0.1), ("accuracy", 1)])
def test_a_proportion_is_settled_about_four_times_in_five(size, metric, counted, truth, bound):
    found = size(f"metric: {metric}, min: {bound}", f"{metric}={truth} prevalence=10%", "--json")
    assert 0.75 < exact_power(found["rows"], counted, truth, bound) < 0.9
    assert found["positives"] == round(found["rows"] / 10)
    assert found["settles_as"] == ("pass" if truth > bound else "fail")


def test_f1_is_sized_as_the_jaccard_index(size):
    # Of 100 rows, 16 are hits, 4 misses and 4 false alarms.
    found = size("metric: f1, min: 0.75", "f1=0.8 recall=0.8 prevalence=0.2", "--json")
    assert 0.78 < exact_power(found["rows"], 0.24, 16 / 24, 0.75 / 1.25) < 0.86


def test_roc_auc_needs_about_the_rows_of_hanley_and_mcneil(size):
    found = size("metric: roc_auc, min: 0.68", "auc=0.7 prevalence=0.5", "--json")
    variance = 2 * (0.7 / 1.3 + 2 * 0.49 / 1.7 - 2 * 0.49)
    assert found["rows"] == pytest.approx(variance * (SUM_OF_Z / 0.02) ** 2, rel=0.1)


def test_non_inferiority_follows_the_disagreement_and_the_rival(size):
    gate, assumed = "metric: accuracy, versus: old, margin: 0.01", "accuracy=0.9 disagreement=0.08"
    equal, ahead = (size(gate, assumed + x, "--json") for x in ("", " old.accuracy=0.89"))
    assert equal["rows"] == pytest.approx(0.08 * (SUM_OF_Z / 0.01) ** 2, rel=0.06)
    assert ahead["rows"] == pytest.approx(0.08 * (SUM_OF_Z / 0.02) ** 2, rel=0.09)
    assert equal["positives"] is None
    assert "equally good" in equal["note"] and not ahead["note"]


def test_a_design_effect_multiplies_the_rows(size):
    gate, assumed = "metric: accuracy, min: 0.88", "accuracy=0.9"
    grouped = size(gate, f"{assumed} design_effect=3", "--json", dataset=", group: g")
    assert grouped["rows"] == pytest.approx(3 * size(gate, assumed, "--json")["rows"], rel=0.06)
    assert "design_effect=VALUE" in size(gate, assumed, dataset=", group: g").err


def test_every_level_of_a_slice_has_to_pass(size):
    gate, assumed = "metric: recall, min: 0.8, slice: site", "recall=0.9 prevalence=0.2 levels=5"
    found = size(gate, assumed, "--json", more="slices: [site]")
    assert 0.78 < exact_power(found["rows"], 0.2 / 5, 0.9, 0.8) ** 5 < 0.88


def test_a_budget_gets_its_chance_and_the_bound_within_its_reach(size):
    found = size("metric: recall, min: 0.85", "recall=0.9 prevalence=0.1", "--json", "--rows=1000")
    assert found["power"] == pytest.approx(exact_power(1000, 0.1, 0.9, 0.85), abs=0.02)
    assert 0.8 < exact_power(1000, 0.1, 0.9, found["bound_within_reach"]) < 0.9


@pytest.mark.parametrize(
    ("gate", "assume", "said"),
    [
        ("metric: recall, min: 0.8", "recall=0.9", "--assume prevalence=VALUE"),
        ("metric: recall, min: 0.8", "prevalence=0.1", "--assume recall=VALUE"),
        ("metric: precision, min: 0.8", "precision=0.9 prevalence=0.1", "--assume recall=VALUE"),
        ("metric: accuracy, versus: old, margin: 0.01", "accuracy=0.9", "disagreement=VALUE"),
        ("metric: roc_auc, versus: old, margin: 0.01", "auc=0.9 prevalence=0.1", "correlation="),
        ("metric: accuracy, versus: old, margin: 0.01", "accuracy=0.9 disagreement=0.5", "0.2000"),
        ("metric: f1, min: 0.8", "f1=0.9 recall=0.5 prevalence=0.1", "No model can have"),
        ("metric: recall, min: 0.8", "recall=90", "between 0.000 and 1.000"),
        ("metric: recall, min: 0.8", "recal=0.9", "'recall'"),
        ("metric: recall, min: 0.8", "recall", "a name and a number"),
        ("metric: recall, min: 0.8", "nobody.recall=0.9", "no model, threshold, class or gate"),
    ],
)
def test_it_asks_for_what_is_lacking_or_impossible(size, gate, assume, said):
    result = size(gate, assume)
    assert (result.code, result.out) == (2, "")
    assert said in result.err


@pytest.mark.parametrize(
    ("gate", "said"),
    [
        ("metric: recall, min: 0.9", "lies on the bound"),
        ("metric: brier, max: 0.1", "first sample"),
        ("metric: fn, max: 3", "no interval"),
    ],
)
def test_a_gate_with_no_size_says_why(size, gate, said):
    found = size(gate, "recall=0.9 prevalence=0.1", "--json")
    assert found["rows"] is found["positives"] is None
    assert said in found["note"]


def test_a_model_with_no_errors_needs_the_rows_at_which_wilson_clears_the_bound(size):
    # With no miss in n, the interval starts at n / (n + 3.84), which passes 0.9 at 35.
    result = size("metric: recall, min: 0.9", "recall=1 prevalence=0.5")
    positives = int(result.out.split(" of them")[0].split()[-1])
    assert 35 <= positives <= 45
