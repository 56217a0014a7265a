import subprocess
import sys
from pathlib import Path

import polars as pl
import psutil
import pytest

WAIT_THEN_CALL = """
import os
from evalpipe.helper import Helper

helper = Helper()
helper.start(int)
print(helper.call(os.getpid), flush=True)
input()
print(helper.call(os.getpid))
"""


@pytest.fixture
def job():
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", WAIT_THEN_CALL], text=True, **pipes) as process:
        yield process
        process.kill()


def test_the_work_of_a_helper_that_died_is_done_by_the_caller(job):
    helper = int(job.stdout.readline())
    assert helper != job.pid
    psutil.Process(helper).kill()
    assert job.communicate("\n", timeout=60) == (f"{job.pid}\n", "")


def test_the_helper_ends_with_a_killed_run(job):
    assert int(job.stdout.readline()) != job.pid
    job.kill()
    job.communicate(timeout=30)  # returns once no process holds the pipes open


def test_the_pages_that_the_helper_writes_for_a_batch_are_sealed(write_scores, cli):
    write_scores(rows=400).with_columns(market=pl.col("id") % 2).write_csv("scores.csv")
    Path("job.yaml").write_text(Path("job.yaml").read_text() + "for_each: market\n")
    # The helper is forked before this, so only a page written by the command itself would fail.
    code = (
        "from evalpipe.metrics.scikit_learn import start_helper; start_helper();"
        "import evalpipe.publish; evalpipe.publish.render = None;"
        "import evalpipe.metrics.scikit_learn as own; own.start_helper = lambda: None;"
        "from evalpipe.cli import main; main()"
    )
    subprocess.run([sys.executable, "-c", code, "run", "job.yaml", "-q"], check=True)
    for level in "01":
        assert "is their page, unchanged" in cli("verify", f"reports/job-{level}.json").out
