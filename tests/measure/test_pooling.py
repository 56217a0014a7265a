"""Figures pooled over sites, against statsmodels and published rows."""

import numpy as np
import polars as pl
import pytest
from scipy.special import expit, logit
from scipy.stats import t
from statsmodels.stats.meta_analysis import combine_effects

from benchmarks.coverage.claims.pooling import BRAIN_INJURY
from benchmarks.coverage.running import judged, measured
from evalpipe import pipeline
from evalpipe.compare.random_effects import random_effects
from evalpipe.config.loading import load_config
from evalpipe.errors import InputError
from evalpipe.report.first_page.evidence import prevalence, recalibrated
from evalpipe.report.sections.failures.places import pooled as section
from evalpipe.report.sections.quality.recalibration import recalibration
from evalpipe.report.view import View

POOL = [{"column": "site", "pool": True}]


def sites(count, spread=0.5, rows=300):
    random = np.random.default_rng(count)
    site = np.repeat(np.arange(count), rows)
    label = random.random(len(site)) < 0.3
    marker = random.normal(random.normal(1.5, spread, count)[site] * (label - 0.5))
    return pl.DataFrame({"y": label, "s": expit(marker), "site": site.astype(str)})


def run(table, **keys):
    keys = {"slices": POOL, "intervals": {"replicates": 200}, **keys}
    return judged(measured(table.to_dict(), ["slices", "comparisons"], **keys))


def of(document, metric):
    return next(each for each in document.pooled if each.metric == metric)


@pytest.mark.parametrize(
    ("metric", "scale", "slope", "back"),
    [
        ("roc_auc", logit, lambda x: 1 / (x * (1 - x)), expit),
        ("oe_ratio", np.log, lambda x: 1 / x, np.exp),
        ("calibration_slope", np.array, np.ones_like, np.array),
    ],
)
def test_the_figures_are_those_of_statsmodels(metric, scale, slope, back):
    table = sites(9).with_columns(s=pl.col("s") ** (1 + pl.col("site").cast(int) / 9))
    document = run(table)
    own = [(e.value, e.se) for e in document.estimates if e.metric == metric and e.slice]
    value, se = np.array(own).T
    oracle = combine_effects(scale(value), (se * slope(value)) ** 2, method_re="pm", use_t=True)
    mean, error = oracle.mean_effect_re, oracle.sd_eff_w_re_hksj
    arm = t.ppf(0.975, 7) * np.sqrt(oracle.tau2 + error**2)
    expected = back([mean, *oracle.conf_int()[3], mean - arm, mean + arm])
    found = of(document, metric)
    assert [found.value, found.low, found.high, *found.prediction] == pytest.approx(expected, 1e-4)
    assert found.i2 == pytest.approx(oracle.i2)


def test_levels_that_agree_by_chance_still_leave_room_for_a_new_one():
    mean, prediction, i2 = random_effects(np.zeros(9), np.ones(9), 0.95)
    assert (i2, mean.high) == (0, pytest.approx(t.ppf(0.975, 8) / 3))
    assert prediction[1] == pytest.approx(t.ppf(0.975, 7) * np.sqrt(np.sqrt(2 / 8) + 1 / 9))


@pytest.mark.skipif(not BRAIN_INJURY.exists(), reason="needs the table beside the checkout")
def test_thirteen_studies_of_brain_injury(tmp_path):
    config = tmp_path / "studies.yaml"
    config.write_text(
        f"dataset: {{path: '{BRAIN_INJURY}', target: died}}\n"
        "models: {risk: {scores: risk}}\n"
        "slices: [{column: study, pool: true}]\n"
    )
    document = pipeline.run(load_config(config), pipeline.Options(jobs=1)).document
    auc = of(document, "roc_auc")
    assert [auc.value, auc.low, auc.high] == pytest.approx([0.757, 0.712, 0.796], abs=5e-4)
    assert auc.i2 == pytest.approx(0.88, abs=5e-3)
    said = "0.76 on average when each study is measured apart. The forecast for a new study is"
    assert f"{said} 0.58 to 0.87." in section(View(document)).conclusion
    for metric, ends, within in ("roc_auc", [0.65, 0.851], 5e-4), ("oe_ratio", [0.63, 1.32], 5e-3):
        own = [each.value for each in document.estimates if each.metric == metric and each.level]
        assert [min(own), max(own)] == pytest.approx(ends, abs=within)


@pytest.mark.parametrize("dataset", [{}, {"prevalence": 0.1}])
def test_a_stated_prevalence_says_what_it_assumes_of_each_site(dataset):
    view = View(run(sites(6), dataset=dataset))
    for text in (section(view).conclusion, "".join(line.text for line in prevalence(view))):
        assert ("sampled at the same rate in every level" in text) == bool(dataset)


@pytest.mark.parametrize("dataset", [{}, {"group": "site"}])
def test_a_map_is_tried_at_a_new_site_only_if_sites_are_held_out(dataset):
    view = View(run(sites(6), dataset=dataset, models={"m": {"scores": "s", "calibrate": True}}))
    (line,) = recalibrated(view)
    for text in (line.text, recalibration(view).conclusion):
        assert ("may not hold at a new site" in text) != bool(dataset)


def test_four_levels_give_no_prediction_and_a_pass_says_so():
    document = run(sites(4), gates=[{"metric": "roc_auc", "min": 0.55}])
    assert of(document, "roc_auc").value and not of(document, "roc_auc").prediction
    assert "It takes 5 levels" in section(View(document)).conclusion
    assert "too few levels of site" in document.gates[0].caveat


def test_a_pass_on_all_rows_has_a_caveat_only_if_a_new_site_may_miss_it():
    gates = [{"metric": "roc_auc", "min": bound} for bound in (0.78, 0.2, 0.99)]
    crossed, clear, failed = run(sites(9), gates=gates).gates
    assert (crossed.status, clear.status, failed.status) == ("pass", "pass", "fail")
    assert "at a new site it may be" in crossed.caveat
    assert clear.caveat is failed.caveat is None


def test_a_gate_against_a_model_pools_the_difference():
    noise = np.random.default_rng(0).random(2700)
    table = sites(9).with_columns(noise=noise)
    table = table.with_columns(
        s=pl.when(site="0").then("noise").otherwise("s"),
        old=pl.when(pl.col("site").is_in(["1", "2"])).then("noise").otherwise("s"),
    )
    document = run(
        table,
        models={"old": {"scores": "old"}, "m": {"scores": "s"}},
        gates=[{"metric": "roc_auc", "model": "m", "versus": "old", "margin": 0.02}],
    )
    (difference,) = (each for each in document.pooled if each.baseline_model)
    assert len(difference.levels) == 9
    assert document.verdict == "pass" and "could fail the gate" in document.gates[0].caveat


def test_levels_without_a_figure_are_named_and_one_that_finds_nothing_counts():
    extra = pl.DataFrame(
        {
            "y": [False] * 20 + [True, False] * 31,
            "s": np.linspace(0.1, 0.4, 82),
            "site": ["healthy"] * 20 + ["blind"] * 40 + [None] * 20 + ["tiny"] * 2,
        }
    )
    document = run(pl.concat([sites(6), extra]), gates=[{"metric": "recall", "min": 0.5}])
    recall = of(document, "recall")
    assert {each.level for each in recall.left_out} == {"healthy", "tiny", "(missing)"}
    assert "blind" in recall.levels and recall.prediction_low < 0.2
    assert "healthy" in section(View(document)).conclusion
    assert "healthy" in of(document, "oe_ratio").levels


def test_numbered_sites_are_not_put_in_ranges():
    document = run(sites(30, rows=40).with_columns(pl.col("site").cast(int)))
    assert len(of(document, "roc_auc").levels) == 30


@pytest.mark.parametrize("keys", [{"slices": [POOL[0] | {"bins": 3}]}, {"fairness": POOL}])
def test_ranges_and_protected_groups_are_not_pooled(keys):
    with pytest.raises(InputError, match="pool"):
        load_config({"dataset": {"target": "y"}, "models": {"m": {"scores": "s"}}, **keys})
