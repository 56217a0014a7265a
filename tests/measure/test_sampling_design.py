"""Intervals follow the design: strata, levels of few groups, periods, and shuffled rows."""

import numpy as np
import polars as pl
import pytest
from scipy import stats

import evalpipe
from tests.measure.by_definition import QUICK, Z, ends, from_counts, one, sample, wilson

STEADY = {"replicates": 2000}


def run(data, dataset, **keys):
    config = {"dataset": {"target": "y", **dataset}, "models": {"m": {"scores": "s"}}}
    return evalpipe.run(config | {"intervals": STEADY} | keys, data, jobs=1)


def width(record):
    return record["high"] - record["low"]


def stratified(missed, heavy, **keys):
    """300 flagged rows of weight 1, of which 140 are positive, and 300 heavy rows."""
    y, s = from_counts(140, missed, 160, 300 - missed)
    rival = np.where(np.arange(600) % 5 == 0, 0.1, s)
    data = {"y": y, "s": s, "rival": rival, "w": np.where(s > 0.5, 1.0, heavy)}
    return run(data, {"weight": "w"}, **keys)


@pytest.mark.parametrize("missed", [0, 1, 30])
def test_precision_owes_nothing_to_the_weight_of_unflagged_rows(missed):
    own = {"metrics": {"margin": "(tp - fp) / (tp + fp)"}}
    models = {"models": {"m": {"scores": "s"}, "rival": {"scores": "rival"}}}
    even, uneven = (stratified(missed, heavy, **own, **models) for heavy in (1.0, 200.0))
    assert ends(one(uneven.estimates, "precision", model="m")) == pytest.approx(
        wilson(140 / 300, 300)
    )
    margin = 2 * np.array(stats.beta.interval(0.95, 140.5, 160.5)) - 1
    found = one(uneven.estimates, "margin", model="m")
    assert ends(found) == pytest.approx(tuple(margin), abs=0.01)
    gains = [ends(one(each.comparisons, "precision")) for each in (even, uneven)]
    assert gains[1] == pytest.approx(gains[0])


def test_a_thin_stratum_that_gave_no_positive_may_still_hold_some():
    results = stratified(0, 200.0, gates=[{"metric": "recall", "min": 0.5}])
    # One positive in 300 would go unseen in 37% of samples.
    assert one(results.estimates, "recall")["low"] < 140 / (140 + 200)
    assert one(results.estimates, "roc_auc")["low"] < 0.5 + 140 / (140 + 200) / 2
    assert results.gates["status"].to_list() == ["inconclusive"]


@pytest.mark.parametrize(("edge", "is_narrow"), [(0.5, True), (0.7, False)])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_thin_stratum_that_gave_no_flagged_row_may_reach_past_the_cutoff(edge, is_narrow, sign):
    s = np.r_[np.linspace(edge + 0.001, 1, 300), np.linspace(0, 0.49, 300)]
    data = {
        "y": (np.arange(600) % 10 < 9) == (s > 0.5),
        "s": sign * s,
        "w": np.where(s > 0.5, 1, 200),
    }
    model = {"scores": "s", "higher": "positive" if sign > 0 else "negative"}
    found = run(data, {"weight": "w"}, models={"m": model}, thresholds=sign * 0.5).estimates
    low, high = ends(one(found, "precision"))
    # One false alarm of weight 200, among 300 rows, would go unseen in 37% of samples.
    assert (low, high) == pytest.approx(wilson(0.9, 300)) if is_narrow else low < 270 / (300 + 200)


def test_recall_in_strata_is_the_binomial_interval_of_the_counts_reweighted():
    low, high = wilson(140 / 170, 170)
    expected = [share / (share + 200 * (1 - share)) for share in (low, high)]
    assert ends(one(stratified(30, 200.0).estimates, "recall")) == pytest.approx(tuple(expected))


@pytest.mark.parametrize("missed", [0, 10])
def test_recall_owes_nothing_to_the_weight_of_negatives_sampled_by_outcome(missed):
    y, s = from_counts(60, missed, 20, 200)
    found = run({"y": y, "s": s, "w": np.where(y, 1.0, 50)}, {"weight": "w"}).estimates
    assert ends(one(found, "recall")) == pytest.approx(wilson(60 / (60 + missed), 60 + missed))


def test_precision_of_one_class_among_three_follows_its_own_stratum():
    given, right = np.arange(900) % 3, np.arange(900) % 10 < 7
    names = np.array(list("abc"))
    data = {"y": names[np.where(right, given, (given + 1) % 3)], "p": names[given]}
    data["w"] = np.where(given == 0, 1.0, 200)
    found = run(data, {"weight": "w"}, models={"m": {"predictions": "p"}}).estimates
    assert ends(one(found, "precision", **{"class": "a"})) == pytest.approx(wilson(0.7, 300))


@pytest.mark.parametrize("centres", [1, 3])
def test_within_a_level_of_one_group_rows_are_the_units(centres):
    y, s = sample(300 * centres, 600 * centres)
    data = {"y": y, "s": s, "centre": np.array(list("abc"))[np.arange(len(y)) % centres]}
    grouped, plain = (
        run(data, roles, slices=["centre"]).estimates.filter(
            pl.col("low").is_not_null(), pl.col("level").is_not_null() | (centres == 1)
        )
        for roles in ({"group": "centre"}, {})
    )
    assert grouped["metric"].equals(plain["metric"])
    for ours, theirs in zip(grouped.to_dicts(), plain.to_dicts(), strict=True):
        noise = width(theirs) * (0.1 if "ootstrap" in theirs["method"] else 1e-6)
        noise = width(theirs) * 0.15 if ours["metric"] == "ece" else noise
        assert ends(ours) == pytest.approx(ends(theirs), abs=noise), ours["metric"]
        assert ours["method"].endswith(", on the rows of one group")


@pytest.mark.parametrize("sizes", [(300, 300), (300, 300, 300), (598, 2)])
@pytest.mark.parametrize("alike", [True, False])
def test_a_few_groups_never_give_an_interval_of_no_width(sizes, alike):
    """Groups that agree by luck, or one that dwarfs the rest, show almost no variance."""
    y, s = sample(100, 200) if alike else sample(300, 600)
    data = {"y": np.resize(y, sum(sizes)), "s": np.resize(s, sum(sizes))}
    data["centre"] = np.arange(len(sizes)).repeat(sizes)
    grouped, plain = (
        run(data, roles, intervals=QUICK).estimates.drop_nulls("low")
        for roles in ({"group": "centre"}, {})
    )
    ratios = {
        each["metric"]: width(each) / width(one(plain, each["metric"]))
        for each in grouped.to_dicts()
    }
    assert min(ratios.values()) > 0.2
    assert min(ratios[each] for each in ("recall", "precision", "roc_auc")) >= 1 - 1e-9


def test_groups_whose_rows_are_all_alike_count_as_one_row_each():
    y, item = np.arange(300) % 2, np.arange(30).repeat(10)
    found = evalpipe.evaluate(y, np.where(item < 25, y, 1 - y), group=item, intervals=QUICK)
    assert ends(one(found.estimates, "accuracy")) == pytest.approx(wilson(25 / 30, 30), abs=0.005)


def daily(found):
    """Each day has 200 rows of each class, and so many of the positives are found."""
    y, s = np.hstack([from_counts(hits, 200 - hits, 20, 180) for hits in found])
    day = np.datetime64("2024-03-01") + np.arange(len(found)).repeat(400)
    return {"y": y.astype(int), "s": s, "t": day, "half": np.arange(len(y)) % 2}


UNEVEN = np.array([150, 120, 170, 135, 160, 110, 175, 140, 155, 125])
T = stats.t.ppf(0.975, 9)


def test_days_that_differ_are_the_units_of_the_metrics_that_they_move():
    found = run(daily(UNEVEN), {"time": "t"}, slices=["half"], metrics={"gain": "2 * tp"}).estimates
    share, error = UNEVEN.mean() / 200, stats.sem(UNEVEN / 200)
    expected = wilson(share, share * (1 - share) / error**2, T)
    assert ends(one(found, "recall")) == pytest.approx(expected)
    assert width(one(found, "gain")) == pytest.approx(2 * T * error * 4000, rel=0.06)
    assert width(one(found, "recall", level="0")) > width(one(found, "recall"))
    assert ends(one(found, "specificity")) == pytest.approx(wilson(0.9, 2000))


def test_days_that_agree_change_no_interval():
    data = daily([150, 146, 153, 149, 155, 144, 151, 150, 148, 154])
    timed, plain = (run(data, roles, slices=["half"]).estimates for roles in ({"time": "t"}, {}))
    assert timed.equals(plain)


def test_a_difference_allows_for_days_unless_both_models_move_together():
    data = daily(UNEVEN)
    data |= {"steady": daily([150] * 10)["s"], "along": daily(UNEVEN + 10)["s"]}
    models = {name: {"scores": name} for name in ("s", "steady", "along")}
    found = run(data, {"time": "t"}, models=models).comparisons
    reach = T * stats.sem(UNEVEN / 200)
    assert width(one(found, "recall", model="steady")) == pytest.approx(2 * reach, rel=0.03)
    paired = Z * np.sqrt(0.05 * 0.95 / 2000)
    assert width(one(found, "recall", model="along")) == pytest.approx(2 * paired, rel=0.06)


@pytest.mark.parametrize("shuffled", ["rows", "errors"])
def test_rows_shuffled_with_the_configs_seed_keep_their_standard_error(shuffled):
    order = np.random.default_rng(0).permutation(5000)
    y = order % 5000 < 2500 if shuffled == "rows" else np.arange(5000) % 2 == 0
    wrong = order % 2500 < 500
    found = evalpipe.evaluate(y, np.where(y != wrong, 0.9, 0.1), intervals=STEADY).estimates
    error = np.sqrt(0.2 * 0.8 / 5000)
    assert one(found, "balanced_accuracy")["se"] == pytest.approx(error, rel=0.1)
