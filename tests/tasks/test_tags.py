"""Several tags to a row."""

import json

import numpy as np
import polars as pl
import pytest
from scipy.special import expit
from sklearn import metrics as sk
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier

import evalpipe
from evalpipe.errors import InputError
from evalpipe.report.formats.html import render

TAGS = ["art", "new york", "sport"]
SCORED = {"m": {"scores": {tag: f"p {tag}" for tag in TAGS}}}


def drawn(rows=300, seed=0):
    random = np.random.default_rng(seed)
    risk = expit(random.normal([-1, -0.5, -2], 1.5, (rows, 3)) + random.normal(size=(rows, 1)))
    return random.random((rows, 3)) < risk, risk


def oracle(y, s, w=None):
    given, known = s >= 0.5, {"sample_weight": w}
    found = {
        "hamming_loss": sk.hamming_loss(y, given, **known),
        "subset_accuracy": sk.accuracy_score(y, given, **known),
        "brier": np.average(((s - y) ** 2).mean(axis=1), weights=w),
    }
    for how in ("micro", "macro", "weighted"):
        shares = sk.precision_recall_fscore_support(y, given, average=how, **known)
        found |= {f"{id}_{how}": shares[at] for at, id in enumerate(("precision", "recall", "f1"))}
        found[f"roc_auc_{how}"] = sk.roc_auc_score(y, s, average=how, **known)
        found[f"average_precision_{how}"] = sk.average_precision_score(y, s, average=how, **known)
    return found


def agrees(results, expected, within=1e-9):
    return {id: results.value(id) for id in expected} == pytest.approx(expected, abs=within)


def lists(y):
    return [[tag for tag, has in zip(TAGS, row, strict=True) if has] for row in y]


def with_scores(s, **columns):
    return pl.DataFrame({**columns, **{f"p {tag}": s[:, k] for k, tag in enumerate(TAGS)}})


@pytest.mark.parametrize(
    ("write", "tags", "suffix"),
    [
        (list, True, "parquet"),
        (list, True, "jsonl"),
        (json.dumps, True, "csv"),
        (repr, True, "csv"),
        (lambda each: str(np.array(each)), True, "csv"),
        ("|".join, "|", "csv"),
        ("|".join, "|", "parquet"),
        (lambda each: " , ".join([*each, *each[:1]]), ",", "csv"),
    ],
)
@pytest.mark.parametrize("streaming", [False, True])
def test_every_way_to_write_them(tmp_path, write, tags, suffix, streaming):
    (y, s), path = drawn(), tmp_path / f"rows.{suffix}"
    table = with_scores(s, y=list(map(write, lists(y))))
    getattr(table, f"write_{suffix.replace('jsonl', 'ndjson')}")(path)
    config = {"dataset": {"path": path, "target": "y", "tags": tags}, "models": SCORED}
    assert agrees(evalpipe.run(config, streaming=streaming), oracle(y, s))


def test_columns_with_weights_and_slices():
    y, s = drawn()
    w, half = np.random.default_rng(0).lognormal(size=300), np.arange(300) % 2
    table = with_scores(s, w=w, half=half, **dict(zip(TAGS, y.T * 1, strict=True)))
    config = {"dataset": {"target": TAGS, "weight": "w"}, "models": SCORED, "slices": ["half"]}
    results = evalpipe.run(config, table)
    assert agrees(results, oracle(y, s, w))
    expected = oracle(y[1::2], s[1::2], w[1::2])
    assert {id: results.value(id, slice="half", level=1) for id in expected} == pytest.approx(
        expected
    )
    recall = sk.recall_score(y[:, 2], s[:, 2] >= 0.5, sample_weight=w)
    assert results.value("recall", class_="sport") == pytest.approx(recall)
    with pytest.raises(InputError, match="only 0 and 1"):
        evalpipe.run(config, table.with_columns(art=pl.col("art") * 2))


def test_a_null_is_unlabelled_and_a_tag_with_no_row_is_named(assess, pick):
    y, s = drawn()
    y[:, 0] = False
    table = with_scores(s, y=[None, None, *lists(y)[2:]])
    document = assess(table, dataset={"tags": True}, models=SCORED)
    assert (document.dataset.rows, document.dataset.dropped) == (298, 2)
    macro = pick(document.estimates, "f1_macro")
    assert macro.value == pytest.approx(sk.f1_score(y[2:, 1:], s[2:, 1:] >= 0.5, average="macro"))
    assert "art" in macro.note
    micro = sk.f1_score(y[2:], s[2:] >= 0.5, average="micro")
    assert pick(document.estimates, "f1_micro").value == pytest.approx(micro)
    assert "298 rows" in render(document)


def test_copies_of_a_tag_add_no_evidence():
    y, s = drawn(2000)
    errors = [
        evalpipe.evaluate(y[:, [0] * n], s[:, [0] * n]).estimates.filter(metric="f1_micro")["se"][0]
        for n in (2, 12)
    ]
    assert errors[1] == pytest.approx(errors[0], rel=0.05)


def test_predicted_tags_beside_scores():
    y, s = drawn()
    results = evalpipe.evaluate(
        lists(y), {"a": s}, predictions={"b": lists(s >= 0.3)}, classes=TAGS
    )
    micro = [sk.f1_score(y, s >= cutoff, average="micro") for cutoff in (0.5, 0.3)]
    assert [results.value("f1_micro", model=name) for name in "ab"] == pytest.approx(micro)
    compared = results.comparisons.filter(metric="f1_micro")["difference"]
    assert compared.to_list() == pytest.approx([micro[1] - micro[0]])
    assert results.predictions["b: sport"].to_list() == list(s[:, 2] >= 0.3)


def test_a_rule_is_fitted_for_each_tag(assess, pick):
    y, s = drawn(4000)
    s[:, 2] /= 10
    rule = {"best": {"maximize": "f1"}}
    document = assess(
        with_scores(s, y=lists(y)), dataset={"tags": True}, models=SCORED, thresholds=rule
    )
    cutoffs = document.thresholds[0].class_cutoffs
    assert cutoffs["sport"] < 0.1 < cutoffs["art"]
    printed = sk.f1_score(y, s >= list(cutoffs.values()), average="micro")
    assert pick(document.estimates, "f1_micro").value == pytest.approx(printed, abs=0.01)
    assert repr(cutoffs["sport"]) in render(document)


@pytest.mark.parametrize(
    "model", [OneVsRestClassifier(LogisticRegression()), RandomForestClassifier(20, random_state=0)]
)
def test_a_fitted_model(model):
    y, s = drawn()
    table = with_scores(s, **dict(zip(TAGS, y.T * 1, strict=True)))
    features = table.drop(TAGS).to_pandas()
    said = model.fit(features[:150], y[:150] * 1).predict_proba(features[150:])
    said = np.column_stack([each[:, 1] for each in said]) if isinstance(said, list) else said
    results = evalpipe.run({"dataset": {"target": TAGS}}, table[150:], fitted={"m": model})
    assert agrees(results, oracle(y[150:], said))


def test_training_with_folds_a_rule_and_a_tag_of_one_row():
    y, s = drawn()
    table = with_scores(s, y=[["rare"], *lists(y)[1:]])
    config = {
        "dataset": {"target": "y", "tags": True},
        "split": {"method": "kfold", "folds": 3},
        "thresholds": {"best": {"maximize": "f1"}},
        "resampling": ["none", "oversample"],
    }
    results = evalpipe.run(config, table, {"m": LogisticRegression()})
    assert results.value("roc_auc", class_="art") == pytest.approx(
        sk.roc_auc_score(y[:, 0], s[:, 0]), abs=0.03
    )
    assert "The cutoffs to deploy" in results._repr_html_()


def test_emotions(shared_data):
    path = shared_data / "emotions.csv"
    moods = [c.name for c in pl.read_csv(path) if c.dtype.is_integer() and c.max() == 1]
    model = {"estimator": "sklearn.linear_model.LogisticRegression", "params": {"max_iter": 1000}}
    config = {
        "dataset": {"path": path, "target": moods},
        "split": {"method": "column", "column": "part", "test": "test"},
        "models": {"m": model | {"preprocess": {"scale": "standard"}}},
    }
    expected = {"f1_micro": 0.640751, "f1_macro": 0.626152, "hamming_loss": 0.221122}
    expected |= {"subset_accuracy": 0.198020, "roc_auc_macro": 0.824611}
    assert agrees(evalpipe.run(config), expected, 1e-6)
