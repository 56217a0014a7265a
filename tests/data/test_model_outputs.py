"""Scores and labels in the shapes that models write."""

import json

import numpy as np
import polars as pl
import pytest
from scipy.special import expit, softmax

from evalpipe.data.tables import confidence_column
from tests.data.reading import load, pairs, refusal, table, write

Y, P = [1, 0, 1], [0.75, 0.25, 0.5]
ROWS = [("1", 0.75), ("0", 0.25), ("1", 0.5)]
BOTH = [[1 - p, p] for p in P]
SPARK = [{"type": 1, "size": None, "indices": None, "values": both} for both in BOTH]
SHARES = np.array([[0.7, 0.2, 0.1], [0.1, 0.6, 0.3], [0.2, 0.2, 0.6]])


def of_model(source, model, **keys):
    return load(source, models={"m": model}, **keys)


def matrix(dataset):
    columns = dataset.task.score_columns(dataset.candidates[0].who)
    return table(dataset).select(columns.values()).to_numpy()


@pytest.mark.parametrize("as_text", [False, True], ids=["typed", "json in csv"])
@pytest.mark.parametrize(
    ("values", "model"),
    [
        ([{"score": p} for p in P], {"scores": "out.score"}),
        ([[{"score": p}] for p in P], {"scores": "out[0].score"}),
        (BOTH, {"scores": "out[1]"}),
        (BOTH, {"scores": "out", "classes": [0, 1]}),
        ([both[::-1] for both in BOTH], {"scores": "out", "classes": [1, 0]}),
        (SPARK, {"scores": "out.values[1]"}),
        (SPARK, {"scores": "out", "classes": [0, 1]}),
    ],
)
def test_paths_into_records_and_lists(tmp_path, values, model, as_text):
    source = {"y": Y, "out": values}
    if as_text:
        text = pl.DataFrame({"y": Y, "out": list(map(json.dumps, values))}).write_csv()
        source = write(tmp_path, text)
    assert pairs(of_model(source, model)) == ROWS


def test_every_role_takes_a_path_and_a_column_of_that_name_wins():
    meta = [{"y": y, "p": 0.1, "site": "a", "w": 2} for y in Y]
    dataset = of_model(
        {"r": meta, "r.p": P},
        {"scores": "r.p"},
        target="r.y",
        weight="r.w",
        top={"slices": ["r.site"]},
    )
    assert (pairs(dataset), dataset.slicings[0].levels) == (ROWS, ["a"])


@pytest.mark.parametrize(
    ("model", "said"),
    [
        ({"scores": "out"}, "classes"),
        ({"scores": "out", "classes": [0, 1, 2]}, "3"),
        ({"scores": "out.score"}, "list"),
    ],
)
def test_a_list_that_does_not_fit_is_named(model, said):
    assert said in refusal({"y": Y, "out": BOTH}, models={"m": model})


def test_logits_give_what_scipy_gives():
    logits = np.array([[800.0, 799, -5], [0, 1, 2], [-3, -9, 4]])
    model = {"scores": "l", "classes": ["a", "b", "c"], "logits": True}
    several = of_model({"y": ["a", "b", "c"], "l": logits.tolist()}, model)
    assert matrix(several) == pytest.approx(softmax(logits, axis=1))
    lone = of_model({"y": Y, "l": logits[:, 2]}, {"scores": "l", "logits": True})
    assert matrix(lone)[:, 0] == pytest.approx(expit(logits[:, 2]))
    assert lone.candidates[0].output == several.candidates[0].output == "probability"


@pytest.mark.parametrize(
    ("l0", "l1"), [([-3, -1, 4, 3], [-1, 0, 2, 1]), ([0.1, 0.2, 0.9, 0.8], [0.2, 0.3, 0.5, 0.4])]
)
def test_two_columns_that_do_not_sum_to_one_are_judged_by_their_difference(l0, l1):
    dataset = of_model({"y": [1, 1, 0, 0], "l0": l0, "l1": l1}, {"scores": {0: "l0", 1: "l1"}})
    assert matrix(dataset)[:, 0] == pytest.approx(np.subtract(l1, l0))
    assert dataset.candidates[0].output == "score"


@pytest.mark.parametrize(
    ("odd", "output", "read"),
    [
        (1.00001, "probability", 1),
        (1 + 2e-16, "probability", 1),
        (-1e-9, "probability", 0),
        (1.01, "score", 1.01),
        (-0.01, "score", -0.01),
    ],
)
def test_rounding_is_tolerated_up_to_a_thousandth(odd, output, read):
    dataset = load({"y": Y, "p": [odd, 0.25, 0.5]})
    assert (dataset.candidates[0].output, pairs(dataset)[0][1]) == (output, read)


def test_the_one_class_with_no_column_gets_what_the_others_leave():
    source = {"y": ["a", "b", "c"], "pa": SHARES[:, 0], "pb": SHARES[:, 1]}
    assert matrix(of_model(source, {"scores": {"a": "pa", "b": "pb"}})) == pytest.approx(SHARES)


def test_a_marker_for_unlabelled_rows_is_not_given_a_probability():
    source = {"y": ["a", "b", "c", "-1"], "p": [*SHARES.tolist(), [0.5, 0.3, 0.2]]}
    models = {"m": {"scores": "p", "classes": ["a", "b", "c"]}}
    assert "read.null_values" in refusal(source, models=models)
    assert load(source, models=models, read={"null_values": ["-1"]}).summary.dropped == 1


def test_a_label_map_and_a_confidence():
    source = {"y": ["no", "yes"], "guess": ["LABEL_1", "LABEL_0"], "sure": [0.6, 0.9]}
    model = {"predictions": "guess", "confidence": "sure"}
    assert "`classes`" in refusal(source, models={"m": model}, positive="yes")
    model["classes"] = {"LABEL_0": "no", "LABEL_1": "yes"}
    dataset = of_model(source, model, positive="yes")
    assert pairs(dataset) == [("no", 1), ("yes", 0)]
    assert table(dataset)[confidence_column("m")].to_list() == [0.6, 0.9]


@pytest.mark.parametrize("seed", range(4))
def test_confidence_given_as_a_score_is_noticed_and_a_real_score_is_not(assess, scored, seed):
    rows = scored(400, prevalence=0.5, d=2.5, seed=seed)
    common = scored(400, prevalence=0.97, d=0.3, seed=seed)
    for columns, raised in (
        (rows | {"s": np.maximum(rows["s"], 1 - rows["s"])}, True),
        (rows | {"s": 0.5 + rows["s"] / 2}, False),
        (common, False),
    ):
        codes = [finding.code for finding in assess(columns).findings]
        assert ("looks-like-confidence" in codes) == raised


def guessed(tmp_path, labels, guesses=None):
    rows = pl.DataFrame({"y": labels, "g": guesses or labels})
    return write(tmp_path, rows.write_csv()), {"models": {"m": {"predictions": "g"}}}


def test_declared_classes_keep_their_order_and_are_never_missing(tmp_path):
    classes = ["EU", "NA", "AS", "SA"]
    path, keys = guessed(tmp_path, classes * 2)
    assert "'NA'" in load(path, **keys).why_dropped
    assert "dataset.classes" in load(path, **keys).why_dropped
    summary = load(path, classes=classes, **keys).summary
    assert (summary.classes, summary.class_counts) == (classes, [2] * 4)
    assert "'SA'" in refusal(path, classes=classes[:3], **keys)


@pytest.mark.parametrize(
    ("labels", "guesses", "cure"),
    [
        (["a", "b", "c", "."], None, "read.null_values"),
        (["a|b", "a", "b"], ["b|a", "a", "b"], "tags"),
        ([">50K", "<=50K", ">50K.", "<=50K."], None, "dataset.recode"),
    ],
)
def test_a_label_that_is_probably_no_class_is_refused(tmp_path, labels, guesses, cure):
    path, keys = guessed(tmp_path, labels, guesses)
    assert cure in refusal(path, **keys)


def test_recode_joins_two_spellings_and_says_so():
    source = {"y": [">50K", "<=50K", ">50K."], "p": P}
    summary = load(source, positive=">50K", recode={">50K.": ">50K"}).summary
    assert summary.class_counts == [1, 2]
    assert any("'>50K.' was read as '>50K'" in note for note in summary.notes)


@pytest.mark.parametrize("options", [{}, {"streaming": True}], ids=["held", "streamed"])
def test_a_join_by_position(tmp_path, monkeypatch, options):
    monkeypatch.setattr("evalpipe.data.readers.pieces.PIECE_ROWS", 2)
    scores = write(tmp_path, "p\n0.75\n0.25\n0.5\n")
    join = {"path": str(write(tmp_path, "y\n1\n0\n1\n", "labels.csv")), "by_position": True}
    assert pairs(load(scores, join=join, options=options)) == ROWS
    write(tmp_path, "y\n1\n0\n", "labels.csv")
    assert all(count in refusal(scores, join=join, options=options) for count in ("3 rows", "2"))


def test_one_weight_that_dwarfs_the_rest_is_refused():
    assert "times the median" in refusal({"y": Y, "p": P, "w": [1, 10**12, 1]}, weight="w")
