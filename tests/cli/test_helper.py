import multiprocessing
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

# The caller is paused, so the helper fills the pipe and is killed with most of its result unsent.
DIE_WHILE_SENDING = """
import os, signal, threading
from evalpipe.helper import Helper

def page(caller):
    if os.getpid() != caller:
        os.kill(caller, signal.SIGSTOP)
        threading.Timer(0.3, lambda: (os.kill(caller, signal.SIGCONT), os._exit(9))).start()
    return "x" * 30_000_000

helper = Helper()
helper.start(int)
print(len(helper.call(page, os.getpid())), helper.call(os.getpid) == os.getpid())
"""

FAIL_THEN_CALL = """
import os
from evalpipe.helper import Helper

helper = Helper()
helper.start(int)
try:
    helper.call(int, "x")
except ValueError:
    print(helper.call(os.getpid) != os.getpid())
"""

DISMISS = """
import multiprocessing, os, time
from evalpipe.helper import Helper

helper = Helper()
helper.start(int)
asked = helper.submit(os.getpid)
helper.dismiss()
print(asked() != os.getpid(), helper.call(os.getpid) == os.getpid())
while multiprocessing.active_children():
    time.sleep(0.01)
print("PYTHONSAFEPATH" in os.environ)
"""

# The helper cannot answer until the caller has taken its step.
STEP_WHILE_WAITING = """
import os
from evalpipe.helper import Helper

ours, theirs = os.pipe()
helper = Helper()
helper.start(int)
helper.meanwhile = (os.write(theirs, each) for each in [b"step"])
print(helper.call(os.read, ours, 4))
"""


def output_of(code):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=60)
    return done.stdout + done.stderr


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


@pytest.mark.skipif(multiprocessing.get_start_method() != "fork", reason="`page` must be inherited")
def test_a_helper_that_dies_while_it_sends_a_result_does_not_hang_the_caller():
    assert output_of(DIE_WHILE_SENDING) == "30000000 True\n"


def test_an_error_reaches_the_caller_and_the_helper_goes_on():
    assert output_of(FAIL_THEN_CALL) == "True\n"


def test_a_dismissed_helper_answers_first_and_leaves_nothing_behind(monkeypatch):
    monkeypatch.delenv("PYTHONSAFEPATH", raising=False)
    assert output_of(DISMISS) == "True True\nFalse\n"


@pytest.mark.skipif(multiprocessing.get_start_method() != "fork", reason="the pipe is inherited")
def test_the_caller_takes_its_steps_while_it_waits():
    assert output_of(STEP_WHILE_WAITING) == "b'step'\n"


def test_a_page_is_written_from_the_templates_that_a_helper_compiled(write_scores):
    write_scores(rows=400)
    code = (
        "from evalpipe.report import templating; templating.compile_in_helper();"
        "templating._Sandbox.compile = None;"
        "from evalpipe.cli import main; main()"
    )
    subprocess.run([sys.executable, "-c", code, "run", "job.yaml", "-q"], check=True)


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


def test_results_that_the_helper_prepares_for_hashing_are_sealed(write_scores, cli):
    write_scores(rows=400)
    # The helper is forked before this, so the command itself could not prepare them.
    code = (
        "import evalpipe.store.seal as seal; import evalpipe.metrics.scikit_learn as own;"
        "own.start_helper(); own.start_helper = lambda: None;"
        "seal._WORTH_A_HELPER, seal._digested = 0, None;"
        "from evalpipe.cli import main; main()"
    )
    subprocess.run([sys.executable, "-c", code, "run", "job.yaml", "-q"], check=True)
    assert "is their page, unchanged" in cli("verify", "reports/job.json").out
