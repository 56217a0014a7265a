"""Input that could be read in a second, wrong way."""

import json

import pandas as pd
import pyreadstat
import pytest

from tests.data.reading import SCORE, load, pairs, refusal, table, write

CODED = pd.DataFrame({"y": [1, 0, 1, 0], "p": [0.1, 0.2, 0.3, 0.4], "g": [1, 1, 2, 9]})
WORDS = {"g": {1: "north", 2: "south", 9: "refused"}}


def scores(dataset):
    return table(dataset)[SCORE].to_list()


@pytest.fixture
def sav(tmp_path):
    pyreadstat.write_sav(CODED, tmp_path / "a.sav", variable_value_labels=WORDS)
    return tmp_path / "a.sav"


@pytest.mark.parametrize("where", ["g <> 1", "g > 1", "g <> 'north'", "g IN (2, 9)"])
def test_where_takes_a_code_or_its_label(sav, where):
    assert scores(load(sav, where=where)) == [0.3, 0.4]


@pytest.mark.parametrize("missing", ["9", "refused"])
def test_null_values_take_a_code_or_its_label(sav, missing):
    dataset = load(sav, read={"null_values": [missing]}, top={"slices": ["g"]})
    assert set(dataset.slicings[0].levels) == {"north", "south", "(missing)"}


def test_a_join_matches_codes(sav, tmp_path):
    second = write(tmp_path, "g,q\n1,0.5\n2,0.6\n9,0.7\n")
    dataset = load(sav, join={"path": str(second), "key": "g"}, models={"m": {"scores": "q"}})
    assert scores(dataset) == [0.5, 0.5, 0.6, 0.7]


def test_files_that_are_labelled_differently_are_refused(sav, tmp_path):
    pyreadstat.write_sav(CODED, tmp_path / "b.sav")
    assert "Label them alike" in refusal(tmp_path / "*.sav", top={"slices": ["g"]})


def test_a_cutoff_is_for_the_class_own_column_of_two_that_do_not_sum_to_one():
    columns, models = (
        {"y": [1, 0], "a": [0.75, 0.5], "b": [1.0, 0.25]},
        {"m": {"scores": {0: "a", 1: "b"}}},
    )
    assert scores(load(columns, models=models)) == [0.25, -0.25]
    assert scores(load(columns, models=models, top={"thresholds": [0.5]})) == [1.0, 0.25]


def test_one_short_row_does_not_make_a_stray_label_the_remainder():
    columns = {"y": [0, 1] * 5 + [-1], "a": [0.5] * 10 + [0.4], "b": [0.5] * 11}
    assert "no column for '-1'" in refusal(columns, models={"m": {"scores": {0: "a", 1: "b"}}})


def test_predictions_are_recoded_whole_or_the_coding_is_asked_for():
    keys = {"recode": {1: 0, 2: 1}, "models": {"m": {"predictions": "p"}}}
    assert scores(load({"y": [0, 1, 2], "p": [0, 1, 2]}, **keys)) == [0, 0, 1]
    assert "Say which is meant" in refusal({"y": [0, 1, 2], "p": [0, 0, 1]}, **keys)
    keys["models"]["m"]["classes"] = {1: 1}
    assert scores(load({"y": [0, 1, 2], "p": [0, 0, 1]}, **keys)) == [0, 0, 1]


def test_ditto_marks_swallow_no_rows(tmp_path):
    path = write(tmp_path, 'y,p,note\n1,0.1,x\n0,0.2,"\n1,0.3,z\n0,0.4,"\n')
    assert all(part in refusal(path) for part in ("line 3", "read.quote"))
    assert scores(load(path, read={"quote": "none"})) == [0.1, 0.2, 0.3, 0.4]
    assert scores(load(path, read={"quote": '"'})) == [0.1, 0.2]


def test_a_space_may_follow_a_quoted_field_of_several_lines(tmp_path):
    assert scores(load(write(tmp_path, 'y,note,p\n1,"a\nb" ,0.1\n0,c,0.2\n'))) == [0.1, 0.2]


def test_a_null_from_mysql_survives_its_escape(tmp_path):
    path = write(tmp_path, "y,p\n1,0.1\n\\N,0.2\n0,0.3\n")
    assert pairs(load(path, read={"escape": "\\"})) == [("1", 0.1), ("0", 0.3)]


def test_a_join_by_position_refuses_rows_that_are_out_of_step(tmp_path):
    join = {"path": str(write(tmp_path, "id,y\n2,1\n1,0\n", "y.txt")), "by_position": True}
    assert "key: id" in refusal(write(tmp_path, "id,p\n1,0.1\n2,0.2\n"), join=join)
    for part in (2, 10):
        write(tmp_path, "p\n0.5\n", f"part-{part}.csv")
    assert "part-10.csv before part-2.csv" in refusal(tmp_path / "part-*.csv", join=join)


@pytest.mark.parametrize("others", [["a\\b", "c\td\n"], [1, {"a": 2}], [float("nan"), "\ud800"]])
def test_a_path_is_read_whatever_the_other_fields_hold(tmp_path, others):
    records = [
        {"y": k, "out": {"p": k / 2, "other": x, f"token {k}": 1}} for k, x in enumerate(others)
    ]
    path = write(tmp_path, "\n".join(map(json.dumps, records)), "t.jsonl")
    assert scores(load(path, models={"m": {"scores": "out.p"}})) == [0, 0.5]


def test_a_list_with_decimal_commas_is_refused(tmp_path):
    path = write(tmp_path, "y;p\n1;[0,1 0,9]\n0;[0,8 0,2]\n")
    assert "decimal commas" in refusal(path, models={"m": {"scores": "p[1]"}})
