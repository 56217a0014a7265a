import numpy as np
import pytest
from scipy.special import logit

ROWS, RATE = 20_000, 0.01


@pytest.fixture(scope="module")
def data(scored):
    drawn = scored(ROWS, prevalence=RATE, d=1)
    return {"y": drawn["y"], "x": logit(drawn["s"]), "s": drawn["s"]}


def test_scores_made_elsewhere_learnt_nothing_from_these_rows(assess, pick, data):
    models = {"m": {"scores": "s"}, "fit": {"estimator": "sklearn.dummy.DummyClassifier"}}
    document = assess(data, models=models, split={"method": "kfold"}, thresholds=[RATE])
    flagged = pick(document.estimates, "selection_rate", model="m")
    assert flagged.high - flagged.low < 10 * np.sqrt(0.25 / ROWS)
