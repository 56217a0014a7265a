"""A model's `measures`: their figures, their gates, and what missing values do to those."""

from datetime import datetime

import numpy as np
import polars as pl
import pytest
from scipy import stats

from evalpipe.errors import InputError
from evalpipe.intervals.skewed import EmpiricalDistribution, Spread
from evalpipe.report.formats.markdown import render_markdown

ROWS = 600
MODELS = {
    name: {"predictions": "answer", "measures": {"cost": f"{name}_cost"}} for name in ("old", "new")
}


def table(seed=0, **changes):
    random = np.random.default_rng(seed)
    y, cost = random.integers(2, size=ROWS), random.lognormal(0, 1, ROWS)
    columns = {
        "y": y,
        "answer": np.where(random.random(ROWS) < 0.9, y, 1 - y),
        "old_cost": cost,
        "new_cost": cost * random.lognormal(-0.7, 0.2, ROWS),
        "site": random.choice(["north", "south"], ROWS),
        "w": random.integers(1, 4, ROWS),
    }
    return pl.DataFrame(columns).with_columns(**changes)


def without_the_dearest(count, column="new_cost"):
    return {column: pl.when(pl.col("new_cost").rank(descending=True) > count).then(column)}


def figures(values):
    return [np.mean(values), *np.quantile(values, [0.5, 0.95], method="averaged_inverted_cdf")]


@pytest.mark.parametrize("streaming", [False, True])
@pytest.mark.parametrize("weight", [None, "w"])
def test_figures_equal_numpys_on_repeated_rows(assess, pick, weight, streaming):
    rows = table(**without_the_dearest(7))
    keys = {"dataset": {"weight": weight}, "options": {"streaming": streaming}}
    document = assess(rows, models=MODELS, slices=["site"], **keys)
    for level, own in [(None, rows), ("south", rows.filter(site="south"))]:
        own = own.drop_nulls()
        values = np.repeat(own["new_cost"].to_numpy(), own["w"] if weight else 1)
        found = [
            pick(document.estimates, id, model="new", level=level)
            for id in ("cost", "cost_p50", "cost_p95")
        ]
        assert [each.value for each in found] == pytest.approx(figures(values), rel=1e-12)
        assert {each.n for each in found} == {len(own)}
    assert pick(document.estimates, "cost", model="new").missing == 7


def test_a_quantiles_interval_is_close_to_the_binomial_one(assess, pick):
    rows = table()
    found = pick(assess(rows, models=MODELS).estimates, "cost_p95", model="old")
    exact = stats.quantile_test(rows["old_cost"], p=0.95).confidence_interval()
    ranks = np.searchsorted(rows["old_cost"].sort(), [found.low, exact.low, found.high, exact.high])
    assert abs(ranks[0] - ranks[1]) <= 1 and abs(ranks[2] - ranks[3]) <= 1


def test_a_symmetric_sample_has_students_interval_and_a_skewed_one_a_longer_arm():
    def spread(values):
        return Spread.of((values - values.mean()) / len(values), np.array(len(values)))

    even, skewed = np.arange(20.0), np.arange(20.0) ** 4
    assert spread(even).se == pytest.approx(stats.sem(even))
    assert spread(even).arms(2.0) == pytest.approx((2, 2), abs=1e-4)
    (below, above), g = spread(skewed).arms(2.0), stats.skew(skewed) / np.sqrt(20)
    assert below == 2
    assert -above + g * above**2 / 3 - g**2 * above**3 / 27 + g / 6 == pytest.approx(-2)


def test_thinning_moves_no_rank_by_more_than_a_step():
    values = np.random.default_rng(0).lognormal(size=20_000)
    thin = EmpiricalDistribution.of(values, np.ones(len(values))).thinned(1000)
    shares = [(values <= x).mean() for x in thin.quantiles([0.5, 0.95])]
    assert len(thin.values) == 1000 and shares == pytest.approx([0.5, 0.95], abs=1e-3)


def test_copies_in_a_group_add_no_evidence(assess, pick):
    rows = table().head(300).with_row_index("item")
    once = assess(rows, models=MODELS)
    often = assess(pl.concat([rows] * 5), models=MODELS, dataset={"group": "item"})
    for id in ("cost", "cost_p50", "cost_p95"):
        one, other = (pick(each.estimates, id, model="old") for each in (once, often))
        assert other.interval == pytest.approx(one.interval, rel=0.02)


def test_too_few_rows_give_no_interval_of_the_tail_and_no_pass(assess):
    gates = [
        {"metric": "cost_p95", "model": "new", "max": 1000},
        {"metric": "cost_p95", "model": "new", "versus": "old", "margin": 1000},
    ]
    document = assess(table().head(60), models=MODELS, gates=gates)
    assert [(each.status, each.high) for each in document.gates] == [("inconclusive", None)] * 2


def test_no_worse_and_cheaper(assess):
    gates = [
        {"metric": metric, "model": "new", "versus": "old", "margin": margin}
        for metric, margin in [("accuracy", 0.02), ("cost", 0), ("cost_p95", 0)]
    ]
    rows = table()
    document = assess(rows, models=MODELS, gates=gates, primary="cost")
    assert document.verdict == "pass"
    assert (document.recommendation.action, document.recommendation.model) == ("switch", "new")
    assert document.gates[1].value == pytest.approx((rows["new_cost"] - rows["old_cost"]).mean())
    assert "| Mean cost |" in render_markdown([document])
    dearer = table(new_cost=pl.col("old_cost") * 1.2)
    statuses = [each.status for each in assess(dearer, models=MODELS, gates=gates).gates]
    assert statuses == ["pass", "fail", "fail"]


@pytest.mark.parametrize("blanked", ["new_cost", "answer"])
@pytest.mark.parametrize(
    "gate",
    [
        {"metric": "cost", "max": 0.7},
        {"metric": "cost_p95", "max": 1.9},
        {"metric": "cost_p50", "max": 0.47},
    ],
)
def test_losing_the_dearest_rows_buys_no_pass(assess, gate, blanked):
    keys = {"models": MODELS, "gates": [gate | {"model": "new"}]}
    rows = table(**without_the_dearest(150, blanked))
    assert assess(table(), **keys).verdict != "pass"
    assert assess(rows, dataset={"dropped": "ignore"}, **keys).verdict == "pass"
    (result,) = assess(rows, **keys).gates
    assert (result.status, result.hangs_on) == ("inconclusive", 150)
    assert result.blocked_by == ["missing-values"]


def test_a_few_missing_values_leave_a_quantile_its_pass_and_a_mean_none(assess):
    gates = [
        {"metric": metric, "model": "new", "versus": "old", "margin": 0}
        for metric in ("cost", "cost_p50")
    ]
    document = assess(table(**without_the_dearest(2)), models=MODELS, gates=gates, primary="cost")
    assert [each.status for each in document.gates] == ["inconclusive", "pass"]
    assert document.recommendation.action == "undecided"


def test_against_the_previous_run(assess):
    gates = [{"metric": "cost_p50", "model": "new", "versus": "previous", "margin": 0.2}]

    def run(rows, day, past):
        options = {"past": past, "as_of": datetime(2026, 3, day)}
        return assess(rows, models=MODELS, gates=gates, options=options)

    first = run(table(), 1, [])
    same, slower = (run(table(1, new_cost=pl.col("new_cost") * x), 2, [first]) for x in (1, 3))
    assert (same.verdict, slower.verdict) == ("pass", "fail")
    assert "cost_p95" in {each.metric for each in same.history.trend[0].estimates}


def test_a_sample_needs_only_the_measures_that_a_gate_asks_of_it(assess, tmp_path):
    table(1).drop("old_cost", "new_cost").write_parquet(bare := tmp_path / "bare.parquet")
    table(1).write_parquet(whole := tmp_path / "whole.parquet")
    samples = {"bare": {"path": str(bare)}, "whole": {"path": str(whole)}}
    gates = [{"metric": "cost", "model": "new", "versus": "whole", "margin": 1}]
    (result,) = assess(table(), models=MODELS, samples=samples, gates=gates).gates
    assert result.value == pytest.approx(table()["new_cost"].mean() - table(1)["new_cost"].mean())


@pytest.mark.parametrize(
    ("measures", "gate", "message"),
    [
        ({"recall": "new_cost"}, None, "second meaning to 'recall'"),
        ({"a": "new_cost", "a_p50": "w"}, None, "second meaning to 'a_p50'"),
        ({"cost": "site"}, None, "not a number"),
        ({"cost": "price"}, None, "no column 'price'"),
        ({}, {"metric": "cost", "model": "new", "max": 1}, "'new' has no 'cost'"),
        ({}, {"metric": "cost", "model": "old", "slice": "site", "max_gap": 1}, "one `max`"),
    ],
)
def test_mistakes_are_named(assess, measures, gate, message):
    models = MODELS | {"new": {"predictions": "answer", "measures": measures}}
    with pytest.raises(InputError, match=message):
        assess(table(), models=models, slices=["site"], gates=[gate] if gate else [])


def test_an_item_weighs_the_same_however_often_it_was_run(assess, pick, tmp_path):
    items = table().with_row_index("item")
    again = items.head(100).with_columns(new_cost=pl.col("new_cost") * 9)
    pl.concat([again, items, again]).write_ndjson(log := tmp_path / "log.jsonl")
    models = {"new": MODELS["new"] | {"path": str(log)}}
    document = assess(items.select("item", "y"), models=models, dataset={"id": "item"})
    cost = items["new_cost"].to_numpy()
    thirds = np.r_[cost[:100], np.repeat(9 * cost[:100], 2), np.repeat(cost[100:], 3)]
    found = [pick(document.estimates, id) for id in ("cost", "cost_p50", "cost_p95")]
    assert [each.value for each in found] == pytest.approx(figures(thirds))
    assert {each.n for each in found} == {ROWS}


def test_runs_that_timed_out_buy_no_pass(assess, tmp_path):
    items = table().with_row_index("item")
    keys = {
        "models": {"new": MODELS["new"] | {"path": str(log := tmp_path / "log.jsonl")}},
        "dataset": {"id": "item"},
        "gates": [{"metric": "cost_p95", "max": 10}],
    }
    for failed, verdict in [(3, "pass"), (60, "inconclusive")]:
        pl.concat([items, items.head(failed).select("item")], how="diagonal").write_ndjson(log)
        assert assess(items.select("item", "y"), **keys).verdict == verdict


@pytest.mark.filterwarnings("error")
def test_a_level_with_no_value_has_no_figure_and_no_pass(assess, pick):
    rows = table(old_cost=0.25, new_cost=pl.when(site="north").then("new_cost"))
    gates = [{"metric": "cost_p50", "model": "new", "slice": "site", "max": 9}]
    document = assess(rows, models=MODELS, slices=["site"], gates=gates, dataset={"weight": "w"})
    assert [(x.level, x.status) for x in document.gates] == [
        ("north", "pass"),
        ("south", "inconclusive"),
    ]
    for id in ("cost", "cost_p50", "cost_p95"):
        assert pick(document.estimates, id, model="new", level="south").value is None
        assert pick(document.estimates, id, model="old").interval == pytest.approx([0.25] * 3)


def test_streamed_rows_with_too_many_values_are_thinned(assess, pick, monkeypatch):
    monkeypatch.setattr("evalpipe.measure.reduce.source.BATCH_ROWS", 100)
    monkeypatch.setattr("evalpipe.measure.reduce.values._STREAMED_VALUES", 200)
    monkeypatch.setattr("evalpipe.measure.reduce.values._STREAMED_IN_A_LEVEL", 200)
    cost = (rows := table())["old_cost"]
    document = assess(rows, models=MODELS, options={"streaming": True})
    mean, *quantiles = (
        pick(document.estimates, id, model="old").value for id in ("cost", "cost_p50", "cost_p95")
    )
    assert mean == pytest.approx(cost.mean())
    assert [(cost <= each).mean() for each in quantiles] == pytest.approx([0.5, 0.95], abs=0.006)
