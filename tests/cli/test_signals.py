"""Ctrl-C and SIGTERM stop a run, whatever the library that is running makes of them."""

import gzip
import os
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest
from sklearn.neural_network import MLPClassifier

import evalpipe
from evalpipe import pipeline
from evalpipe.errors import InputError
from tests.cli.test_nothing_lost import MAIN

CODES = {signal.SIGINT: 130, signal.SIGTERM: 143}
NETWORK = """\
dataset: {path: scores.csv, target: y, positive: yes, features: [p]}
models: {m: {estimator: sklearn.neural_network.MLPClassifier}}
"""


@pytest.fixture(autouse=True)
def in_the_foreground(write_scores, no_page):
    """Tests that were started in the background inherit an ignored SIGINT."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def let_through(number):
    signal.raise_signal(number)


def swallowed(number):
    with suppress(BaseException):
        signal.raise_signal(number)


def turned_into_a_fault(number):
    swallowed(number)
    raise TypeError("not a Polars data type")


def turned_into_bad_input(number):
    swallowed(number)
    raise InputError("The query failed.")


def wrapped_by_an_import(number):
    class Field:
        def __set_name__(self, *_):
            signal.raise_signal(number)

    type("Model", (), {"field": Field()})


@pytest.mark.parametrize("number", CODES)
@pytest.mark.parametrize(
    "fate",
    [let_through, swallowed, turned_into_a_fault, turned_into_bad_input, wrapped_by_an_import],
)
def test_a_signal_stops_the_batch_and_no_result_is_written(cli, monkeypatch, fate, number):
    run, started = pipeline.run, []

    def disturbed(loaded, options):
        started.append(loaded.name)
        fate(number)
        return run(loaded, options)

    monkeypatch.setattr(pipeline, "run", disturbed)
    Path("next.yaml").write_text(Path("job.yaml").read_text())
    result = cli("run", "job.yaml", "next.yaml")
    assert (result.code, started) == (CODES[number], ["job"])
    assert "error:" not in result.err
    assert not list(Path().rglob("*.json"))


def interrupt_the_network(monkeypatch, number):
    """This estimator catches KeyboardInterrupt, and returns as if it were trained."""
    monkeypatch.setattr(
        MLPClassifier, "_update_no_improvement_count", lambda *_: let_through(number)
    )
    Path("job.yaml").write_text(NETWORK)


@pytest.mark.parametrize("number", CODES)
def test_a_half_trained_model_is_neither_reported_nor_cached(cli, monkeypatch, number):
    interrupt_the_network(monkeypatch, number)
    result = cli("run", "job.yaml", "--jobs=1")
    assert (result.code, "error:" in result.err) == (CODES[number], False)
    assert not [file for file in Path("reports/.cache").rglob("*") if file.is_file()]


def test_a_half_trained_model_is_not_reported_in_python(monkeypatch):
    interrupt_the_network(monkeypatch, signal.SIGINT)
    with pytest.raises(KeyboardInterrupt):
        evalpipe.run("job.yaml", jobs=1)


def test_an_ignored_signal_stays_ignored(cli, monkeypatch):
    run = pipeline.run
    monkeypatch.setattr(pipeline, "run", lambda *given: let_through(signal.SIGINT) or run(*given))
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    assert cli("run", "job.yaml").code == 0


STOP_WHILE_READING = """
import os, signal, polars
def scan_csv(*_, **__):
    print(*os.listdir("scratch"), flush=True)
    signal.raise_signal(signal.SIGTERM)
polars.scan_csv = scan_csv
"""


def test_sigterm_leaves_no_unpacked_copy(tmp_path):
    Path("scores.csv.gz").write_bytes(gzip.compress(Path("scores.csv").read_bytes()))
    Path("scratch").mkdir()
    arguments = ["run", "job.yaml", "--set=dataset.path=scores.csv.gz", "--streaming", "--quiet"]
    job = subprocess.run(
        [*MAIN[:2], STOP_WHILE_READING + MAIN[2], *arguments],
        env=os.environ | {"TMPDIR": str(tmp_path / "scratch")},
        capture_output=True,
        text=True,
    )
    assert (job.returncode, job.stdout.startswith("evalpipe")) == (143, True)
    assert not list(Path("scratch").iterdir())
