"""Monitoring honours weights, groups, the direction of scores and the number of columns."""

from unittest.mock import Mock

import numpy as np
import polars as pl
import pytest
from scipy.special import expit, ndtr
from scipy.stats import chi2_contingency
from sklearn.metrics import precision_score, recall_score, roc_auc_score
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import proportion_confint

import evalpipe
from evalpipe.checks.drift.expectation import Forecast
from evalpipe.checks.drift.expected_drop import expected_metrics

SCORES = {"m": {"scores": "s"}}


def rows(n=1500, seed=0, shift=0.0):
    random = np.random.default_rng(seed)
    x = random.normal(shift, 1, n)
    s = expit(2 * x - 1)
    # The weight follows the score, so that ignoring it changes every figure.
    weight = random.integers(1, 3, n) + 3 * (x > 0.5)
    return pl.DataFrame({"y": random.random(n) < s, "s": s, "x": x, "w": weight})


def monitored(reference, latest, dataset=None, models=SCORES, **keys):
    table = pl.concat(
        [reference.with_columns(part=pl.lit("old")), latest.with_columns(part=pl.lit("new"))],
        how="diagonal_relaxed",
    )
    config = {
        "dataset": {"target": "y", "where": "part = 'new'", "features": ["x"], **(dataset or {})},
        "samples": {"old": {"where": "part = 'old'"}},
        "models": models,
    }
    return evalpipe.run(config | keys, table)._document


def selection(document):
    (found,) = (each for each in document.fresh.shares if each.metric == "selection_rate")
    return found


def figures(document, *fields):
    records = [*document.drift, *document.expected, *document.fresh.shares]
    return [getattr(each, name) for each in records for name in fields if hasattr(each, name)]


def statuses(document):
    return {each.code: each.status for each in document.checks}


def test_a_scorecard_gives_the_figures_of_its_negated_scores():
    old, new = (
        each.with_columns(points=(600 - 100 * pl.col("x")).round().cast(int)).with_columns(
            s=-pl.col("points")
        )
        for each in (rows(), rows(seed=1, shift=-0.7))
    )
    plain = monitored(old, new, thresholds=[-549.5])
    models = {"m": {"scores": "points", "higher": "negative"}}
    card = monitored(old, new, models=models, thresholds=[549.5])
    assert selection(card).value == pytest.approx((new["points"] < 550).mean())
    measured = {each.metric: each.reference for each in card.expected}
    assert measured["recall"] == pytest.approx(recall_score(old["y"], old["points"] < 550))
    assert measured["roc_auc"] == pytest.approx(roc_auc_score(old["y"], -old["points"]), abs=1e-3)
    fields = "psi", "value", "reference"
    assert figures(card, *fields) == pytest.approx(figures(plain, *fields))
    # The chart still reads from few points to many.
    (drawn,) = (each for each in card.distributions if each.kind == "scores")
    edge = float(drawn.bins[0].removeprefix("under "))
    assert drawn.fresh[0] == pytest.approx((new["points"] < edge).mean())


def test_whole_weights_give_the_values_of_repeated_rows():
    old, new = rows(400), rows(400, seed=1, shift=0.4)
    weighted = monitored(old, new, {"weight": "w"})
    repeated = monitored(*(each[np.arange(400).repeat(each["w"])] for each in (old, new)))
    flagged = new["s"] >= 0.5
    assert selection(weighted).value == pytest.approx(np.average(flagged, weights=new["w"]))
    (precision,) = (each for each in weighted.expected if each.metric == "precision")
    was = precision_score(old["y"], old["s"] >= 0.5, sample_weight=old["w"])
    assert precision.reference == pytest.approx(was)
    assert figures(weighted, "psi") == pytest.approx(figures(repeated, "psi"))
    # The floor under a fitted probability is half a row, of which there are now more.
    assert figures(weighted, "value") == pytest.approx(figures(repeated, "value"), abs=2e-3)


def test_a_weighted_share_has_the_interval_of_its_effective_sample_size():
    new = rows(seed=1)
    found = selection(monitored(rows(), new, {"weight": "w"}))
    size = new["w"].sum() ** 2 / (new["w"] ** 2).sum()
    ends = proportion_confint(found.value * size, size, method="wilson")
    assert (found.low, found.high) == pytest.approx(ends)


def test_a_feature_is_broken_if_it_is_not_as_often_missing_as_before_by_weight():
    # The heavy rows lack it: three tenths of the rows, and over half of the weight.
    gaps = pl.when(pl.col("x") <= 0.5).then("x")
    old, new = (rows(seed=seed).with_columns(gaps) for seed in (0, 1))
    assert monitored(old, new, {"weight": "w"}).broken_features == []
    emptied = new.with_columns(x=pl.lit(None, pl.Float64))
    (broken,) = monitored(old, emptied, {"weight": "w"}).broken_features
    assert broken.reference == pytest.approx(np.average(old["x"].is_null(), weights=old["w"]))


@pytest.mark.parametrize(("periods", "dropped"), [(0, True), (29, False)])
def test_an_expected_drop_is_corrected_for_the_number_of_periods(periods, dropped):
    # It is 2.5 errors beyond the least drop. One test needs 1.96 of them, and thirty need 3.14.
    expectation = Mock(reference=np.array([[1000], [500], [500]]))
    expectation.event.outputs.candidate.model = "m"
    expectation.values.return_value = {"accuracy": 0.9}
    expectation.forecasts.return_value = {"accuracy": Forecast(0.84, 0.016, 0)}
    expectation.sampling_errors.return_value = {"accuracy": 0.012}
    each_span = np.full(periods + 1, 1000)
    latest = Mock(
        periods=[f"2025-03-{day + 1:02}" for day in range(periods)],
        expected={expectation: each_span},
        effective_size=each_span,
        rows=each_span,
    )
    assert {x.dropped for x in expected_metrics(expectation, latest, 1.96, 0)} == {dropped}


def test_copies_within_a_group_add_no_evidence():
    old, new = (rows(50, seed).with_row_index("g") for seed in (2, 3))
    once = monitored(old, new)
    copies = [pl.concat([each] * 15) for each in (old, new)]
    grouped = monitored(*copies, {"group": "g"})
    ends = proportion_confint((new["s"] >= 0.5).sum(), 50, method="wilson")
    assert (selection(grouped).low, selection(grouped).high) == pytest.approx(ends)
    assert statuses(grouped)["score-drift"] == statuses(once)["score-drift"] == "clear"
    assert statuses(monitored(*copies))["score-drift"] == "raised"


def test_copies_within_a_group_do_not_narrow_an_expectation():
    old, new = (rows(300, seed).with_row_index("g") for seed in (2, 3))
    grouped = monitored(pl.concat([old] * 5), pl.concat([new] * 5), {"group": "g"})
    widths = [[x.high - x.low for x in run.expected] for run in (grouped, monitored(old, new))]
    assert widths[0] == pytest.approx(widths[1], rel=0.15)


def test_drift_is_corrected_for_the_number_of_columns():
    def table(*counts):
        columns = {f"c{at}": ["a"] * a + ["b"] * (100 - a) for at, a in enumerate(counts)}
        return rows(100).with_columns(**{k: pl.Series(x) for k, x in columns.items()})

    later = [69, 55, 52, 47, 50]
    old, new = table(*[50] * 5), table(*later)
    raw = [chi2_contingency([[50, 50], [a, 100 - a]], correction=False).pvalue for a in later]
    among_five = monitored(old, new, {"features": [f"c{at}" for at in range(5)]})
    found = {each.column: each.p_adjusted for each in among_five.drift}
    adjusted = multipletests([*raw, 1], method="holm")[1]  # the scores have not moved at all
    assert [found[f"c{at}"] for at in range(5)] == pytest.approx(adjusted[:5])
    assert statuses(among_five)["feature-drift"] == "clear"
    assert statuses(monitored(old, new, {"features": ["c0"]}))["feature-drift"] == "raised"


def test_a_gate_on_drift_judges_the_latest_rows_and_no_other_sample():
    parts = {"old": rows(), "odd": rows(seed=1, shift=2), "new": rows(seed=2)}
    table = pl.concat(each.with_columns(part=pl.lit(name)) for name, each in parts.items())
    config = {
        "dataset": {"target": "y", "where": "part = 'new'", "features": ["x"]},
        "samples": {name: {"where": f"part = '{name}'"} for name in ("old", "odd")},
        "models": SCORES,
        "gates": [{"metric": "psi", "column": "x", "max": 0.2}],
    }
    document = evalpipe.run(config, table)._document
    assert all(each.drifted for each in document.drift if each.sample == "odd")
    assert [each.status for each in document.gates] == ["pass"]


def test_a_feature_that_is_prose_is_skipped_and_not_clear():
    prose = pl.format("The caller wrote at some length about order {} today.", pl.col("x"))
    old, new = (rows(300, seed).with_columns(note=prose) for seed in (0, 1))
    assert statuses(monitored(old, new, {"features": ["note"]}))["feature-drift"] == "skipped"


def test_rows_that_lack_a_score_are_missing_in_every_view_of_several_classes():
    def table(seed):
        found = rows(600, seed).with_columns(
            a=pl.col("s") / 2, b=pl.col("s") / 2, c=1 - pl.col("s")
        )
        given = np.random.default_rng(seed).choice(["a", "b"], 600)
        return found.with_columns(y=pl.when("y").then(pl.Series(given)).otherwise(pl.lit("c")))

    gap = pl.when(pl.int_range(pl.len()) >= 150).then(pl.col("a", "b", "c"))
    old, models = table(0), {"m": {"scores": {name: name for name in "abc"}}}
    found = monitored(old, table(1).with_columns(gap), models=models)
    assert [x.value for x in found.fresh.shares if x.kind == "scores"] == [0.25]
    # The first two classes tie, and so each is right by half.
    right = np.where(old["c"] > old["a"], old["y"] == "c", (old["y"] != "c").to_numpy() / 2)
    assert [each.reference for each in found.expected] == pytest.approx([right.mean()])


def test_tags_that_a_model_gives_are_compared_tag_by_tag():
    def table(second):
        tags = ["a|b"] * second + ["a"] * (200 - second) + ["c"] * 200
        return rows(400).with_columns(y=pl.Series(tags), given=pl.Series(tags))

    found = monitored(table(40), table(160), {"tags": "|"}, {"m": {"predictions": "given"}})
    (drift,) = (each for each in found.drift if each.kind == "scores")
    assert drift.psi == pytest.approx(0.3 * np.log(0.4 / 0.1) - 0.3 * np.log(0.6 / 0.9))
    assert statuses(found)["expected-drop"] == "skipped"


@pytest.mark.parametrize("each", [500, 2000])  # without trees, and with them
def test_a_case_control_reference_leads_one_to_expect_the_populations_figures(each):
    """One row in 1,000 is positive, and the reference has as many of either outcome."""
    random = np.random.default_rng(0)

    def drawn(positives, negatives):
        y = np.r_[np.ones(positives, bool), np.zeros(negatives, bool)]
        return pl.DataFrame({"y": y, "s": expit(random.normal(3 * y - 1.5)), "x": 0.0, "w": 1})

    reference = drawn(each, each).with_columns(
        w=pl.when("y").then(1).otherwise(999), x=random.random(2 * each)
    )
    latest = drawn(40, 39_960).with_columns(y=pl.lit(None, pl.Boolean), x=random.random(40_000))
    document = monitored(reference, latest, {"weight": "w"}, intervals={"replicates": 100})
    expected = {each.metric: each for each in document.expected}
    recall = ndtr(1.5)
    precision = recall / (recall + 999 * (1 - recall))
    assert expected["precision"].low < precision < expected["precision"].high
    assert expected["recall"].value == pytest.approx(recall, abs=0.05)


def picked(table, with_pool):
    """Labels for half of the flagged rows and a twentieth of the others, with those chances."""
    chance = np.where(table["s"] >= 0.5, 0.5, 0.05)
    is_picked = pl.Series(np.random.default_rng(5).random(len(table)) < chance)
    table = table.with_columns(pl.when(is_picked).then(pl.col("y")), p=chance)
    return table if with_pool else table.filter(is_picked)


@pytest.mark.parametrize("with_pool", [False, True])
@pytest.mark.parametrize("latest_is_picked", [False, True])
def test_picked_rows_stand_for_their_pool(with_pool, latest_is_picked):
    old, whole = picked(rows(20_000), with_pool), rows(20_000, seed=1)
    new = picked(whole, with_pool) if latest_is_picked else whole.with_columns(y=None)
    document = monitored(old, new, {"inclusion": "p"})
    (recall,) = (each for each in document.expected if each.metric == "recall")
    known = old.drop_nulls("y")
    was = recall_score(known["y"], known["s"] >= 0.5, sample_weight=1 / known["p"])
    assert recall.reference == pytest.approx(was)
    # The delta method's error of that recall, which the forecast cannot be surer than.
    s, weight = known["s"].to_numpy(), 1 / known["p"].to_numpy()
    error = np.sqrt((weight**2 * s * (1 - s) * ((s >= 0.5) - was) ** 2).sum()) / (weight @ s)
    assert 1.96 * error < (recall.high - recall.low) / 2 < 4 * error
    assert recall.value == pytest.approx(recall_score(whole["y"], whole["s"] >= 0.5), abs=4 * error)
    assert selection(document).value == pytest.approx((whole["s"] >= 0.5).mean(), abs=0.02)
    assert {statuses(document)[code] for code in ("score-drift", "expected-drop")} == {"clear"}
