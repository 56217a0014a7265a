import numpy as np
import pytest

from evalpipe.errors import InputError

ROWS = {"y": [1, 1, 1, 0, 0], "s": [0.9, 0.8, 0.2, 0.6, 0.1]}
NAMES = {1: "ill", 0: "well"}


def test_names_replace_labels_in_results_and_gates(assess, pick):
    gate = {"metric": "recall", "class": "well", "min": 0.4, "judge": "estimate"}
    document = assess(ROWS, dataset={"names": NAMES, "positive": 1}, gates=[gate])
    assert (document.dataset.classes, document.dataset.positive) == (["well", "ill"], "ill")
    assert pick(document.estimates, "recall").value == pytest.approx(2 / 3)
    assert [(each.class_, each.value) for each in document.gates] == [("well", 1 / 2)]
    assert document.dataset.notes == ["In the data, “ill” is “1”, “well” is “0”."]


def test_names_change_nothing_in_training(assess, scored):
    """The names sort the other way round, and class_weight is keyed by the data's labels."""
    model = {
        "estimator": "sklearn.linear_model.LogisticRegression",
        "params": {"class_weight": {1: 9, 0: 1}},
    }
    plain, named = (
        assess(scored(200), dataset={"names": names}, models={"m": model})
        for names in (None, NAMES)
    )
    assert [e.value for e in named.estimates] == [e.value for e in plain.estimates]


def test_a_batch_may_lack_a_named_class(assess):
    labels = np.arange(30) % 3
    document = assess(
        {"y": labels, "guess": labels},
        dataset={"names": dict(enumerate("dcba"))},
        models={"m": {"predictions": "guess"}},
    )
    assert document.dataset.classes == ["d", "c", "b"]


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ({1: "ill", 2: "well"}, "No label is '2'"),
        ({"ill": 1, "well": 0}, "No label is 'ill'"),
        ({1: "0"}, "share a name"),
        ({"1": "ill", "1.0": "sick"}, "one name"),
        ({1: " "}, "one name"),
    ],
)
def test_unusable_names_are_refused(assess, names, message):
    with pytest.raises(InputError, match=message):
        assess(ROWS, dataset={"names": names})
