import os
import sqlite3
from contextlib import closing
from urllib.parse import urlsplit

import pytest

from evalpipe.config.loading import load_config
from evalpipe.data.loading import load_dataset
from tests.data.reading import load, pairs, refusal, write

pytest.importorskip("connectorx", reason="the sql extra is not installed")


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
    dataset = load_dataset(load_config(config).config)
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


def test_postgresql(capfd):
    if not (uri := os.environ.get("EVALPIPE_TEST_POSTGRES")):
        pytest.skip("EVALPIPE_TEST_POSTGRES is not set; `.ci/postgres start` prints its value")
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
