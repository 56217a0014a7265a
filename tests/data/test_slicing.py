from datetime import date, timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalpipe.data.parsing.bins import quantile_edges
from tests.data.reading import levels, load, refusal, write


def columns(**named):
    rows = len(next(iter(named.values())))
    return {"y": np.arange(rows) % 2, "p": np.full(rows, 0.5), **named}


def sliced(values, **spec):
    return load(columns(x=values), top={"slices": [{"column": "x", **spec}]})


@pytest.mark.parametrize(
    ("values", "names", "rows"),
    [
        (["b", None, " B", "a", "b", ""], ["a", "b", "(missing)"], [1, 2, 1, 0, 1, 2]),
        ([10, 2, -3], ["-3", "2", "10"], [2, 1, 0]),
        ([1.0, float("nan"), 0.5], ["0.5", "1", "(missing)"], [1, 2, 0]),
        (["10", "9", "None"], ["9", "10", "(missing)"], [1, 0, 2]),
        ([True, False], ["false", "true"], [1, 0]),
        (["NA", "EU"], ["EU", "NA"], [1, 0]),
        (["02139", "10001"], ["02139", "10001"], [0, 1]),
        (["1 Feb 2024", "9 Jan 2024"], ["2024-01-09", "2024-02-01"], [1, 0]),
        ([None, None], ["(missing)"], [0, 0]),
    ],
)
def test_levels_are_ordered_with_missing_last(values, names, rows):
    dataset = sliced(values)
    assert dataset.slicings[0].levels == names
    assert levels(dataset) == [names[row] for row in rows]


def test_na_in_a_text_file_is_missing_unless_told_otherwise(tmp_path):
    path, top = write(tmp_path, "y,p,x\n0,0.1,NA\n1,0.9,EU\n"), {"slices": ["x"]}
    dataset = load(path, top=top)
    assert levels(dataset) == ["(missing)", "EU"]
    assert "In 'x', 'NA' was read as missing: if it is a level" in dataset.summary.notes[0]
    assert levels(load(path, top=top, read={"null_values": []})) == ["NA", "EU"]


def test_edges_are_left_closed_and_empty_bins_are_left_out():
    dataset = sliced([17.9, 18, 99, None, 65], bins=[18, 40, 65])
    assert dataset.slicings[0].levels == ["< 18", "18 to < 40", "≥ 65", "(missing)"]
    assert levels(dataset) == ["< 18", "18 to < 40", "≥ 65", "(missing)", "≥ 65"]


def test_many_numbers_are_cut_into_quartiles():
    names = ["< 25", "25 to < 50", "50 to < 75", "≥ 75"]
    assert levels(sliced(list(range(100)))) == np.repeat(names, 25).tolist()
    assert len(sliced(list(range(100)), bins=100).slicings[0].levels) == 100


def test_a_column_that_is_mostly_zero_still_divides():
    assert sliced([0] * 170 + list(range(1, 31))).slicings[0].levels == ["< 0.5", "≥ 0.5"]


@given(st.lists(st.floats(-1e9, 1e9), min_size=2, max_size=60, unique=True), st.integers(2, 8))
def test_short_edges_divide_as_the_quantiles_do(values, bins):
    values = np.array(values)
    exact = np.quantile(values, np.arange(1, bins) / bins)
    ours = quantile_edges(values, bins)
    below = {max(1, int((values < edge).sum())) for edge in exact}
    assert {int((values < edge).sum()) for edge in ours} == below


def test_crossed_slices_hold_the_combinations_that_occur():
    dataset = load(columns(a=["x", "y", "x"], b=[2, None, 1]), top={"slices": [["a", "b"]]})
    assert dataset.slicings[0].name == "a × b"
    assert dataset.slicings[0].levels == ["x × 1", "x × 2", "y × (missing)"]
    assert levels(dataset) == ["x × 2", "y × (missing)", "x × 1"]


def test_the_limit_on_levels():
    names = [f"shop {n}" for n in range(6000)]
    assert len(sliced(names[:1000]).slicings[0].levels) == 1000
    for many in (names[:1001], names):
        assert "more than 1,000 levels" in refusal(columns(x=many), top={"slices": ["x"]})
    crossed = columns(a=names[:40] * 40, b=sorted(names[:40] * 40))
    assert "more than 1,000 levels" in refusal(crossed, top={"slices": [["a", "b"]]})


def test_text_cannot_be_binned():
    top = {"slices": [{"column": "x", "bins": 2}]}
    assert "Only numbers" in refusal(columns(x=["a", "b"]), top=top)


@pytest.mark.parametrize(
    ("later", "chosen", "name", "starts"),
    [
        (2, None, "day", ["2024-01-03", "2024-01-05"]),
        (40, None, "week", ["2024-01-01", "2024-02-12"]),
        (366, None, "month", ["2024-01-01", "2025-01-01"]),
        (40, "month", "month", ["2024-01-01", "2024-02-01"]),
    ],
)
def test_periods(later, chosen, name, starts):
    first = date(2024, 1, 3)
    dataset = load(columns(day=[first + timedelta(later), first]), time="day", period=chosen)
    assert (dataset.periods.name, dataset.periods.levels) == (name, starts)
    assert levels(dataset, dataset.periods) == starts[::-1]


def test_one_period_is_none():
    assert load(columns(day=["2024-01-03 09:00", "2024-01-03 17:00"]), time="day").periods is None
