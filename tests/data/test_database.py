import os
import sqlite3
from contextlib import closing
from urllib.parse import urlsplit

import pytest

import evalpipe
from evalpipe.config.loading import load_config
from evalpipe.data.loading import load_rows
from evalpipe.data.row_set import RowSet
from tests.data.reading import load, pairs, refusal, write


@pytest.fixture
def database(tmp_path):
    path = tmp_path / "my scores.db"
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("CREATE TABLE scored (y INTEGER, p REAL)")
        connection.executemany("INSERT INTO scored VALUES (?, ?)", [(None, 1), (1, 0.9), (0, 0.2)])
    return path


@pytest.mark.parametrize("uri", ["sqlite://my scores.db", "sqlite:///my scores.db", "sqlite://{}"])
def test_sqlite_is_found_from_the_config(database, tmp_path, uri):
    config = write(
        tmp_path,
        "dataset:\n  query: SELECT * FROM scored;\n  target: y\n"
        f"  connection: {uri.format(database)}\n"
        "models: {m: {scores: p}}\n",
        "job.yaml",
    )
    dataset = load_rows(RowSet.of_dataset(load_config(config).config))
    assert pairs(dataset) == [("1", 0.9), ("0", 0.2)]
    assert dataset.summary.dropped == 1


def test_sqlite_failures(database, tmp_path):
    query = "SELECT * FROM score"
    assert "no such table" in refusal(None, query=query, connection=f"sqlite://{database}")
    assert "does not exist" in refusal(None, query=query, connection=f"sqlite://{tmp_path}/no.db")
    assert not (tmp_path / "no.db").exists()


@pytest.mark.parametrize("uri", ["nosuch://me:hunter2@127.0.0.1/db", "me:hunter2@127.0.0.1"])
def test_a_bad_uri_keeps_its_password(uri, capfd):
    assert "hunter2" not in refusal(None, query="SELECT 1", connection=uri) + capfd.readouterr().err


def test_sqlite_columns_take_the_type_that_fits_every_value(tmp_path):
    with closing(sqlite3.connect(tmp_path / "t.db")) as connection, connection:
        connection.execute("CREATE TABLE t (y INTEGER, p NUMERIC, day DATETIME)")
        rows = [(1, 1, "2024-01-01"), (0, 0.25, "2024-01-02"), (1, 0.5, "2024-01-03")]
        connection.executemany("INSERT INTO t VALUES (?, ?, ?)", rows)
    keys = {"connection": f"sqlite://{tmp_path}/t.db", "time": "day"}
    assert pairs(load(None, query="SELECT * FROM t", **keys))[:2] == [("1", 1), ("0", 0.25)]
    query = "SELECT y, nullif(p, 1) AS p, day FROM t"
    assert pairs(load(None, query=query, **keys)) == [("0", 0.25), ("1", 0.5)]


@pytest.fixture
def uri():
    return os.environ.get("EVALPIPE_TEST_POSTGRES") or pytest.skip(
        "EVALPIPE_TEST_POSTGRES is not set; `.ci/postgres start` prints its value"
    )


def test_postgresql_keeps_every_decimal_and_minds_no_unused_column_or_comment(uri):
    query = """
        SELECT n % 2 AS y, n * 1e-13::numeric AS p, interval '1 day' AS wait
        FROM generate_series(1, 2) AS n;  -- two rows"""
    assert pairs(load(None, query=query, connection=uri)) == [("1", 1e-13), ("0", 2e-13)]


def test_postgresql_is_asked_for_the_tls_that_the_uri_names(uri):
    message = refusal(None, query="SELECT 1", connection=f"{uri}?sslmode=verify-full")
    assert "server does not support SSL" in message


def test_postgresql(uri, capfd):
    query = """
        SELECT n % 2 = 0 AS y, n / 4.0 AS p, timestamptz '2024-01-01 23:00-02' AS day
        FROM generate_series(1, 3) AS n
    """
    dataset = load(None, query=query, connection=uri, time="day")
    assert pairs(dataset) == [("false", 0.25), ("true", 0.5), ("false", 0.75)]
    assert dataset.summary.first_time == "2024-01-02T01:00:00"
    password = urlsplit(uri).password
    message = refusal(None, query=f'SELECT "{password}"', connection=uri)
    assert "does not exist" in message
    assert password not in message + repr(dataset.summary) + "".join(capfd.readouterr())


def test_under_for_each_a_sample_reads_its_own_database(tmp_path):
    for name, rows in (("now", 40), ("dev", 60)):
        with closing(sqlite3.connect(tmp_path / f"{name}.db")) as connection, connection:
            connection.execute("CREATE TABLE t (market TEXT, y INTEGER, p REAL)")
            values = [(row % 2, (row + 0.5) / rows) for row in range(rows)]
            connection.executemany("INSERT INTO t VALUES ('fr', ?, ?)", values)
    now, dev = (f"sqlite://{tmp_path / name}.db" for name in ("now", "dev"))
    config = {
        "dataset": {"query": "SELECT * FROM t", "connection": now, "target": "y"},
        "samples": {"dev": {"connection": dev}},
        "models": {"m": {"scores": "p"}},
        "for_each": "market",
    }
    assert evalpipe.run(config, jobs=1)["fr"].samples["rows"].to_list() == [60]
