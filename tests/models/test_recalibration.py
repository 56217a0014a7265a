"""`calibrate` on models that are not trained here."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from scipy.special import expit, logit, softmax
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score

import evalpipe
from evalpipe.errors import InputError
from evalpipe.report.sections.quality.recalibration import recalibration
from evalpipe.report.view import View

FEW = {"intervals": {"replicates": 100}}


def model(method=True, **keys):
    return {"models": {"m": {"scores": "s", "calibrate": method, **keys}}}


def probabilities(columns, dataset=None, **keys):
    """Each row's cross-fitted probability, in the order of the rows."""
    config = {"dataset": {"target": "y", **(dataset or {})}, **model(), **FEW, **keys}
    return evalpipe.run(config, data=pl.DataFrame(columns)).predictions["m"].to_numpy()


def logistic(x, label, weight=None):
    fit = LogisticRegression(C=1e12, tol=1e-12, solver="newton-cholesky")
    fit.fit(x[:, None], label, weight)
    return fit.intercept_[0], fit.coef_[0, 0]


@pytest.fixture(scope="module")
def distorted(scored):
    """The true log odds are 0.5 × those of the score, less 1."""
    columns = scored(2000)
    return columns | {"s": expit(2 * logit(columns["s"]) + 2)}


@pytest.fixture(scope="module")
def beside_raw(assess, distorted):
    models = {"raw": {"scores": "s"}, **model()["models"]}
    return assess(distorted, models=models, thresholds={"act": 0.2})


def test_the_map_is_the_logistic_regression_on_all_rows(beside_raw, distorted):
    (map,) = beside_raw.recalibrations
    expected = logistic(logit(distorted["s"]), distorted["y"])
    assert (map.intercept, map.slope) == pytest.approx(expected, abs=1e-6)


def test_the_formula_on_the_page_runs(beside_raw):
    (map,) = beside_raw.recalibrations
    (listing,) = (x for x in recalibration(View(beside_raw)).parts if x.kind == "listing")
    names = {"score": 0.7, "log": np.log, "exp": np.exp}
    exec(listing.text, names)
    expected = expit(map.intercept + map.slope * logit(0.7))
    assert names["probability"] == pytest.approx(expected, abs=1e-5)


def test_the_gain_is_that_of_the_rows(beside_raw, distorted):
    label, raw, mapped = distorted["y"], distorted["s"], probabilities(distorted)
    gains = {each.metric: each for each in beside_raw.recalibration_gains}
    loss, benefit = gains["log_loss"], gains["net_benefit"]
    assert [loss.raw, loss.recalibrated] == pytest.approx(
        [log_loss(label, x) for x in (raw, mapped)]
    )
    expected = [np.mean((x >= 0.2) * np.where(label, 1, -0.25)) for x in (raw, mapped)]
    assert [benefit.raw, benefit.recalibrated] == pytest.approx(expected)
    assert (loss.outcome, benefit.cutoff) == ("better", 0.2)


def test_a_map_that_keeps_the_order_costs_no_ranking_and_is_chosen(beside_raw, distorted, pick):
    found = pick(beside_raw.estimates, "roc_auc", model="m")
    assert found.value == pytest.approx(roc_auc_score(distorted["y"], distorted["s"]))
    assert (beside_raw.primary, beside_raw.recommendation.model) == ("log_loss", "m")


def test_noise_gains_nothing_from_an_isotonic_map():
    """Fitted on the rows that it scores, it would beat the constant that is the truth."""
    random = np.random.default_rng(0)
    label = random.random(300) < 0.5
    mapped = probabilities({"y": label, "s": np.sort(random.random(300))}, **model("isotonic"))
    assert mapped.min() > 0 and mapped.max() < 1
    assert log_loss(label, mapped) > log_loss(label, np.full(300, label.mean()))


def test_a_group_s_labels_do_not_reach_its_own_probabilities(distorted):
    columns = distorted | {"g": np.arange(2000) % 40}
    own = columns["g"] == 7
    flipped = columns | {"y": np.where(own, 1 - columns["y"], columns["y"])}
    before, after = (probabilities(each, {"group": "g"}) for each in (columns, flipped))
    assert after[own] == pytest.approx(before[own])
    assert after[~own] != pytest.approx(before[~own], abs=1e-3)


def test_later_labels_do_not_reach_earlier_rows(distorted):
    day = np.arange(2000) % 10
    columns = distorted | {"t": [date(2025, 1, 1) + timedelta(int(each)) for each in day]}
    flipped = columns | {"y": np.where(day >= 6, 1 - columns["y"], columns["y"])}
    before, after = (probabilities(each, {"time": "t"}) for each in (columns, flipped))
    assert after[day < 8] == pytest.approx(before[day < 8])
    intercept, slope = logistic(logit(columns["s"][day < 8]), columns["y"][day < 8])
    expected = expit(intercept + slope * logit(columns["s"][day >= 8]))
    assert before[day >= 8] == pytest.approx(expected, abs=1e-6)


def test_an_item_s_runs_share_a_fold(distorted, tmp_path):
    items = pl.DataFrame(distorted).head(200).with_row_index("item")
    pl.concat([items.drop("y")] * 3).write_csv(tmp_path / "runs.csv")
    config = {"dataset": {"target": "y", "id": "item"}, **model(path=str(tmp_path / "runs.csv"))}
    rows = evalpipe.run(config | FEW, data=items.drop("s")).predictions
    assert (len(rows), rows["m"].n_unique()) == (600, 200)


def test_scorecard_points_are_weighted_to_the_prevalence(assess, distorted, pick):
    points, label = 600 - 20 * logit(distorted["s"]), distorted["y"]
    keys = {"dataset": {"prevalence": 0.02}, **model(higher="negative")}
    document = assess({"y": label, "s": points}, **keys)
    (map,) = document.recalibrations
    weight = np.where(label, 0.02 / label.mean(), 0.98 / (1 - label.mean()))
    assert (map.intercept, map.slope) == pytest.approx(logistic(points, label, weight), rel=1e-5)
    assert pick(document.estimates, "oe_ratio").value == pytest.approx(1, abs=0.03)
    assert pick(document.estimates, "roc_auc").value == pytest.approx(roc_auc_score(label, -points))


def test_a_sample_gets_the_deployed_table(assess, distorted, pick):
    columns = distorted | {"part": np.arange(2000) % 2}
    samples = {"other": {"where": "part = 1"}}
    document = assess(columns, dataset={"where": "part = 0"}, samples=samples, **model("isotonic"))
    (map,) = document.recalibrations
    mapped = np.interp(columns["s"][1::2], map.scores, map.probabilities)
    found = pick(document.sample_estimates, "log_loss")
    assert found.value == pytest.approx(log_loss(columns["y"][1::2], mapped))


def test_files_that_stream_give_the_same_figures(distorted, tmp_path, pick):
    for at, part in enumerate(pl.DataFrame(distorted).iter_slices(700)):
        part.write_parquet(tmp_path / f"{at}.parquet")
    config = {"dataset": {"path": f"{tmp_path}/*.parquet", "target": "y"}, **model(), **FEW}
    streamed = evalpipe.run(config, streaming=True).value("log_loss")
    assert streamed == pytest.approx(log_loss(distorted["y"], probabilities(distorted)))


def test_a_callable_is_recalibrated(distorted):
    config = {"dataset": {"target": "y"}, "models": {"m": {"calibrate": True}}, **FEW}
    fitted = {"m": lambda rows: rows["s"].to_numpy()}
    results = evalpipe.run(config, data=pl.DataFrame(distorted), fitted=fitted)
    assert results.predictions["m"].to_numpy() == pytest.approx(probabilities(distorted))


def test_many_classes_have_a_map_each(assess):
    random = np.random.default_rng(0)
    truth = softmax(random.normal(size=(1500, 3)), axis=1)
    label = (random.random((1500, 1)) > truth.cumsum(axis=1)).sum(axis=1)
    columns = dict(zip("abc", softmax(3 * np.log(truth), axis=1).T, strict=True))
    keys = model(scores={name: name for name in "abc"})
    document = assess(columns | {"y": np.array([*"abc"])[label]}, **keys)
    assert [each.class_ for each in document.recalibrations] == [*"abc"]
    loss = document.recalibration_gains[0]
    assert loss.recalibrated == pytest.approx(log_loss(label, truth), abs=0.02)
    assert "Divide a row" in recalibration(View(document)).parts[-1].caption


def test_classes_that_lie_apart_get_a_finite_map(assess):
    document = assess({"y": np.arange(40) >= 20, "s": np.linspace(0, 1, 40)}, **model())
    assert 0 < document.recalibrations[0].slope < 100


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        (model() | {"dataset": {"group": "y"}}, "needs both classes"),
        ({"models": {"m": {"predictions": "y", "calibrate": True}}}, "not `predictions`"),
    ],
)
def test_it_is_refused_where_no_map_can_be_fitted(assess, distorted, keys, cause):
    with pytest.raises(InputError, match=cause):
        assess(distorted, **keys)
