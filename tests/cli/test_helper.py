import subprocess
import sys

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
