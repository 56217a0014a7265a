"""Large inputs take other routes: batches, merged runs, bins. None may change a figure."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import expit, logit, softmax
from sklearn import metrics as sk

from evalpipe.errors import CrossCheckError
from evalpipe.measure import crosscheck
from evalpipe.measure.decisions import rules
from evalpipe.measure.design import Scope
from evalpipe.measure.reduce import batches, grid, source, sweeps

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


@pytest.mark.parametrize(
    "spread",
    [expit, lambda x: expit(x * 30), lambda x: expit(x + 25), lambda x: x * 0 - 0.0],
    ids=["even", "with 0 and 1", "near 1", "all zero"],
)
def test_a_probabilitys_bin_is_the_number_of_edges_above_it(spread):
    probability = spread(np.random.default_rng(0).normal(size=3000))
    edges = np.unique(np.r_[probability[::7], probability.min(), 0.5, 2])[::-1]
    expected = (edges > probability[:, None]).sum(axis=1)
    assert grid._look_up(edges, probability).tolist() == expected.tolist()


def many_classes(rows=1500, classes=120):
    random = np.random.default_rng(0)
    y = random.integers(classes, size=rows)
    scores = softmax(random.normal(size=(rows, classes)) + 3 * np.eye(classes)[y], axis=1)
    models = {"m": {"scores": {str(k): f"s{k}" for k in range(classes)}}}
    return y, scores, {"y": y} | {f"s{k}": own for k, own in enumerate(scores.T)}, models


def test_many_classes_are_exact_and_checked_on_a_sample(assess, pick, monkeypatch):
    monkeypatch.setattr(crosscheck, "_CHECKED_SCORES", 120 * 400)
    y, scores, data, models = many_classes()
    document, truth = assess(data, models=models, top_k=5, **FEW), np.eye(120)[y]
    expected = {
        "roc_auc_macro": sk.roc_auc_score(y, scores, multi_class="ovr"),
        "average_precision_macro": sk.average_precision_score(truth, scores),
        "top_5_accuracy": sk.top_k_accuracy_score(y, scores, k=5),
        "brier": ((scores - truth) ** 2).sum(axis=1).mean(),
    }
    for id, value in expected.items():
        assert pick(document.estimates, id).value == pytest.approx(value, abs=1e-12)
    check = document.cross_check
    assert (check.sampled, check.rows) == (True, 400)
    assert "from 100 of the classes" in check.note
    assert set(expected) <= set(check.sklearn)


@pytest.mark.parametrize("weighted", [False, True])
def test_sorting_only_the_bins_that_hold_a_positive_is_exact(assess, pick, monkeypatch, weighted):
    y, scores, _, models = many_classes(3000, 8)
    scores, weight = scores.round(3), 1 + weighted * (np.arange(3000) % 5)
    data = {"y": y, "w": weight, "part": np.arange(3000) % 2}
    data |= {f"s{k}": own for k, own in enumerate(scores.T)}
    config = {"models": models, "slices": ["part"], "dataset": {"weight": "w"} if weighted else {}}
    monkeypatch.setattr(Scope, "bins", 200)
    by_sorting = assess(data, **config, **FEW)
    monkeypatch.setattr(sweeps, "_FEW", 2)
    monkeypatch.delattr(sweeps, "_from_rows")
    document = assess(data, **config, **FEW)
    given = np.eye(8)[y[1::2]], scores[1::2]
    for id in ("roc_auc", "average_precision"):
        expected = getattr(sk, f"{id}_score")(*given, sample_weight=weight[1::2])
        assert pick(document.estimates, f"{id}_macro", level="1").value == pytest.approx(expected)
    for one, other in zip(by_sorting.estimates, document.estimates, strict=True):
        assert other.model_dump() == pytest.approx(one.model_dump(), abs=1e-12)


def test_streamed_classes_that_share_bins_pass_the_cross_check(assess, pick, monkeypatch):
    y, scores, data, models = many_classes(1500, 8)
    monkeypatch.setattr(Scope, "bins", 100)
    document = assess(data, models=models, options={"streaming": True}, **FEW)
    exact = sk.roc_auc_score(y, scores, multi_class="ovr")
    error = abs(pick(document.estimates, "roc_auc_macro").value - exact)
    assert 1e-8 < error <= document.roc_auc_error_bound
    precision = pick(document.estimates, "average_precision_macro")
    stated = float(precision.note.split("within ")[1].split()[0])
    assert abs(precision.value - sk.average_precision_score(np.eye(8)[y], scores)) <= stated
    assert document.cross_check.ours["roc_auc_macro"] == pytest.approx(exact)


def test_a_rare_class_that_streams_is_not_lost_in_its_first_bins(assess, pick, monkeypatch):
    """With even edges alone, a class's 25 rows would share two or three bins with others."""
    y, scores, data, models = many_classes(3000)
    monkeypatch.setattr(Scope, "bins", 256)
    document = assess(data, models=models, options={"streaming": True}, **FEW)
    exact = sk.average_precision_score(np.eye(120)[y], scores)
    assert pick(document.estimates, "average_precision_macro").value == pytest.approx(exact)


def test_a_fault_in_ranking_many_classes_is_caught_on_the_sample(assess, monkeypatch):
    monkeypatch.setattr(crosscheck, "_CHECKED_SCORES", 120 * 400)
    score = batches.Batch.score
    monkeypatch.setattr(batches.Batch, "score", lambda *given: score(*given).round(3))
    *_, data, models = many_classes()
    with pytest.raises(CrossCheckError, match="roc_auc_macro"):
        assess(data, models=models, **FEW)
