"""The mistakes of a first attempt are answered with the step that corrects them."""

import json
from pathlib import Path

import polars as pl
import pytest

import evalpipe
from evalpipe.config.loading import load_config

PETS = ["cat", "dog", "fox"] * 20


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    replies = [json.dumps({"pet": pet}) for pet in PETS]
    pl.DataFrame({"y": PETS, "reply": replies, "stray": ["cow", *PETS[1:]]}).write_csv("t.csv")


def configure(column, dataset="", rest=""):
    keys = (
        f"dataset: {{path: t.csv, target: y, {dataset}}}\nmodels: {{m: {{predictions: {column}}}}}"
    )
    Path("c.yaml").write_text(f"{keys}\n{rest}")


def test_a_data_file_in_place_of_the_config(cli):
    result = cli("run", "t.csv")
    assert (result.code, "evalpipe init" in result.err) == (2, True)


def test_answers_that_are_json(cli):
    configure("reply")
    assert "as in .pet" in cli("validate", "c.yaml").err
    configure("reply.pet")
    assert cli("validate", "c.yaml").code == 0


def test_a_fairness_criterion_in_place_of_a_metric(cli):
    configure("stray", rest="gates: [{metric: demographic_parity, min: 0.8}]")
    assert "{metric: selection_rate, slice: sex, min_ratio: 0.8}" in cli("validate", "c.yaml").err


@pytest.mark.parametrize("dataset", ["", "classes: [cat, dog, fox]"])
def test_a_stray_answer_blocks_nothing(dataset):
    configure("stray", dataset=dataset)
    assert evalpipe.run("c.yaml").findings.filter(severity="critical").is_empty()


def test_a_ratio_says_which_way_it_is_divided_where_the_reference_is_the_lower():
    group = ["a"] * 300 + ["b"] * 100
    flagged = [1] * 60 + [0] * 240 + [1] * 50 + [0] * 50
    gates = [{"metric": "selection_rate", "slice": "g", "min_ratio": 0.8}]
    keys = {"slices": {"g": group}, "fairness": [{"column": "g", "reference": "a"}], "gates": gates}
    (gate,) = evalpipe.evaluate([0, 1] * 200, predictions=flagged, **keys).gates.to_dicts()
    assert (gate["level"], gate["value"]) == ("b", pytest.approx(0.2 / 0.5))
    assert "(lower / higher)" in gate["requirement"]


@pytest.mark.parametrize(
    ("keys", "cure"),
    [
        ({"column": "stray, threshold: 0.3"}, "per_model"),
        ({"column": "stray", "dataset": "label: y"}, "Did you mean 'target'?"),
        ({"column": "stray", "rest": "metrics: [accuracy, f1]"}, "always computed"),
        ({"column": "stray", "rest": "gates: {recall: 0.8}"}, "{metric: recall, min: 0.8}"),
        ({"column": "stray", "rest": "gates: [recall >= 0.8]"}, "{metric: recall, min: 0.8}"),
    ],
)
def test_keys_that_were_guessed(cli, keys, cure):
    configure(**keys)
    assert cure in cli("validate", "c.yaml").err


def test_init_lists_the_models_in_the_order_given(cli):
    pl.DataFrame({"y": PETS, "new": PETS[::-1], "old": PETS[::-1]}).write_csv("t.csv")
    assert cli("init", "t.csv", "--target", "y", "--predictions", "old,new").code == 0
    assert list(load_config(Path("t.yaml")).config.models) == ["old", "new"]
