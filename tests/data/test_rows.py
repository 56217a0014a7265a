"""Which rows are evaluated: gaps, weights, where, window and join."""

import sqlite3
from contextlib import closing
from datetime import UTC, date, datetime, timedelta

import polars as pl
import pytest

from evalpipe.checks.rows import dropped
from evalpipe.config.schema import Config
from evalpipe.data.tables import GROUP, ROW, WEIGHT
from tests.data.reading import SCORED, TRAINED, load, pairs, refusal, table, write

GAPS = "y,p,q,w\n1,.9,.8,1\n,.7,.6,1\n0,,.5,1\n0,.4,NA,1\n1,.3,.2,\n1,.2,.2,0\n0,.1,.1,2\n,,,1\n"
BOTH = SCORED | {"other": {"scores": "q"}}


def test_rows_with_gaps_are_counted_by_cause(tmp_path):
    dataset = load(write(tmp_path, GAPS), models=BOTH, weight="w")
    config = Config.model_validate({"dataset": {"target": "y"}, "models": BOTH})
    summary, (finding,) = dataset.summary, dropped.CHECK((config, dataset)).findings
    assert pairs(dataset) == [("1", 0.9), ("0", 0.1)]
    assert table(dataset)[WEIGHT].to_list() == [1, 2]
    assert (summary.rows, summary.dropped, summary.excluded) == (2, 5, 1)
    assert finding.code == "rows-dropped"
    assert finding.message == (
        "5 of 7 rows (71.4%) could not be evaluated: 2 with no label in 'y', 1 with no score in "
        "'p', 1 with no score in 'q', 1 with no weight in 'w'."
    )
    assert any("1 row of weight 0" in note for note in summary.notes)


def test_complete_rows_raise_nothing_and_carry_no_row_number():
    dataset = load({"y": [0, 1], "p": [0.1, 0.9]})
    assert dropped.CHECK((None, dataset)).findings == []
    assert ROW not in table(dataset).columns


@pytest.mark.parametrize("rule", [{"top": 1}, {"per_model": {"m": 0.5, "other": {"top": "1%"}}}])
def test_a_top_rule_keeps_unlabelled_rows_with_scores(tmp_path, rule):
    top = {"thresholds": {"budget": rule}, "slices": ["q"]}
    dataset = load(write(tmp_path, GAPS), models=BOTH, weight="w", top=top)
    assert pairs(dataset) == [("1", 0.9), (None, 0.7), ("0", 0.1)]
    assert (dataset.summary.rows, dataset.summary.dropped) == (2, 5)
    assert dataset.slicings[0].levels == ["0.1", "0.8"]


@pytest.mark.parametrize(
    ("row", "said"),
    [("0,inf,1", "infinite"), ("0,0.5,-1", "negative"), ("0,0.5,-inf", "infinite")],
)
def test_impossible_values_name_their_line(tmp_path, row, said):
    path = write(tmp_path, f"y,p,w\n1,0.5,7\n1,0.5,1\n{row}\n0,0.5,1\n")
    message = refusal(path, weight="w", where="w <> 7")
    assert "line 4" in message
    assert said in message


def test_groups_are_dense_and_in_order():
    groups = ["10", "2.0", " 2", "9", None]
    dataset = load({"y": [0, 1, 0, 1, 0], "p": [0.5] * 5, "g": groups}, group="g")
    assert table(dataset)[GROUP].to_list() == [2, 0, 0, 1]
    assert (dataset.summary.groups, dataset.summary.dropped) == (3, 1)


PEOPLE = (
    "y,p,Age,zip,seen,kids\n0,.1,9,007,31/01/2024,1\n1,.2,10,123,01/02/2024,3+\n"
    "0,.3,NA,007,02/02/2024,10\n1,.4,70,450,03/02/2024,2\n"
)


@pytest.mark.parametrize(
    ("where", "kept"),
    [
        ("age >= 10", [0.2, 0.4]),
        ("age IS NULL OR p < 0.15", [0.1, 0.3]),
        ("zip = '007' AND age < 10", [0.1]),
        ("zip IN (123, 450)", [0.2, 0.4]),
        ("zip LIKE '4%'", [0.4]),
        ("seen BETWEEN '2024-02-01' AND '2024-02-02'", [0.2, 0.3]),
        ("kids = '3+'", [0.2]),
    ],
)
def test_where(tmp_path, where, kept):
    dataset = load(write(tmp_path, PEOPLE), where=where)
    assert [score for _, score in pairs(dataset)] == kept
    assert (dataset.summary.excluded, dataset.summary.dropped) == (4 - len(kept), 0)


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
@pytest.mark.parametrize(
    "where",
    [
        "p < 0.3",
        "p BETWEEN 0.2 AND 0.5 AND n <> 1",
        "p IN (0.1, 0.4) OR n IS NULL",
        "n NOT IN (1, 2)",
        "NOT n > 1.5",
        "n * p >= 0.55",
        "coalesce(n, 0) = 0",
        "site IN ('a', 'select') AND p > 0.1",
        "site LIKE 's%' OR n IN (1)",
        "upper(site) = 'A'",
        "day >= '2024-01-03' AND p <= 0.5",
        "day IN ('2024-01-01', '2024-01-06')",
        "CASE WHEN site = 'a' THEN p > 0.2 ELSE n = 2 END",
    ],
)
def test_where_agrees_with_sqlite_across_files(tmp_path, where, suffix):
    rows = pl.DataFrame(
        {
            "y": [0, 1] * 3,
            "p": [0.1, 0.2, 0.3, 0.4, 0.5, 0.6],
            "n": [1, 2, None, None, 3, 1],
            "site": ["a", "select", None, None, "a", "b"],
            "day": [date(2024, 1, day) for day in range(1, 7)],
        }
    )
    for number, part in enumerate(rows.iter_slices(2)):
        getattr(part, f"write_{suffix[1:]}")(tmp_path / f"{number}{suffix}")
    with closing(sqlite3.connect(":memory:")) as oracle:
        oracle.execute("CREATE TABLE t (y, p, n, site, day)")
        oracle.executemany("INSERT INTO t VALUES (?, ?, ?, ?, ?)", rows.cast({"day": str}).rows())
        kept = [p for (p,) in oracle.execute(f"SELECT p FROM t WHERE {where}")]
    assert [score for _, score in pairs(load(tmp_path / "*", where=where))] == kept


@pytest.mark.parametrize(
    ("where", "said"),
    [
        ("age >", "not a SQL condition"),
        ("agee > 1", "Did you mean 'Age'?"),
        ("age > '9'", "does not fit"),
        ("kids > 2", "'kids' is text, since '3+'"),
        ("seen > '01/02/2024'", "does not fit"),
        ("age > avg(age)", "no aggregate"),
        ("avg(age) > 1", "no aggregate"),
        ("zip LIKE '4%' AND p > avg(p) OVER ()", "no aggregate"),
        ("row_number() OVER (ORDER BY p) < 3", "no aggregate"),
        ("age IN (SELECT 1)", "subquery"),
        ("seen > 2024-02-01", "2024-02-01 is arithmetic"),
        ("seen > 1/2/2024", "1/2/2024 is arithmetic"),
        ("seen >= 20240201", "holds dates"),
        ("2024 < seen", "holds dates"),
        ("age", "true or false"),
        ("age > 100", "4 rows left out by the where condition"),
    ],
)
def test_a_bad_where(tmp_path, where, said):
    assert said in refusal(write(tmp_path, PEOPLE), where=where)


DAYS = {
    "y": [0, 1] * 5,
    "p": list(range(1, 11)),
    "day": [date(2024, 3, 1) + timedelta(days=n) for n in range(10)],
}


@pytest.mark.parametrize(
    ("window", "as_of", "kept"),
    [
        ({"last": "3d"}, None, [8, 9, 10]),
        ({"last": "3d", "lag": "2d"}, None, [6, 7, 8]),
        ({"lag": "1w"}, None, [1, 2, 3]),
        ({"last": "2d", "lag": "1mo"}, datetime(2024, 4, 5, tzinfo=UTC), [4, 5]),
    ],
)
def test_window(window, as_of, kept):
    dataset = load(DAYS, time="day", window=window, options={"as_of": as_of})
    assert [score for _, score in pairs(dataset)] == kept
    assert dataset.summary.excluded == 10 - len(kept)
    assert dataset.summary.last_time == f"2024-03-{kept[-1]:02}"


def test_another_file_settles_day_and_month_order(tmp_path):
    write(tmp_path, "y,p,day\n0,0.1,01/02/2024\n", "1.csv")
    assert "read.date_format" in refusal(tmp_path / "*.csv", time="day")
    write(tmp_path, "y,p,day\n1,0.9,13/02/2024\n", "2.csv")
    assert load(tmp_path / "*.csv", time="day").summary.first_time == "2024-02-01"
    write(tmp_path, "y,p,day\n1,0.9,02/14/2024\n", "3.csv")
    assert "1.csv, line 2" in refusal(tmp_path / "*.csv", time="day")


SCORES = {"id": [3, 7, 5, 7], "p": [0.3, 0.7, 0.5, 0.8]}


def joined(folder, labels, **keys):
    return {"path": str(write(folder, labels)), "key": "id", **keys}


def test_join_keeps_order_and_counts_the_unmatched(tmp_path):
    join = joined(tmp_path, "ID;y\n007;1\n3.0;0\n9;1\n;0\n;1\n")
    dataset = load(SCORES, join=join, options={"identify": True})
    assert pairs(dataset) == [("0", 0.3), ("1", 0.7), ("1", 0.8)]
    assert table(dataset).select(ROW, "__key id").rows() == [(0, 3), (1, 7), (3, 7)]
    assert "1 with no match in t.csv" in dataset.why_dropped


def test_unmatched_rows_take_the_given_label(tmp_path):
    join = joined(tmp_path, "id,y\n7,fraud\n5,\n", unmatched="fine")
    dataset = load(SCORES, join=join, positive="fraud")
    assert pairs(dataset) == [("fine", 0.3), ("fraud", 0.7), ("fraud", 0.8)]
    assert dataset.summary.dropped == 1


def test_a_key_of_text_and_dates(tmp_path):
    scores = {"id": ["a", "a"], "day": [datetime(2024, 1, 1), datetime(2024, 1, 2)], "x": [1, 2]}
    join = joined(tmp_path, "id,day,y,z\na ,2024-01-02,1,8\na,2024-01-01,0,9\n", key=["id", "day"])
    dataset = load(scores, join=join, models=TRAINED)
    assert table(dataset).select(dataset.summary.features).rows() == [(1, 9), (2, 8)]


@pytest.mark.parametrize(
    ("labels", "said"),
    [
        ("id,y\n3,0\n7,1\n7,0\n", "line 3: the key id 7 is repeated"),
        ("id,y\nc3,0\nc7,1\n", "No row's key is in t.csv"),
        ("key,y\n3,0\n", "t.csv has no column 'id'"),
        ("id,y\n", "No row's key is in t.csv"),
    ],
)
def test_a_bad_join(tmp_path, labels, said):
    assert said in refusal(SCORES, join=joined(tmp_path, labels))


def test_lists_cannot_be_scores():
    assert "lists" in refusal(pl.DataFrame({"y": [0, 1], "p": [[0.9, 0.1], [0.2, 0.8]]}))
