import subprocess
import sys

import psutil
import pytest

WAIT_THEN_DRAW = """
from evalpipe.cli import main, terminal
from evalpipe.report.charts import svg

terminal._FIRST_PAUSE = 3600
svg.start_helper()
svg.start_helper = lambda: None
svg._helper.call(int)  # returns once it has warmed up
print(flush=True)
input()
main(["render", "reports/job.json", "--out", "reports/again.html"])
"""


@pytest.fixture
def job():
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", WAIT_THEN_DRAW], text=True, **pipes) as process:
        process.stdout.readline()
        yield process
        process.kill()


def test_the_helper_draws_the_same_page_even_if_it_is_told_to_stop(
    write_scores, cli, job, tmp_path
):
    assert cli("run", "job.yaml").code == 0
    for child in psutil.Process(job.pid).children():
        child.terminate()  # as a scheduler does to all of a job's processes
    assert job.communicate("\n", timeout=60)[1] == ""
    assert (tmp_path / "reports/again.html").read_text() == (
        tmp_path / "reports/job.html"
    ).read_text()


def test_the_helpers_death_is_a_clear_error(write_scores, no_charts, cli, job):
    assert cli("run", "job.yaml").code == 0
    for child in psutil.Process(job.pid).children(recursive=True):
        child.kill()
    assert "draws the charts died" in job.communicate("\n", timeout=60)[1]
    assert job.returncode == 1


def test_the_helper_ends_with_a_killed_run(job):
    assert psutil.Process(job.pid).children()
    job.kill()
    job.communicate(timeout=30)  # returns once no process holds the pipes open
