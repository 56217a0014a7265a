import numpy as np
import pytest
from scipy.special import logit
from scipy.stats import norm, t

ROWS, RATE = 20_000, 0.01


@pytest.fixture(scope="module")
def data(scored):
    drawn = scored(ROWS, prevalence=RATE, d=1)
    return {"y": drawn["y"], "x": logit(drawn["s"]), "s": drawn["s"]}


@pytest.mark.parametrize(("positive", "cutoff"), [(1, RATE), (0, 1 - RATE)])
def test_a_fixed_cutoff_allows_for_the_base_rate_that_every_fold_learnt(
    assess, pick, data, positive, cutoff
):
    document = assess(
        data,
        dataset={"features": ["x"], "positive": positive},
        models={"m": {"estimator": "sklearn.linear_model.LogisticRegression"}},
        split={"method": "kfold"},
        thresholds=[cutoff],
    )
    flagged = pick(document.estimates, "selection_rate")
    # Both classes' log odds lie half a standard deviation from the cutoff, so have this density.
    moves_by = norm.pdf(0.5) * np.sqrt(1 / data["y"].sum() + 1 / (1 - data["y"]).sum())
    assert flagged.se < moves_by / 2
    reach = t.ppf(0.975, 8) * np.hypot(moves_by, flagged.se)
    assert (flagged.high - flagged.low) / 2 == pytest.approx(reach, rel=0.15)


def test_scores_made_elsewhere_learnt_nothing_from_these_rows(assess, pick, data):
    models = {"m": {"scores": "s"}, "fit": {"estimator": "sklearn.dummy.DummyClassifier"}}
    document = assess(data, models=models, split={"method": "kfold"}, thresholds=[RATE])
    flagged = pick(document.estimates, "selection_rate", model="m")
    assert flagged.high - flagged.low < 10 * np.sqrt(0.25 / ROWS)
