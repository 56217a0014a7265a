"""Laws over the whole catalogue, through the pipeline: a metric is tested once it is declared."""

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats
from sklearn import metrics as sk

from evalpipe.metrics import Catalogue
from evalpipe.metrics.groups import OF_REPEATS, WATCHING

CATALOGUE = Catalogue()
FEW = {"intervals": {"replicates": 100}, "costs": {"fp": 1, "fn": 5}}
AT_A_HALF = FEW | {"thresholds": [0.5]}
CLASSES = {"models": {"m": {"scores": {"0": "a", "1": "b", "2": "c"}}}}

# What each metric becomes when the other class is called positive and the scores are reversed.
SWAPS = {"tp": "tn", "fp": "fn", "recall": "specificity", "precision": "npv", "fpr": "fnr"}
SWAPS |= {after: before for before, after in SWAPS.items()}
SYMMETRIC = ["accuracy", "error_rate", "balanced_accuracy", "kappa", "mcc", "roc_auc", "gini", "ks"]
SYMMETRIC += ["brier", "log_loss", "calibration_slope"]
COMPLEMENTS = {"prevalence": 1, "selection_rate": 1, "calibration_intercept": 0}


def values(document):
    return {(e.metric, e.class_): e.value for e in document.estimates}


def ece(came_true, p):
    tenth = np.digitize(p, np.arange(1, 10) / 10)
    return np.abs(np.bincount(tenth, came_true - p)).sum() / len(p)


def two_class_oracle(y, s, flagged=None):
    flagged = (s >= 0.5 if flagged is None else flagged).astype(int)
    tn, fp, fn, tp = sk.confusion_matrix(y, flagged).ravel()
    odds, binomial = special.logit(s), sm.families.Binomial()
    return {
        "tp": tp,
        "fp": fp,
        "fn": fn,
        "tn": tn,
        "prevalence": y.mean(),
        "selection_rate": flagged.mean(),
        "accuracy": sk.accuracy_score(y, flagged),
        "error_rate": sk.zero_one_loss(y, flagged),
        "balanced_accuracy": sk.balanced_accuracy_score(y, flagged),
        "precision": sk.precision_score(y, flagged),
        "recall": sk.recall_score(y, flagged),
        "specificity": sk.recall_score(y, flagged, pos_label=0),
        "npv": sk.precision_score(y, flagged, pos_label=0),
        "fpr": flagged[y == 0].mean(),
        "fnr": 1 - flagged[y == 1].mean(),
        "f1": sk.f1_score(y, flagged),
        "kappa": sk.cohen_kappa_score(y, flagged),
        "mcc": sk.matthews_corrcoef(y, flagged),
        "net_benefit": (tp - fp) / len(y),
        "expected_cost": (fp + 5 * fn) / len(y),
        "roc_auc": sk.roc_auc_score(y, s),
        "gini": stats.somersd(y, s).statistic,
        "ks": stats.ks_2samp(s[y == 1], s[y == 0], method="asymp").statistic,
        "average_precision": sk.average_precision_score(y, s),
        "brier": sk.brier_score_loss(y, s),
        "log_loss": sk.log_loss(y, s),
        "calibration_intercept": sm.GLM(y, np.ones(len(y)), binomial, offset=odds).fit().params[0],
        "calibration_slope": sm.GLM(y, sm.add_constant(odds), binomial).fit().params[1],
        "oe_ratio": y.sum() / s.sum(),
        "ece": ece(y, s),
    }


def many_class_oracle(y, p):
    top, each = p.argmax(axis=1), np.eye(3)[y]
    found = {
        "accuracy": sk.accuracy_score(y, top),
        "error_rate": sk.zero_one_loss(y, top),
        "balanced_accuracy": sk.balanced_accuracy_score(y, top),
        "kappa": sk.cohen_kappa_score(y, top),
        "mcc": sk.matthews_corrcoef(y, top),
        "brier": sk.brier_score_loss(y, p),
        "log_loss": sk.log_loss(y, p),
        "ece": ece(y == top, p.max(axis=1)),
        "roc_auc_ovo": sk.roc_auc_score(y, p, multi_class="ovo"),
    }
    by_class = [two_class_oracle(each[:, k], p[:, k], top == k) for k in range(3)]
    for how, weights in (("macro", None), ("weighted", each.sum(axis=0))):
        for id in by_class[0]:
            if f"{id}_{how}" in CATALOGUE:
                found[f"{id}_{how}"] = np.average([one[id] for one in by_class], weights=weights)
        found |= {
            f"precision_{how}": sk.precision_score(y, top, average=how),
            f"recall_{how}": sk.recall_score(y, top, average=how),
            f"f1_{how}": sk.f1_score(y, top, average=how),
            f"roc_auc_{how}": sk.roc_auc_score(y, p, average=how, multi_class="ovr"),
            f"average_precision_{how}": sk.average_precision_score(each, p, average=how),
        }
    return found


OTHER_TASKS = ["grades", "tags", "abstentions"]


def of_another_task(name):
    random = np.random.default_rng(2)
    y = random.choice(4, 150)
    p = special.softmax(random.normal(np.eye(4)[y]).round(), axis=1)
    columns = {"y": y, **dict(zip("abcd", p.T, strict=True))}
    keys = {
        "intervals": FEW["intervals"],
        "models": {"m": {"scores": dict(zip("0123", "abcd", strict=True))}},
    }
    if name == "grades":
        return columns, keys | {"dataset": {"ordered": True}, "top_k": [3]}
    if name == "tags":
        tags = np.array([f"{k}|{(k * 2) % 4}" if at % 5 else "" for at, k in enumerate(y)])
        return columns | {"y": tags}, keys | {"dataset": {"tags": "|"}, "thresholds": [0.3]}
    return columns, keys | {"thresholds": {"sure": {"confidence": 0.5}}}


def with_weight(config):
    return config | {"dataset": config.get("dataset", {}) | {"weight": "w"}}


@pytest.fixture(params=["two classes", "three classes", *OTHER_TASKS])
def case(request, scored):
    """Columns with many tied scores, and the config that reads them."""
    if request.param in OTHER_TASKS:
        return of_another_task(request.param)
    if request.param == "two classes":
        data = scored(150)
        return {"y": data["y"], "s": data["s"].round(1).clip(0.05, 0.95)}, AT_A_HALF
    random = np.random.default_rng(1)
    y = random.choice(3, 150, p=[0.5, 0.3, 0.2])
    p = special.softmax(random.normal(np.eye(3)[y]).round(), axis=1)
    return {"y": y, "a": p[:, 0], "b": p[:, 1], "c": p[:, 2]}, FEW | CLASSES


def test_every_metric_has_an_oracle(assess):
    y = np.array([0, 1, 2] * 4)
    two = two_class_oracle(y % 2, np.linspace(0.1, 0.9, 12))
    many = many_class_oracle(y, np.random.default_rng(0).dirichlet([1, 1, 1], 12))
    # The laws below reach the metrics of other tasks, whose oracles are in tests/tasks.
    # Those that need no labels have theirs in tests/monitoring, and those of repeated runs in
    # tests/data/test_model_files.py.
    cases = map(of_another_task, OTHER_TASKS)
    others = {e.metric for data, keys in cases for e in assess(data, **keys).estimates}
    assert set(CATALOGUE) == {
        *two,
        *many,
        *(id for id in others if CATALOGUE[id].only_for),
        *WATCHING,
        *OF_REPEATS,
    }


@pytest.mark.parametrize("metric", CATALOGUE.values(), ids=CATALOGUE)
def test_every_metric_has_a_formula_guidance_and_names_of_its_own(metric):
    assert all([metric.latex, metric.use, metric.misleads, metric.example])
    assert {CATALOGUE.resolve(name) for name in (metric.name, *metric.synonyms)} == {metric.id}


@pytest.mark.parametrize(("seed", "decimals"), [(0, 1), (1, 2), (2, 12)])
def test_two_classes_agree_with_the_oracles(assess, scored, seed, decimals):
    data = scored(300, seed=seed)
    y, s = data["y"], data["s"].round(decimals).clip(0.01, 0.99)
    ours = values(assess({"y": y, "s": s}, **AT_A_HALF))
    expected = two_class_oracle(y, s)
    assert {id: ours[id, None] for id in expected} == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("case", ["three classes"], indirect=True)
def test_three_classes_agree_with_the_oracles(assess, case):
    data, config = case
    # scikit-learn gives a tie for the top to the first class.
    ranked = np.sort([data[k] for k in "abc"], axis=0)
    data = {name: column[ranked[2] > ranked[1]] for name, column in data.items()}
    y, p = data["y"], np.column_stack([data[k] for k in "abc"])
    ours, expected = values(assess(data, **config)), many_class_oracle(y, p)
    assert {id: ours[id, None] for id in expected} == pytest.approx(expected, abs=1e-10)
    recalls = sk.recall_score(y, p.argmax(axis=1), average=None)
    assert [ours["recall", k] for k in "012"] == pytest.approx(recalls)


def test_row_order_does_not_matter(assess, case):
    data, config = case
    order = np.random.default_rng(0).permutation(150)
    shuffled = assess({name: column[order] for name, column in data.items()}, **config)
    assert values(shuffled) == pytest.approx(values(assess(data, **config)))


def test_an_integer_weight_is_a_repeated_row(assess, case):
    data, config = case
    times = np.random.default_rng(0).integers(0, 4, 150)
    weighted = assess(data | {"w": times}, **with_weight(config))
    repeated = assess({name: column.repeat(times) for name, column in data.items()}, **config)
    assert values(weighted) == pytest.approx(values(repeated))


def test_scaling_the_weights_changes_no_interval(assess, case):
    data, config = case
    weight = np.random.default_rng(0).lognormal(size=150)
    small, large = (
        assess(data | {"w": weight * scale}, **with_weight(config)).estimates
        for scale in (1e-3, 1e4)
    )
    for one, other in zip(small, large, strict=True):
        assert (one.low, one.high, one.n) == pytest.approx((other.low, other.high, other.n)), one


def test_swapping_the_positive_class(assess, scored):
    data = scored(200)
    ours = values(assess(data, **AT_A_HALF))
    swapped = values(assess(data | {"s": 1 - data["s"]}, dataset={"positive": "0"}, **AT_A_HALF))
    for before, after in (*SWAPS.items(), *zip(SYMMETRIC, SYMMETRIC, strict=True)):
        assert swapped[after, None] == pytest.approx(ours[before, None]), before
    for id, total in COMPLEMENTS.items():
        assert swapped[id, None] + ours[id, None] == pytest.approx(total, abs=1e-8), id
    assert swapped["f1", None] == pytest.approx(ours["f1", "0"])


def test_scores_that_all_tie_are_chance(assess):
    ours = values(assess({"y": [1, 0, 0, 0] * 5, "s": [0.3] * 20}, **AT_A_HALF))
    expected = {"roc_auc": 0.5, "ks": 0, "average_precision": 0.25, "kappa": 0, "f1": 0}
    assert {id: ours[id, None] for id in expected} == pytest.approx(expected)
    assert [ours[id, None] for id in ("precision", "mcc", "calibration_slope")] == [None] * 3


@settings(max_examples=40)
@given(
    st.lists(
        st.tuples(st.integers(0, 1), st.sampled_from([0.0, 1e-9, 0.2, 0.5, 0.7, 1.0])),
        min_size=1,
        max_size=12,
    )
)
def test_a_value_is_in_range_inside_a_real_interval_or_undefined_with_a_reason(assess, rows):
    y, s = zip(*rows, strict=True)
    for e in assess({"y": y, "s": s}, **FEW).estimates:
        least, most = CATALOGUE[e.metric].range
        if e.value is None:
            assert e.note.startswith("Undefined: ")
        elif CATALOGUE[e.metric].kind != "count":
            assert e.method, e
            assert least - 1e-12 <= e.low <= e.value <= e.high <= most + 1e-12, e
            assert e.high - e.low > 1e-6, e


def test_every_metric_is_a_formula_or_is_put_in_words():
    assert [m.id for m in Catalogue(None, [3]).values() if not (m.formula or m.in_words)] == []
