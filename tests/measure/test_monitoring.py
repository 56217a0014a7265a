import numpy as np
import polars as pl
import pytest
from scipy.special import expit
from scipy.stats import binom
from statsmodels.stats.proportion import proportion_confint

from evalpipe import pipeline
from evalpipe.compare.differences import Interval
from evalpipe.config.loading import load_config
from evalpipe.verdict.history.past_runs import TREND_RUNS, with_history
from evalpipe.verdict.history.timeline import Timeline
from evalpipe.verdict.history.two_runs import is_significant

HISTORY_CODES = {"metric-changed", "score-drift"}


def batch(seed, rows=2000, separation=2.0, shift=0.0):
    random = np.random.default_rng(seed)
    label = random.random(rows) < 0.3
    return pl.DataFrame({"y": label, "p": expit(random.normal(separation * (label - 0.5) + shift))})


def run(frame, *past, **keys):
    config = {"dataset": {"target": "y"}, "models": {"m": {"scores": "p"}}, **keys}
    options = pipeline.Options(jobs=1, frame=frame, past=past)
    return pipeline.run(load_config(config), options).document


def raised(document):
    return {f.code: f.severity for f in document.findings if f.code in HISTORY_CODES}


@pytest.fixture(scope="module")
def first():
    return run(batch(0))


def test_a_first_run_has_no_history(first):
    assert first.history is None


def test_another_sample_raises_nothing(first):
    second = run(batch(1), first)
    assert raised(second) == {}
    assert second.history.previous == first.run.id
    assert {change.kind for change in second.history.changes} == {"data"}


def test_a_fall_warns_and_a_rise_informs(first):
    assert raised(run(batch(1, separation=1.3), first))["metric-changed"] == "warning"
    assert raised(run(batch(1, separation=3), first))["metric-changed"] == "info"


def test_config_changes_are_named(first):
    changes = run(batch(0), first, seed=3, slices=["y"]).history.changes
    assert [(c.what, c.before, c.after) for c in changes if c.kind == "config"] == [
        ("seed", "0", "3"),
        ("slices", "[]", '[{"columns": ["y"]}]'),
    ]


def test_another_positive_class_is_not_compared(first):
    flipped = run(batch(1), first, dataset={"target": "y", "positive": "false"})
    assert (flipped.history.trend, flipped.history.moves, raised(flipped)) == ([], [], {})
    assert "positive class was" in flipped.history.notes[0]


def test_an_only_model_succeeds_the_earlier_one_whatever_its_name(first):
    renamed = run(batch(1, separation=1), first, models={"v2": {"scores": "p"}})
    assert "metric-changed" in raised(renamed)
    assert {e.model for e in renamed.history.trend[0].estimates} == {"v2"}


def test_a_long_history_is_shown_only_as_far_as_the_trend(first):
    runs = (
        first.run.model_copy(update={"id": f"1{at:03}", "data_hash": str(at)})
        for at in range(TREND_RUNS + 5)
    )
    past = Timeline(first.model_copy(update={"run": run}) for run in runs)
    history = with_history(first, past, None).history
    assert len(history.trend) == TREND_RUNS


@pytest.mark.parametrize(("n", "m"), [(10, 10), (30, 30), (15, 200), (120, 120)])
def test_false_alarms_of_a_share_stay_near_their_budget_up_to_the_boundary(n, m):
    """Exactly, over all pairs of outcomes, at a sixth of the promised 1%."""

    def outcomes(size):
        ends = (proportion_confint(k, size, method="wilson") for k in range(size + 1))
        return [Interval(k / size, low, high) for k, (low, high) in enumerate(ends)]

    before, after = outcomes(n), outcomes(m)
    alarm = np.array([[is_significant(a, b, 0.95, tests=3) for b in after] for a in before])
    rates = [
        binom.pmf(range(n + 1), n, p) @ alarm @ binom.pmf(range(m + 1), m, p)
        for p in np.linspace(0.5, 0.995, 34)
    ]
    assert 0 < np.mean(rates) < 0.01 / 6 * 1.25
    assert max(rates) < 0.004


def textbook_psi(before, after):
    edges = np.r_[-np.inf, np.quantile(before, np.arange(1, 10) / 10), np.inf]
    a, b = (np.histogram(side, edges)[0] / len(side) for side in (before, after))
    return np.sum((b - a) * np.log(b / a))


@pytest.mark.parametrize("higher", ["positive", "negative"])
def test_psi_from_curves_is_the_psi_of_the_rows(higher):
    own_units = (pl.col("p") if higher == "positive" else 800 - 400 * pl.col("p")).alias("p")
    before, after = (f.with_columns(own_units) for f in (batch(0), batch(1, shift=0.7)))
    models = {"m": {"scores": "p", "higher": higher}}
    later = run(after, run(before, models=models), models=models)
    expected = textbook_psi(before["p"].to_numpy(), after["p"].to_numpy())
    assert later.history.drift[0].psi == pytest.approx(expected, rel=0.04)
    assert "score-drift" in raised(later)


@pytest.mark.parametrize("kind", ["scores", "predictions"])
def test_psi_of_two_values_is_exact(kind):
    def flagging(count):
        return pl.DataFrame({"y": [0, 1] * 500, "p": [1] * count + [0] * (1000 - count)})

    models = {"m": {kind: "p"}}
    (drift,) = run(flagging(500), run(flagging(200), models=models), models=models).history.drift
    assert drift.psi == pytest.approx(0.3 * np.log(0.5 / 0.2) - 0.3 * np.log(0.5 / 0.8))


def test_a_large_psi_between_small_batches_is_noise():
    later = run(batch(2, rows=60), run(batch(3, rows=60)))
    assert later.history.drift[0].psi > 0.1
    assert "score-drift" not in raised(later)


def test_a_scorecards_stored_curve_with_no_scores_shows_no_drift_in_the_same_rows():
    rows = batch(0).with_columns(p=(8 - 8 * pl.col("p")).round() * 100)
    models = {"m": {"scores": "p", "higher": "negative"}}
    before = run(rows, models=models)
    curves = [each.model_copy(update={"last_flagged": []}) for each in before.curves]
    later = run(pl.concat([rows] * 2), before.model_copy(update={"curves": curves}), models=models)
    assert later.history.drift[0].psi == 0


def test_a_scorecards_lump_of_tied_scores_is_no_drift():
    lump = pl.when(pl.int_range(pl.len()) % 3 == 0).then(600).otherwise(800 - 400 * pl.col("p"))
    models, past = {"m": {"scores": "p", "higher": "negative"}}, []
    for seed in range(8):
        past = [run(batch(seed).with_columns(p=lump), *past, models=models)]
        # Between two samples of 2,000 rows, PSI is about χ² on 9 degrees over 1,000.
        assert not seed or past[0].history.drift[0].psi < 0.04


@pytest.mark.parametrize("rule", [{"maximize": "f1"}, {"top": "10%"}])
def test_where_each_run_chooses_its_cutoff_only_the_ranking_is_watched(rule):
    keys = {"thresholds": {"t": rule}}
    before = run(batch(0), **keys)
    later = run(batch(1, separation=1.3), before, **keys)
    assert {move.metric for move in later.history.moves} == {"roc_auc", "average_precision"}
    assert "chooses anew" in later.history.notes[0]
    assert raised(later)["metric-changed"] == "warning"


def test_the_trend_of_cost_leaves_out_runs_with_other_prices():
    past = [run(batch(1), costs={"fp": 1, "fn": fn}) for fn in (5, 9)]
    trend = run(batch(2), *past, costs={"fp": 1, "fn": 5}).history.trend
    priced = [any(e.metric == "expected_cost" for e in each.estimates) for each in trend]
    assert priced == [False, True]


def test_a_new_spelling_of_target_labels_or_levels_keeps_the_history():
    def export(seed, target, labels, regions):
        frame = batch(seed)
        label = pl.Series(labels).gather(frame["y"].cast(int))
        return pl.DataFrame({target: label, "p": frame["p"], "region": regions * 1000})

    gate = {"metric": "recall", "versus": "previous", "margin": 0.5}
    keys = {"slices": ["region"], "gates": [gate | {"slice": "region"}, gate | {"class": "false"}]}
    before = run(export(0, "Y", ["FALSE", "TRUE"], ["North", "South"]), **keys)
    after = run(export(1, "y", ["0", "1"], ["north", "south"]), before, **keys)
    assert after.history.previous == before.run.id
    assert [(g.level, g.class_, g.status) for g in after.gates] == [
        ("north", None, "pass"),
        ("south", None, "pass"),
        (None, "0", "pass"),
    ]


def test_a_new_spelling_of_predicted_labels_is_no_drift():
    def export(labels):
        return pl.DataFrame({"y": list(labels) * 200, "guess": list(labels) * 200})

    keys = {"models": {"m": {"predictions": "guess"}}}
    before = run(export(["cat", "dog", "owl"]), **keys)
    after = run(export(["Cat", "Dog", "Owl"]), before, **keys)
    assert [each.psi for each in after.history.drift] == [0]


@pytest.mark.parametrize("design", [{"group": "g"}, {"weight": "w"}])
def test_drift_between_runs_rests_on_the_effective_sample_size(design):
    """Sixty rows carry the evidence, whether copied or among rows that weigh next to nothing."""

    def copied(seed):
        rows = batch(seed, rows=60).with_row_index("g")
        return pl.concat(rows.with_columns(w=1e-3 if copy else 1.0) for copy in range(30))

    def codes(**keys):
        dataset = {"target": "y", **keys}
        return raised(run(copied(2), run(copied(3), dataset=dataset), dataset=dataset))

    assert "score-drift" in codes()
    assert "score-drift" not in codes(**design)
