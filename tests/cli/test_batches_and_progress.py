import re
import time
from pathlib import Path

import polars as pl
import pytest

from evalpipe import pipeline
from evalpipe.errors import InputError


@pytest.fixture
def markets(write_scores, no_page):
    rows = write_scores(rows=600).with_columns(market=pl.format("m{}", pl.col("id") % 3))
    rows.write_csv("scores.csv")
    Path("job.yaml").write_text(Path("job.yaml").read_text() + "for_each: market\n")


def written():
    return sorted(path.stem for path in Path("reports").glob("*.json"))


def before_each_run(monkeypatch, act):
    run = pipeline.run

    def acting_first(loaded, options):
        act(options.only.name)
        return run(loaded, options)

    monkeypatch.setattr(pipeline, "run", acting_first)


def test_a_batch_computes_one_report_ahead_and_tells_of_them_in_order(markets, cli, monkeypatch):
    seen = {}

    def act(level):
        seen[level] = len(written())
        if level == "m1":
            raise InputError.shareable("This one is faulty.")

    monkeypatch.setattr("evalpipe.cli.run_command._QUICK_SECONDS", 3600)
    before_each_run(monkeypatch, act)
    result = cli("run", "job.yaml", "--junit", "gates.xml")
    assert (result.code, seen, len(written())) == (2, {"m0": 0, "m1": 0, "m2": 1}, 2)
    suites = re.findall(r'<testsuite name="[^"]*(m\d)"', Path("gates.xml").read_text())
    assert suites == ["m0", "m1", "m2"]
    assert re.findall(r"\((\d) of 3\): Check", result.err) == ["1", "3"]


def test_a_slow_report_is_written_before_the_next_is_begun(markets, cli, monkeypatch):
    seen = []
    monkeypatch.setattr("evalpipe.cli.run_command._QUICK_SECONDS", 0)
    before_each_run(monkeypatch, lambda _: seen.append(len(written())))
    assert (cli("run", "job.yaml").code, seen) == (0, [0, 1, 2])


def test_an_interrupted_batch_still_writes_the_report_that_it_computed(markets, cli, monkeypatch):
    def act(level):
        if level == "m1":
            raise KeyboardInterrupt

    before_each_run(monkeypatch, act)
    assert cli("run", "job.yaml").code == 130
    assert [name[-2:] for name in written()] == ["m0"]
    pages = sorted(Path("reports").glob("job*.html"))
    assert ["It was stopped" in page.read_text() for page in pages] == [False, True, True]


@pytest.mark.parametrize(
    ("command", "slow", "told"),
    [
        ("run job.yaml", "stages.load_labelled", "job: Check the config and load the data"),
        ("validate job.yaml", "stages.load_labelled", "job: Check the config and the data"),
        ("verify reports/job.json job.yaml", "stages.load_labelled", "job: Check the config"),
        ("render reports/job.json", "cli.results_commands.render", "job: Write the report"),
        ("render reports/job.json", "cli.results_commands.why_broken", "job: Read the results"),
        ("verify reports/job.json", "cli.verify_seal.why_broken", "job: Check the seal"),
        (
            "compare reports/job.json reports/job.json",
            "cli.results_commands.compare_runs",
            "compare: Read",
        ),
        ("export reports all.csv", "cli.results_commands.export_history", "reports: Export"),
        ("size job.yaml", "cli.size_command.size_gates", "job: Size the gates"),
        ("init scores.csv --out new.yaml", "data.inspection.survey.survey", "init: Read the files"),
    ],
)
def test_a_log_hears_of_one_long_step(
    write_scores, no_page, cli, monkeypatch, capsys, command, slow, told
):
    def until_it_is_told(*_, **__):
        log, deadline = "", time.monotonic() + 20
        while not re.search(rf"{told}.* \(\d+ s\)\n", log) and time.monotonic() < deadline:
            time.sleep(0.01)
            log += capsys.readouterr().err
        raise InputError("Told." if time.monotonic() < deadline else "Silent.")

    if "reports" in command:
        assert cli("run", "job.yaml").code == 0
    monkeypatch.setattr("evalpipe.cli.terminal._FIRST_PAUSE", 0.02)
    monkeypatch.setattr(f"evalpipe.{slow}", until_it_is_told)
    assert "Told." in cli(*command.split()).err
