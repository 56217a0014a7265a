import pytest

from evalpipe.errors import InputError

LABELS = {"m": {"predictions": "s"}}
CONFUSED = {"y": list("aaabbbccc"), "s": list("aabbbccca")}


@pytest.mark.parametrize("first", ["a", "z"])
def test_a_tie_for_the_top_is_shared_whatever_the_classes_are_called(assess, pick, first):
    scores = [(0.4, 0.4, 0.2)] * 4 + [(0.2, 0.6, 0.2), (0.2, 0.2, 0.6), (0.6, 0.2, 0.2)]
    columns = dict(zip((first, "b", "c"), zip(*scores, strict=True), strict=True))
    models = {"m": {"scores": {name: name for name in columns}}}
    document = assess({"y": [first] * 4 + list("bcc"), **columns}, models=models)
    assert pick(document.estimates, "accuracy").value == pytest.approx((4 / 2 + 2) / 7)


def test_an_answer_that_is_no_class_is_an_error_and_not_averaged_over(assess, pick):
    said = ["a", "a", "unsure", "b", "b", "a wish", "c", "c", "a"]
    document = assess({"y": CONFUSED["y"], "s": said}, models=LABELS)
    assert pick(document.estimates, "f1_macro").value == pytest.approx((4 / 6 + 4 / 5 + 4 / 5) / 3)


def test_a_matrix_prices_each_error_and_can_be_gated(assess, pick):
    costs = {"matrix": {"a": {"b": 10, "c": 99}, "c": {"a": 0.5}}}
    gates = [{"metric": "expected_cost", "max": 1, "judge": "estimate"}]
    document = assess(CONFUSED, models=LABELS, costs=costs, gates=gates)
    assert pick(document.estimates, "expected_cost").value == pytest.approx((10 + 1 + 0.5) / 9)
    assert (document.primary, document.verdict) == ("expected_cost", "fail")


def test_a_matrix_of_two_classes_is_the_cost_of_each_error(assess, pick):
    columns = {"y": [1, 1, 1, 0, 0], "s": [0, 0, 1, 1, 0]}
    document = assess(columns, models=LABELS, costs={"matrix": {"1": {"0": 7}, "0": {"1": 2}}})
    assert pick(document.estimates, "expected_cost").value == pytest.approx((2 * 7 + 2) / 5)


@pytest.mark.parametrize(
    ("matrix", "cause"), [({"a": {"d": 1}}, "no class 'd'"), ({"a": {"a": 1}}, "right answer")]
)
def test_a_matrix_that_does_not_fit_is_refused(assess, matrix, cause):
    with pytest.raises(InputError, match=cause):
        assess(CONFUSED, models=LABELS, costs={"matrix": matrix})


def test_costs_of_two_classes_are_not_ignored_in_silence(assess):
    findings = assess(CONFUSED, models=LABELS, costs={"fp": 1, "fn": 5}).findings
    assert ["matrix" in f.advice for f in findings if f.code == "ignored-key"] == [True]
