import numpy as np
import polars as pl
import pytest

from evalpipe.data.tables import LABEL
from evalpipe.tasks.task import output_column
from tests.data.reading import SCORE, TRAINED, load, refusal, table, write


def labelled(labels, **keys):
    return load({"y": labels, "p": np.linspace(0, 1, len(labels))}, **keys)


@pytest.mark.parametrize(
    "labels",
    [[10, 2, -1, 2], ["b", "B2", "a", "c"], [2.5, 10.0, 1.0], ["x10", "x2", "x1"], [True, False]],
)
def test_classes_are_in_numpys_order(labels):
    dataset = labelled(labels, models=TRAINED)
    assert table(dataset)[LABEL].to_list() == np.unique(labels, return_inverse=True)[1].tolist()


def test_numbers_in_a_text_file_sort_by_value(tmp_path):
    path = write(tmp_path, "y,x\n10,1\n2.0,2\n-1,3\n")
    assert load(path, models=TRAINED).summary.classes == ["-1", "2", "10"]


def test_spellings_of_one_label_are_merged_and_said():
    dataset = labelled(["1", "1.0", "True", '"1"', " 1", "0", "FALSE", "0.000e+00"])
    summary = dataset.summary
    assert (summary.classes, summary.class_counts, summary.positive) == (["0", "1"], [3, 5], "1")
    assert "'0.000e+00', 'FALSE' was read as '0'" in " ".join(summary.notes)


@pytest.mark.parametrize(
    ("labels", "written", "classes", "positive"),
    [
        (["Yes", "yes ", "Yes", "No"], "yes", ["No", "Yes"], "Yes"),
        (["y", "Y", "Y", "N"], "y", ["N", "Y"], "Y"),
        (["TRUE", "FALSE"], None, ["FALSE", "TRUE"], "TRUE"),
        (["'1'", "'-1'"], "1", ["'-1'", "'1'"], "'1'"),
        (["007", "7"], "007", ["007", "7"], "007"),
        (["a", "A"], "a", ["A", "a"], "a"),
        ([0.0, 1.0], "0", ["0", "1"], "0"),
    ],
)
def test_positive(labels, written, classes, positive):
    summary = labelled(labels, positive=written).summary
    assert (summary.classes, summary.positive) == (classes, positive)


def test_genotypes_keep_their_case():
    assert labelled(["AA", "Aa", "aa"], models=TRAINED).summary.classes == ["AA", "Aa", "aa"]


@pytest.mark.parametrize(
    ("only", "written", "classes", "counts"),
    [
        (0, None, ["0", "1"], [2, 0]),
        (True, None, ["false", "true"], [0, 2]),
        ("No", "Yes", ["No", "Yes"], [2, 0]),
        ("YES", "yes", ["NO", "YES"], [0, 2]),
        ("legit", "fraud", ["fraud", "legit"], [0, 2]),
        ("normal", "abnormal", ["abnormal", "normal"], [0, 2]),
        ("fraud", "fraud", ["fraud", "not fraud"], [2, 0]),
    ],
)
def test_a_batch_of_one_class(only, written, classes, counts):
    summary = labelled([only, only], positive=written).summary
    assert (summary.classes, summary.class_counts) == (classes, counts)
    assert any("No row is of class" in note for note in summary.notes)


def test_the_absent_class_is_named_from_rows_left_out():
    summary = labelled(["ill", "well"], positive="ill", where="p < 0.5").summary
    assert (summary.classes, summary.class_counts) == (["ill", "well"], [1, 0])


@pytest.mark.parametrize(
    ("labels", "keys", "said"),
    [
        (["benign", "malignant"], {"positive": "malignent"}, "Did you mean 'malignant'?"),
        (["malignant"] * 2, {"positive": "malignent"}, "Did you mean 'malignant'?"),
        (["yes"] * 2, {"positive": "1"}, "none is '1'"),
        (["no"] * 2, {"positive": "yse"}, "none is 'yse'"),
        (["a", "b"], {}, "Say which class is positive"),
        ([1, 2], {}, "Say which class is positive"),
        (["yes", "no", "yse"], {"positive": "yes"}, "'yse' (1)"),
        (["a", "b", "c"], {}, "a column of scores for each class"),
        (["0", "1", "None"], {"models": TRAINED}, "read.null_values"),
        ([0, 0], {"models": TRAINED}, "cannot be trained"),
        (np.linspace(0, 9, 50), {}, "looks like regression"),
        (np.linspace(0, 9, 30_000), {}, "looks like regression"),
        ([f"class {n}" for n in range(1001)], {"models": TRAINED}, "limit is 1,000 classes"),
    ],
)
def test_refusals(labels, keys, said):
    assert said in refusal({"y": labels, "p": np.linspace(0, 1, len(labels))}, **keys)


def test_a_thousand_classes_are_allowed():
    assert len(labelled(list(range(1000)) * 2, models=TRAINED).summary.classes) == 1000


@pytest.mark.parametrize(
    ("scores", "keys", "output"),
    [
        ([0.0, 1.0], {}, "probability"),
        ([0.0, 1.5], {}, "score"),
        ([-0.1, 1.0], {}, "score"),
        ([0.0, 1.0], {"probability": False}, "score"),
        ([0.0, 1.0], {"higher": "negative"}, "score"),
    ],
)
def test_what_counts_as_a_probability(scores, keys, output):
    dataset = load({"y": [0, 1], "p": scores}, models={"m": {"scores": "p", **keys}})
    assert dataset.candidates[0].output == output
    assert table(dataset)[SCORE].to_list() == scores


def test_probability_true_must_be_true():
    models = {"m": {"scores": "p", "probability": True}}
    assert "from 0 to 7" in refusal({"y": [0, 1], "p": [0, 7]}, models=models)


THREE = {"y": ["c", "a", "b"], "pa": [0.2] * 3, "pb": [0.3] * 3, "pc": [0.5] * 3}
MAP = {"m": {"scores": {"c": "pc", "A": "pa", "b": "pb"}}}


def test_a_map_is_put_in_class_order():
    dataset = load(THREE, models=MAP)
    columns = [output_column("m", "none", index) for index in range(3)]
    assert table(dataset).select(columns).row(0) == (0.2, 0.3, 0.5)
    assert dataset.candidates[0].output == "probability"
    assert load(THREE | {"pc": [0.5, 0.5, 0.9]}, models=MAP).candidates[0].output == "score"


def test_a_map_may_know_a_class_that_the_batch_lacks():
    assert load(THREE | {"y": ["a", "a", "c"]}, models=MAP).summary.class_counts == [2, 0, 1]


def test_a_map_of_two_classes_gives_the_positives_column():
    models = {"m": {"scores": {"a": "pa", "b": "pb"}}}
    assert table(load(THREE | {"y": list("aab")}, models=models, positive="a"))[SCORE][0] == 0.2


def test_a_map_must_fit_the_classes():
    assert "no column for 'b', 'c'" in refusal(THREE, models={"m": {"scores": {"a": "pa"}}})
    assert "No label is 'A'" in refusal(THREE | {"y": ["c", "aa", "b"]}, models=MAP)


HARD = {"m": {"predictions": "p"}}


def test_hard_labels_are_matched_like_the_target():
    dataset = load({"y": [1, 0, 1], "p": ["TRUE", " 1.0", "false"]}, models=HARD)
    assert table(dataset)[SCORE].to_list() == [1, 1, 0]
    assert table(dataset)[SCORE].dtype == pl.UInt16


def test_a_class_that_is_only_predicted():
    summary = load({"y": list("abcc"), "p": list("abcd")}, models=HARD).summary
    assert (summary.classes, summary.class_counts) == (list("abcd"), [1, 1, 2, 0])


def test_predictions_coded_another_way_are_refused_or_critical(assess):
    assert "predicts '4'" in refusal({"y": [1, 2, 3], "p": [4, 5, 6]}, models=HARD)
    findings = assess({"y": [1, 2, 3] * 5, "p": [0, 1, 2] * 5}, models=HARD).findings
    assert ("unknown-labels", "critical") in [(each.code, each.severity) for each in findings]
    assert "use scores" in refusal({"y": [0, 1] * 3, "p": np.linspace(0, 1, 6)}, models=HARD)
