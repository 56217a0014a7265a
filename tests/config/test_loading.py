import json
import math
import re
from pathlib import Path

import jsonschema
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from evalpipe.config.loading import load_config
from evalpipe.config.schema import Config
from evalpipe.errors import InputError

ROOT = Path(__file__).parents[2]
BASE = "dataset: {path: d.csv, target: y}\nmodels: {m: {scores: p}}\n"
SHORTHANDS = """
dataset:
  path: d.csv
  target: 2024
  positive: true
  time: day
  exclude: id
  join: {path: labels.csv, key: id, unmatched: 0}
split: {method: kfold}
models:
  a: {estimator: x.Y, params: {C: .inf}, search: {tol: [0.1, 1]}, calibrate: true}
  b: {scores: {0: p0, 1: p1}}
resampling: [none, {method: smote, params: {k_neighbors: 3}}]
thresholds: [0.3, 0.5]
metrics: {f2: 5 * tp / (5 * tp + 4 * fn + fp)}
slices: [a, [a, b], {column: age, bins: 4}]
gates:
  - {metric: Sensitivity, model: each, min: 0.8, class: [0, 1], slice: [a, b], threshold: 0.3}
  - {metric: f2, model: a, versus: previous, margin: 0.1}
"""


@pytest.fixture
def load(tmp_path):
    def load(text, *overrides):
        (tmp_path / "c.yaml").write_text(text)
        return load_config(tmp_path / "c.yaml", overrides)

    return load


def test_shorthands_are_written_out(load):
    config = load(SHORTHANDS).config
    assert (config.dataset.target, config.dataset.positive) == ("2024", "true")
    assert (config.dataset.join.key, config.dataset.join.unmatched) == (["id"], "0")
    assert config.split.folds == 5
    assert config.models["a"].search.params == {"tol": [0.1, 1]}
    assert config.models["a"].calibrate == "sigmoid"
    assert [each.name for each in config.resampling] == ["none", "smote"]
    assert config.thresholds == {"0.3": 0.3, "0.5": 0.5}
    assert [each.name for each in config.slices] == ["a", "a × b", "age"]
    gate = config.gates[0]
    assert (gate.metric, gate.class_, gate.slice) == ("recall", ["0", "1"], "a × b")


def test_a_mapping_a_file_and_the_stored_config_all_agree(load):
    loaded = load(SHORTHANDS)
    stored = json.loads(json.dumps(loaded.stored, allow_nan=False))
    assert Config.model_validate(yaml.safe_load(SHORTHANDS)).model_dump() == (
        loaded.config.model_dump()
    )
    assert load_config(stored).config.model_dump() == loaded.config.model_dump()
    assert load(json.dumps(stored)).hash == loaded.hash


def test_the_json_schema_takes_shorthands_and_refuses_unknown_keys(load):
    validator = jsonschema.Draft202012Validator(Config.model_json_schema())
    validator.validate(yaml.safe_load(SHORTHANDS))
    validator.validate(load(SHORTHANDS).stored)
    assert not validator.is_valid(yaml.safe_load(BASE + "slices: [{colum: a}]"))


@pytest.mark.parametrize("label", ["yes", "no", "on", "007", "1.0", "1e3", "TRUE", "None", "1:30"])
def test_labels_are_kept_as_typed(load, label):
    text = BASE.replace("target: y", f"target: y, positive: {label}")
    assert load(text).config.dataset.positive == label
    assert load(BASE, f"dataset.positive={label}").config.dataset.positive == label


@pytest.mark.parametrize(
    ("typed", "value"),
    [
        ("1e-3", 0.001),
        ("010", 10),
        ("10_000", 10000),
        ("1.0", 1.0),
        ("'1'", "1"),
        ("none", "none"),
        ("None", None),
        ("null", None),
        ("no", False),
        ("True", True),
        (".inf", math.inf),
        ("[64, null]", [64, None]),
        ("{no: 1, 1: 5}", {"no": 1, "1": 5}),
    ],
)
def test_parameters_are_read_by_their_looks(load, typed, value):
    text = "dataset: {builtin: iris}\nmodels: {m: {estimator: x.Y, params: {p: %s}}}"
    for loaded in (load(text % typed), load(text % 0, f"models.m.params.p={typed}")):
        found = loaded.config.models["m"].params["p"]
        assert (found, type(found)) == (value, type(value))


def test_null_in_a_list_is_text_and_an_empty_key_is_its_default(load):
    config = load(BASE + "slices:\n", "dataset.read.null_values=[NULL, -999]").config
    assert config.dataset.read.null_values == ["NULL", "-999"]
    assert config.slices == []


def test_paths_are_relative_to_the_config(load, tmp_path):
    assert load(BASE).config.path("d.csv") == tmp_path / "d.csv"


def test_the_hash_follows_meaning_not_layout(load):
    assert load("# a comment\nseed: 0\n" + BASE).hash == load(BASE).hash
    assert load(BASE, "seed=1").hash != load(BASE).hash


def test_every_problem_comes_at_once_with_its_line(load):
    text = """\
titel: A
seed: many
dataset:
  path: d.csv
  separator: ";"
split: {method: kfld}
models:
  m: {scores: p, hgher: negative}
thresholds: {a: {maximise: f1}}
slices: [{colum: age}]
gates:
  - {metric: recal, min: 0.8}
"""
    with pytest.raises(InputError) as caught:
        load(text)
    found = [(p.location.rpartition(":")[2], p.message) for p in caught.value.problems]
    expected = [
        ("1", "'title'"),
        ("2", "whole number"),
        ("5", "dataset.read"),
        ("6", "'kfold'"),
        ("8", "'higher'"),
        ("9", "'maximize'"),
        ("10", "'column'"),
        ("12", "'recall'"),
    ]
    assert [line for line, _ in found] == [line for line, _ in expected]
    assert all(cure in message for (_, message), (_, cure) in zip(found, expected, strict=True))


def test_one_fault_does_not_echo_through_the_keys_that_name_it(load):
    with pytest.raises(InputError) as caught:
        load(BASE + "thresholds: {a: high}\ngates: [{metric: f1, min: 0.5, threshold: a}]")
    assert [problem.at for problem in caught.value.problems] == [("thresholds", "a")]


@pytest.mark.parametrize(
    ("override", "cause"),
    [
        ("dataset.builtin=iris", "Keep one source"),
        ("dataset={query: SELECT 1}", "needs `connection`"),
        ("dataset.window={last: 30d}", "needs `dataset.time`"),
        ("dataset.window={last: 3m}", "3mo"),
        ("split.folds=5", "not `holdout`"),
        ("split={method: column, column: c}", "split.test: The method `column` needs"),
        ("split={method: time, folds: 3, test_size: 0.2}", "Keep one"),
        ("split.test_size=30", "below 1"),
        ("models={}", "at least one"),
        ("models.m.predictions=q", "exactly one"),
        ("models.m.params={C: 1}", "goes with `estimator`"),
        ("models.previous={scores: p}", "another name"),
        ("resampling=[smote, smote]", "listed twice"),
        ("thresholds.a={top: 0.1}", "share such as 1%"),
        ("thresholds.a={top: 5, per: day}", "needs `dataset.time`"),
        ("thresholds.a={maximize: auc}", "No cutoff changes roc_auc"),
        ("thresholds.a={maximize: fpr}", "worst cutoff"),
        ("thresholds.a={maximize: net_benefit}", "Use `costs`"),
        ("thresholds.a={per_model: {mm: 1}}", "Did you mean 'm'"),
        ("thresholds.a=.nan", "Expected a"),
        ("thresholds=[{maximize: f1}]", "Name a rule"),
        ("metrics.tpr=tp", "already means the built-in 'recall'"),
        ("metrics.volume=n", "already means the built-in 'volume'. Give yours another id"),
        ("metrics.top_2_accuracy=tp", "already means the built-in 'top_2_accuracy'"),
        ("metrics.own=open(tp)", "not arithmetic that a metric can use"),
        ("slices=[{column: a, bins: [2, 1]}]", "rising order"),
        ("gates=[{metric: f1}]", "Give `min`"),
        ("gates=[{metric: f1, min: 80}]", "80% as 0.8"),
        ("gates=[{metric: f1, min: 0.9, max: 0.1}]", "above `max`"),
        ("gates=[{metric: f1, versus: previous}]", "needs `margin`"),
        ("gates=[{metric: f1, versus: m, margin: 0}]", "with itself"),
        ("gates=[{metric: oe_ratio, versus: previous, margin: 0}]", "Neither more nor less"),
        ("gates=[{metric: f1, min: 0, slice: a}]", "under `slices`"),
        ("gates=[{metric: f1, min: 0, threshold: a}]", "no threshold 'a'"),
        ("gates=[{metric: f1, min: 0, resampling: smote}]", "no resampling 'smote'"),
    ],
)
def test_conflicts(load, override, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        load(BASE, override)


def test_with_several_models_a_gate_names_one(load):
    with pytest.raises(InputError, match="`m`, `n` or `each`"):
        load(BASE + "gates: [{metric: f1, min: 0}]", "models.n.scores=q")


def paths(value, at=()):
    items = value.items() if isinstance(value, dict) else enumerate(value)
    for key, item in items:
        yield (*at, key)
        if isinstance(item, dict | list):
            yield from paths(item, (*at, key))


ODD = [None, True, -1, 0.5, "", "x", "${UNSET_NAME}", [], [[]], [None], [{}], {}, {"x": {}}, {1: 2}]


@settings(max_examples=400)
@given(
    st.lists(
        st.tuples(st.sampled_from(list(paths(yaml.safe_load(SHORTHANDS)))), st.sampled_from(ODD)),
        min_size=1,
        max_size=3,
    )
)
def test_any_value_anywhere_loads_or_gets_a_message(edits):
    mapping = yaml.safe_load(SHORTHANDS)
    for (*above, last), value in sorted(edits, key=lambda edit: -len(edit[0])):
        holder = mapping
        for step in above:
            holder = holder[step]
        holder[last] = value
    try:
        loaded = load_config(mapping)
    except InputError as error:
        assert error.problems
        assert "Input should" not in str(error)  # pydantic's wording, not ours
    else:
        assert load_config(loaded.stored).hash == loaded.hash


@pytest.mark.parametrize(
    ("text", "cure"),
    [
        ("thresholds: [10%]", r"Write 10% as 0.1. To flag .* `budget: \{top: 10%\}`"),
        ("gates: [{metric: recall, min: 82.5%}]", r"Write 82.5% as 0.825.$"),
    ],
)
def test_a_percentage_gets_its_cure(text, cure):
    with pytest.raises(InputError, match=cure):
        load_config(yaml.safe_load(BASE + text))


CLEAN = """
dataset:
  path: d.csv
  target: y
models: {m: {scores: p}, n: {scores: q}}
slices:
  - a
"""


@pytest.mark.parametrize("space", ["\u00a0", "\u202f", "\u2003", "\u3000"])
@pytest.mark.parametrize(
    ("old", "new"),
    [
        (": ", ":_"),
        (":", "_:"),
        ("  ", "__"),
        ("\n", "_\n"),
        (", ", ",_"),
        ("- ", "-_"),
        (" ", "_"),
    ],
)
def test_any_kind_of_space_separates(load, space, old, new):
    assert load(CLEAN.replace(old, new.replace("_", space))).stored == load(CLEAN).stored


@pytest.mark.parametrize("written", ["net\u00a0sales", "'net\u00a0sales'", '"net\u00a0sales"'])
def test_a_non_breaking_space_inside_a_value_is_kept(load, written):
    assert load(f"{BASE}slices: [{written}]").config.slices[0].name == "net\u00a0sales"


def test_an_invisible_character_in_a_key_is_shown(load):
    with pytest.raises(InputError, match=r"'seed\\u200b' holds an invisible character"):
        load(f"{BASE}seed\u200b: 1")


@pytest.mark.parametrize(
    ("costs", "message"),
    [
        ("{fp: 1}", "costs.fn: This key is required. The cost of a false negative."),
        ("{fp: 1, fnn: 8}", "costs.fnn: Unknown key. Did you mean 'fn'?"),
        ("{matrx: {a: {b: 2}}}", "costs.matrx: Unknown key. Did you mean 'matrix'?"),
    ],
)
def test_costs_that_lack_a_key_get_a_message(load, costs, message):
    with pytest.raises(InputError, match=re.escape(message)):
        load(f"{BASE}costs: {costs}\n")


def test_a_protected_group_that_lacks_its_column_gets_a_message(load):
    with pytest.raises(InputError, match=r"fairness\.0\.column: This key is required"):
        load(f"{BASE}fairness: [{{reference: a}}]\n")
