"""Levels and `where` mean what a reader of the file takes them to mean."""

import numpy as np
import pytest

from evalpipe.report.formats.html import render
from tests.data.reading import levels, load, refusal, write


def test_versions_that_are_one_number_stay_apart(tmp_path):
    path = write(tmp_path, "y,p,v\n1,0.9,1.1\n0,0.2,1.10\n1,0.6,1.2\n")
    assert levels(load(path, top={"slices": ["v"]})) == ["1.1", "1.10", "1.2"]


def test_levels_follow_the_order_given():
    source = {"y": [1, 0, 1], "p": [0.9, 0.2, 0.6], "size": ["large", "small", "medium"]}
    dataset = load(source, top={"slices": [{"column": "size", "order": ["small", "medium"]}]})
    assert dataset.slicings[0].levels == ["small", "medium", "large"]


def test_a_gate_on_ranges_says_so_and_a_level_for_each_value_finds_the_broken_one(assess):
    store, y = np.repeat(np.arange(1, 31), 100), np.tile([0, 1], 1500)
    columns = {"y": y, "s": np.where(store == 7, 1 - y, y) * 0.8 + 0.1, "store": store}
    gates = [{"metric": "accuracy", "slice": "store", "min": 0.8}]
    ranges = assess(columns, slices=["store"], gates=gates)
    assert ranges.verdict == "pass"
    assert all("bins: none" in gate.caveat for gate in ranges.gates)
    assert "bins: none" in render(ranges, None)
    each = assess(columns, slices=[{"column": "store", "bins": "none"}], gates=gates)
    assert [gate.level for gate in each.gates if gate.status == "fail"] == ["7"]


def test_a_control_character_in_a_level_reaches_the_page_as_text(assess, scored):
    document = assess(scored(100) | {"site": ["a\x1b[31m", "b"] * 50}, slices=["site"])
    assert "[31m" in render(document, None)


def test_too_many_levels_of_too_many_classes_are_refused_on_reading():
    rows = np.arange(1200)
    source = {"y": rows % 20, "p": [[0.05] * 20] * 1200, "site": [f"s{n % 600}" for n in rows]}
    models = {"m": {"scores": "p", "classes": list(range(20))}}
    assert "10,000" in refusal(source, models=models, top={"slices": ["site"]})


@pytest.mark.parametrize(
    ("where", "rows"),
    [
        ("flag <> 'True'", 2),
        ("flag = 'True'", 3),
        ("flag", 3),
        ("NOT flag", 2),
        ("CAST(zip AS TEXT) = '00501'", 2),
        ("zip = '00501'", 2),
        ("zip LIKE '0%'", 2),
        ("zip > 1000", 2),
    ],
)
def test_where_keeps_the_rows_that_a_reader_expects(tmp_path, where, rows):
    lines = "1,.9,True,00501\n0,.2,False,00501\n1,.6,False,10001\n0,.1,True,10001\n1,.7,True,501\n"
    assert load(write(tmp_path, "y,p,flag,zip\n" + lines), where=where).summary.rows == rows
