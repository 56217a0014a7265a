"""A slice that a condition makes: the way to see a segment with the same model on the same rows."""

import html
import re

import numpy as np
import polars as pl
import pytest
import yaml
from scipy.special import expit

from evalpipe.errors import InputError
from evalpipe.report.formats.html import render
from tests.report.cases import LOGISTIC, evaluated

SCORED = {"m": {"scores": "s"}}


@pytest.fixture(scope="module")
def rows():
    random = np.random.default_rng(5)
    a, b = random.normal(size=(2, 6000))
    shop = random.choice(["o'hare: 1", "north", None], 6000, p=[0.15, 0.75, 0.1])
    y = (random.random(6000) < expit(4 * a)) ^ (shop == "o'hare: 1")
    return pl.DataFrame({"a": a, "b": b, "the shop": shop.tolist(), "s": expit(4 * a), "y": y})


def accuracy(document, level=None):
    found = (x for x in document.estimates if x.metric == "accuracy" and x.class_ is None)
    return next(x for x in found if x.level == level)


def test_the_printed_yaml_shows_the_failure_of_the_same_trained_model(rows):
    config = {
        "dataset": {"features": ["a", "b", "the shop"], "where": "b > -1"},
        "models": {"m": LOGISTIC},
        "split": {"test_size": 0.5},
    }
    first = evaluated(rows, diagnose=["segments"], report={"sections": ["segments"]}, **config)
    printed = html.unescape(re.search(r"(?s)<pre>(.*?)</pre>", render(first))[1])
    again = evaluated(rows, **config, **yaml.safe_load(printed))
    assert accuracy(again).value == accuracy(first).value
    inside = next(x for x in again.estimates if x.slice == "segment 1" and x.level == "inside")
    assert (
        again.slices[0].rows[again.slices[0].levels.index(inside.level)] == first.segments[0].rows
    )
    assert accuracy(again, "inside").high < 0.5 < accuracy(again, "outside").low


def test_a_row_with_no_value_is_outside(rows):
    slices = [{"column": "part", "where": "\"the shop\" = 'north' AND b > 0"}]
    document = evaluated(rows, models=SCORED, slices=slices)
    is_inside = ((rows["the shop"] == "north") & (rows["b"] > 0)).fill_null(False)
    is_right = (rows["s"] >= 0.5) == rows["y"]
    for level, kept in (("inside", is_inside), ("outside", ~is_inside)):
        assert accuracy(document, level).value == pytest.approx(is_right.filter(kept).mean())


def test_the_condition_changes_no_feature(rows):
    rows, slices = rows.drop("s").head(500), [{"column": "part", "where": "a > 0"}]
    plain, sliced = (evaluated(rows, models={"m": LOGISTIC}, slices=x) for x in ([], slices))
    assert accuracy(sliced).value == accuracy(plain).value


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"column": "a", "where": "b > 0"}, "another name"),
        ({"column": "part", "where": "c > 0"}, "no column 'c'"),
        ({"column": "part", "where": "b >"}, "SQL"),
        ({"column": "part", "where": "b > 0", "bins": 3}, "no bins"),
    ],
)
def test_a_fault_is_placed_at_the_slice(rows, keys, said):
    with pytest.raises(InputError) as caught:
        evaluated(rows.head(200), models=SCORED, slices=[keys])
    (problem,) = caught.value.problems
    assert said in problem.message
    assert problem.at == ("slices", 0, "where")
