"""Large inputs take other routes: batches, merged runs, bins. None may change a figure."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import expit, logit
from sklearn import metrics as sk

from evalpipe.errors import CrossCheckError
from evalpipe.measure.decisions import rules
from evalpipe.measure.reduce import source

ROWS = 210_000
FEW = {"intervals": {"replicates": 100}}


@pytest.fixture(autouse=True)
def several_batches(monkeypatch):
    monkeypatch.setattr(source, "BATCH_ROWS", 80_000)


def test_many_rows_in_memory_are_exact(assess, scored, pick):
    data = scored(ROWS, prevalence=0.1) | {"part": np.arange(ROWS) % 3}
    data["s"][::7] = data["s"][::7].round(2).clip(0.01, 0.99)
    document = assess(data, slices=["part"], **FEW)
    for level, kept in ((None, slice(None)), ("2", slice(2, None, 3))):
        y, s = data["y"][kept], data["s"][kept]
        fpr, tpr, _ = sk.roc_curve(y, s)
        expected = {
            "roc_auc": sk.roc_auc_score(y, s),
            "average_precision": sk.average_precision_score(y, s),
            "ks": (tpr - fpr).max(),
            "log_loss": sk.log_loss(y, s),
            "oe_ratio": y.sum() / s.sum(),
        }
        ours = {id: pick(document.estimates, id, level=level).value for id in expected}
        assert ours == pytest.approx(expected, abs=1e-12)
    slope = sm.Logit(y, sm.add_constant(logit(s))).fit(disp=0).params[1]
    ours = pick(document.estimates, "calibration_slope", level="2").value
    assert ours == pytest.approx(slope, abs=1e-6)
    assert (document.cross_check.sampled, document.cross_check.rows) == (True, 100_000)
    assert document.roc_auc_error_bound is None


@pytest.mark.parametrize(
    "crowd",
    [lambda s: expit(logit(s) - 20), lambda s: expit(logit(s) + 20), lambda s: np.maximum(s, 0.1)],
    ids=["near 0", "near 1", "a heavy tie"],
)
def test_streamed_figures_are_within_their_stated_bound(assess, scored, pick, crowd):
    data = scored(ROWS, prevalence=0.1) | {"w": 1 + np.arange(ROWS) % 3}
    y, s, weight = data["y"], crowd(data["s"]), {"sample_weight": data["w"]}
    cutoff = float(np.quantile(s, 0.8))
    document = assess(
        data | {"s": s},
        dataset={"weight": "w"},
        thresholds={"t": cutoff},
        options={"streaming": True},
        **FEW,
    )
    error = abs(pick(document.estimates, "roc_auc").value - sk.roc_auc_score(y, s, **weight))
    assert error <= document.roc_auc_error_bound < 1e-4
    precision = pick(document.estimates, "average_precision")
    stated = float(precision.note.split("within ")[1].split()[0])
    assert abs(precision.value - sk.average_precision_score(y, s, **weight)) <= stated < 1e-3
    assert pick(document.estimates, "tp").value == data["w"] @ (y * (s >= cutoff))
    assert pick(document.estimates, "brier").value == pytest.approx(
        sk.brier_score_loss(y, s, **weight)
    )


def test_a_small_streamed_run_equals_the_run_in_memory(assess, scored):
    data = scored(2000) | {"t": scored(2000, d=0.8)["s"], "part": np.arange(2000) % 4}
    config = {"models": {"a": {"scores": "s"}, "b": {"scores": "t"}}, "slices": ["part"], **FEW}
    held, streamed = (assess(data, options={"streaming": x}, **config) for x in (False, True))
    for records in ("estimates", "comparisons"):
        for one, other in zip(getattr(held, records), getattr(streamed, records), strict=True):
            assert other.model_dump() == pytest.approx(one.model_dump(), abs=1e-9)


def test_a_disagreement_with_scikit_learn_stops_the_run(assess, scored, monkeypatch):
    monkeypatch.setattr(rules, "to_internal", lambda cutoff, flipped: np.add(cutoff, 0.05))
    with pytest.raises(CrossCheckError, match="recall"):
        assess(scored(300))
