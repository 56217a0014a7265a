"""Input that reads two ways is refused with its cause, and an answer is never taken for a gap."""

import numpy as np
import polars as pl
import pytest

from evalpipe import pipeline
from evalpipe.config.loading import load_config
from evalpipe.errors import InputError


def run(folder, tables, dataset=None, **config):
    for name, columns in tables.items():
        pl.DataFrame(columns).write_csv(folder / f"{name}.csv")
    dataset = {"path": str(folder / "t.csv"), "target": "y", **(dataset or {})}
    config = {"dataset": dataset, "models": {"m": {"scores": "s"}}, **config}
    return pipeline.run(load_config(config), pipeline.Options(jobs=1)).document


@pytest.mark.parametrize(("value", "rows"), [(-1, 1), (73.2, 1), (-999, 300)])
def test_a_stray_among_probabilities_is_refused(tmp_path, scored, value, rows):
    columns = scored(2000)
    columns["s"][40 : 40 + rows] = value
    with pytest.raises(InputError, match=r"line 42.*other scores are probabilities"):
        run(tmp_path, {"t": columns})
    ranks = run(tmp_path, {"t": columns}, models={"m": {"scores": "s", "probability": False}})
    assert ranks.candidates[0].output == "score"


@pytest.mark.parametrize(
    "reliance", [{"fail_on": ["miscalibrated"]}, {"gates": [{"metric": "brier", "max": 0.2}]}]
)
def test_a_measurement_may_pass_one_unless_it_must_be_a_probability(tmp_path, scored, reliance):
    columns = scored(200)
    columns["s"][40] = 2.07
    assert run(tmp_path, {"t": columns}).candidates[0].output == "score"
    with pytest.raises(InputError, match="line 42"):
        run(tmp_path, {"t": columns}, **reliance)


def test_scores_on_another_scale_are_no_strays(tmp_path, scored):
    columns = scored(2000)
    document = run(tmp_path, {"t": columns | {"s": 1.3 * columns["s"]}})
    assert document.candidates[0].output == "score"


def test_one_row_that_does_not_sum_to_one_is_refused(tmp_path):
    shares = np.random.default_rng(0).dirichlet(np.ones(3), 300)
    shares[10] = 0
    columns = {"y": [*"abc"] * 100, **dict(zip("abc", shares.T, strict=True))}
    with pytest.raises(InputError, match=r"line 12.*do not sum to 1"):
        run(tmp_path, {"t": columns}, models={"m": {"scores": {name: name for name in "abc"}}})


@pytest.mark.parametrize("how", [{"key": "item"}, {"by_position": True}])
def test_one_name_in_two_joined_files_must_hold_one_thing(tmp_path, pick, how):
    first = {"item": range(4), "y": [*"abab"], "output": [*"abab"]}
    dataset = {"positive": "a", "join": {"path": str(tmp_path / "more.csv"), **how}}
    models = {name: {"predictions": "output"} for name in ("old", "new")}
    with pytest.raises(InputError, match=r"line 2.*'output'.*more.csv has a column of that name"):
        run(tmp_path, {"t": first, "more": first | {"output": [*"baba"]}}, dataset, models=models)
    document = run(tmp_path, {"t": first, "more": first}, dataset, models=models)
    assert pick(document.estimates, "accuracy", model="new").value == 1


def test_a_models_file_does_not_replace_the_labels(tmp_path):
    tables = {
        "t": {"item": range(4), "y": [0, 1, 0, 1]},
        "more": {"item": range(4), "y": [1, 0, 1, 0], "s": [0.9, 0.2, 0.8, 0.1]},
    }
    with pytest.raises(InputError, match=r"'y'.*has a column of that name"):
        run(tmp_path, tables, {"join": {"path": str(tmp_path / "more.csv"), "key": "item"}})


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("cell", r"was.csv, line 7.*'income'"), ("name", r"no column 'income' in .*was.csv")],
)
def test_a_listed_feature_of_the_reference_must_be_readable(tmp_path, scored, fault, cause):
    now = scored(300) | {"income": [str(each) for each in range(300)]}
    was = now | {"income": [*now["income"][:5], "EUR", *now["income"][6:]]}
    if fault == "name":
        was["income_eur"] = was.pop("income")
    samples = {"was": {"path": str(tmp_path / "was.csv")}}
    with pytest.raises(InputError, match=cause):
        run(tmp_path, {"t": now, "was": was}, {"features": ["income"]}, samples=samples)


@pytest.mark.parametrize(("read", "accuracy"), [({}, 4 / 8), ({"null_values": "N/A"}, 4 / 7)])
def test_only_a_blank_is_a_missing_answer(tmp_path, pick, read, accuracy):
    columns = {"y": [*"ababababa"], "said": [*"ababba", "N/A", "null", None]}
    document = run(
        tmp_path,
        {"t": columns},
        {"read": read, "positive": "a"},
        models={"m": {"predictions": "said"}},
    )
    assert pick(document.estimates, "accuracy").value == pytest.approx(accuracy)
