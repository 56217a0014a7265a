"""`dataset.proxy`: prediction-powered inference, against ppi-python and arithmetic."""

import numpy as np
import polars as pl
import pytest

from evalpipe.errors import InputError
from evalpipe.report.formats.html import render

ROWS, LABELS = 3000, 400


def pool(judge_right=0.9, seed=0):
    """`truth` is never read. People labelled the first rows, which are in random order."""
    random = np.random.default_rng(seed)
    truth = random.random(ROWS) < 0.4

    def right_on(share):
        return (truth ^ (random.random(ROWS) > share)) * 1

    score = np.abs(right_on(0.75) - random.random(ROWS) / 2)
    columns = {
        "truth": truth * 1,
        "s": score,
        "rival": right_on(0.8),
        "judge": right_on(judge_right),
    }
    table = pl.DataFrame(columns | {"half": random.choice(["a", "b"], ROWS)})
    return table.with_columns(y=pl.when(pl.int_range(ROWS) < LABELS).then("truth"))


@pytest.fixture(scope="module")
def judged(assess):
    def run(table, dataset=None, **config):
        return assess(table, dataset={"proxy": "judge", **(dataset or {})}, **config)

    return run


@pytest.fixture(scope="module")
def report(judged):
    models = {"m": {"scores": "s"}, "rival": {"predictions": "rival"}}
    gate = {"metric": "accuracy", "model": "m", "min": 0.715}
    return judged(pool(), models=models, slices=["half"], gates=[gate])


def by_ppi(table, outcome):
    """The mean of `outcome(label)`, with its interval."""
    ppi = pytest.importorskip("ppi_py")
    known, others = table.drop_nulls("y"), table.filter(pl.col("y").is_null())
    arrays = [
        rows.select(outcome(pl.col(label)).cast(float)).to_series().to_numpy(writable=True)
        for rows, label in ((known, "y"), (known, "judge"), (others, "judge"))
    ]
    return np.ravel([ppi.ppi_mean_pointestimate(*arrays), *ppi.ppi_mean_ci(*arrays, alpha=0.05)])


FLAGGED = pl.col("s") >= 0.5


@pytest.mark.parametrize(
    ("metric", "level", "rows", "outcome"),
    [
        ("accuracy", None, True, lambda label: label == FLAGGED),
        ("prevalence", None, True, lambda label: label),
        ("precision", None, FLAGGED, lambda label: label),
        ("npv", None, ~FLAGGED, lambda label: 1 - label),
        ("accuracy", "b", pl.col("half") == "b", lambda label: label == FLAGGED),
    ],
)
def test_means_agree_with_ppi_python(report, pick, metric, level, rows, outcome):
    value, low, high = by_ppi(pool().filter(rows), outcome)
    found = pick(report.estimates, metric, model="m", level=level)
    assert found.method == "Wilson, prediction-powered"
    assert found.value == pytest.approx(value, abs=1e-4)
    assert 0.97 < (found.high - found.low) / (high - low) < 1.15


def test_a_difference_is_sharpened_too(report, pick):
    value, low, high = by_ppi(pool(), lambda y: (y == pl.col("rival")).cast(int) - (y == FLAGGED))
    found = pick(report.comparisons, "accuracy")
    assert found.difference == pytest.approx(value, abs=0.004)
    assert 0.95 < (found.high - found.low) / (high - low) < 1.15


def test_other_metrics_and_counts_rest_on_human_labels_and_say_so(report, assess, pick):
    alone = assess(pool().head(LABELS))
    for metric in ("roc_auc", "brier", "tp"):
        ours, theirs = (pick(x.estimates, metric, model="m") for x in (report, alone))
        assert (ours.value, ours.low) == (theirs.value, theirs.low)
        assert metric == "tp" or "human labels alone" in ours.note
    assert (report.dataset.rows, report.dataset.pool, report.dataset.dropped) == (LABELS, ROWS, 0)
    assert not {"rows-dropped", "selective-labels"} & {each.code for each in report.findings}


def test_a_gate_is_judged_by_the_narrower_interval(report, pick):
    (record,) = (x for x in report.proxy_estimates if (x.model, x.metric) == ("m", "accuracy"))
    reported, (gate,) = pick(report.estimates, "accuracy", model="m"), report.gates
    assert (gate.low, gate.high) == (reported.low, reported.high)
    assert gate.high - gate.low < 0.85 * (record.human_high - record.human_low)


def test_a_useless_judge_widens_no_interval(judged, assess):
    table = pool(judge_right=0.5)
    ours, theirs = judged(table), assess(table.head(LABELS))
    for one, other in zip(ours.estimates, theirs.estimates, strict=True):
        if other.interval:
            assert one.high - one.low <= 1.05 * (other.high - other.low)


def test_a_judge_that_never_errs_in_the_sample_is_not_taken_as_perfect(judged, pick):
    table = pool(judge_right=1).with_columns(y=pl.when(pl.int_range(ROWS) < 100).then("truth"))
    found = pick(judged(table).estimates, "accuracy")
    # No error in 100 rows fits a judge that errs on 3% of them, all in one direction.
    assert min(found.value - found.low, found.high - found.value) > 0.03


def test_no_value_depends_on_the_seed_the_order_or_streaming(judged, report):
    table = pool().sample(fraction=1, shuffle=True, seed=1)
    other = judged(table, seed=5, slices=["half"], options={"streaming": True})
    ours = {x.key: x for x in report.estimates}
    powered = [x for x in other.estimates if "prediction-powered" in (x.method or "")]
    assert len(powered) > 20
    for each in powered:
        assert each.value == pytest.approx(ours[each.key].value, abs=1e-9)
        assert each.se == pytest.approx(ours[each.key].se, rel=0.2)


def test_with_inclusion_the_correction_is_weighted(judged, pick):
    table = pool().with_columns(p=pl.when(FLAGGED).then(0.3).otherwise(0.1))
    is_picked = np.random.default_rng(3).random(ROWS) < table["p"].to_numpy()
    table = table.with_columns(y=pl.when(pl.Series(is_picked)).then("truth"))
    document = judged(table, {"inclusion": "p"})
    human, judge = (table.select(pl.col(x) == FLAGGED).to_numpy()[:, 0] for x in ("truth", "judge"))
    weights = is_picked / table["p"].to_numpy()
    (record,) = (x for x in document.proxy_estimates if x.metric == "accuracy")
    correction = judge.mean() - np.average(judge, weights=weights)
    assert record.weight > 0.5
    assert pick(document.estimates, "accuracy").value == pytest.approx(
        np.average(human, weights=weights) + record.weight * correction
    )


def test_labels_only_where_the_judge_agrees_pass_no_gate(judged):
    table = pool().with_columns(y=pl.when(pl.col("judge") == FLAGGED).then("truth"))
    document = judged(table, gates=[{"metric": "accuracy", "min": 0.8}])
    (finding,) = (each for each in document.findings if each.code == "selective-labels")
    assert "the judge agree on" in finding.message
    assert document.verdict == "inconclusive"


def test_rows_that_the_judge_skipped_are_left_out_of_the_correction(judged):
    skips = pl.int_range(ROWS) % 10 == 0
    table = pool().with_columns(judge=pl.when(skips).then(pl.lit("unsure")).otherwise("judge"))
    document = judged(table)
    right = table.filter(~skips).select((pl.col("judge").cast(int) == FLAGGED).mean()).item()
    (record,) = (x for x in document.proxy_estimates if x.metric == "accuracy")
    assert record.judge == pytest.approx(right)
    assert "'judge' gives no class for 300 rows, where it is not used." in document.dataset.notes


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"dataset": {"proxy": "y"}}, "Name the judge's column"),
        ({"dataset": {"proxy": "half"}}, "A proxy is a label"),
        ({"dataset": {"proxy": "s"}}, "turn scores into labels"),
        ({"dataset": {"target": None}}, "This needs `target`"),
        ({"dataset": {"tags": True}}, "one class to a row"),
        ({"models": {"fit": {"estimator": "sklearn.naive_bayes.GaussianNB"}}}, "already fitted"),
    ],
)
def test_refusals(judged, keys, message):
    with pytest.raises(InputError, match=message):
        judged(pool(), **keys)


def test_the_relevance_judges(judged, shared_data, pick):
    table = pl.read_csv(shared_data / "relevance_judges.csv", schema_overrides={"audited": int})
    keys = {"target": "audited", "proxy": "judge_a", "ordered": True}
    document = judged(table, keys, models={"d": {"predictions": "judge_d"}})
    found = pick(document.estimates, "accuracy")
    (record,) = (x for x in document.proxy_estimates if x.metric == "accuracy")
    assert found.value == pytest.approx(0.4746, abs=5e-5)
    assert (found.low, found.high) == pytest.approx((0.429, 0.520), abs=0.002)
    assert (record.human, record.judge) == pytest.approx((0.465, 0.6378), abs=5e-5)
    assert "Trusting it would put the accuracy of d at 64%" in render(document)


def test_a_judge_whose_labels_were_corrected_in_place_is_doubted(judged, report):
    document = judged(pool().with_columns(judge=pl.coalesce("y", "judge")))
    (finding,) = (each for each in document.findings if each.code == "flawless-judge")
    assert f"every one of {LABELS} rows" in finding.message
    assert [x.status for x in report.check_results if x.code == "flawless-judge"] == ["clear"]
