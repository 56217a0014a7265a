import os
import signal
import socket
import sys
import threading
import time

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from evalpipe import workers
from evalpipe.errors import InputError
from evalpipe.workers import open_workers


def slow_pid(seconds):
    time.sleep(seconds)
    return os.getpid()


def die_elsewhere(home):
    if os.getpid() != home:
        os._exit(1)
    time.sleep(0.1)


def test_threads_keep_the_order_and_report_progress():
    def echo(number):
        time.sleep(0.01 * (number % 2 == 0))
        return number

    progress = []
    with open_workers(3, None, lambda *step: progress.append(step)) as pool:
        assert list(pool.map(echo, range(6), "Echo")) == list(range(6))
    assert progress == [("Echo", done, 6) for done in range(7)]


@pytest.mark.parametrize("jobs", [1, 2])
def test_blas_has_one_thread_so_that_sums_round_alike_on_any_number_of_cores(jobs):
    def blas_threads(_):
        return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}

    with open_workers(jobs) as pool, threadpool_limits(2):
        assert list(pool.map(blas_threads, range(2), "")) == [{1}, {1}]
        assert blas_threads(None) == {2}


def test_threads_stay_only_a_little_ahead_and_stop_when_the_reader_does():
    started = []
    with pytest.raises(KeyboardInterrupt), open_workers(2) as pool:
        for number, _ in enumerate(pool.map(started.append, range(100), "")):
            if number == 4:
                time.sleep(0.05)
                raise KeyboardInterrupt
    assert len(started) <= 5 + 2


def test_small_jobs_start_no_process():
    with open_workers(2) as pool:
        threads = pool.map(lambda _: threading.current_thread(), range(4), "", processes=True)
        assert set(threads) == {threading.current_thread()}


def test_long_jobs_move_to_processes_whose_death_is_an_error(monkeypatch):
    monkeypatch.setattr(workers, "WORTH_PROCESSES_SECONDS", 0.01)
    with open_workers(2) as pool:
        first, *_, last = pool.map(slow_pid, [0.2] * 4, "", processes=True)
        assert first == os.getpid() != last
        with pytest.raises(InputError, match="--jobs 1"):
            list(pool.map(die_elsewhere, [os.getpid()] * 20, "", processes=True))
        # The broken pool now refuses calls; none may be skipped or given out of turn.
        with pytest.raises(InputError, match="--jobs 1"):
            list(pool.map(slow_pid, [0.2] * 4, "", processes=True))


def test_an_unreachable_scheduler_is_a_clear_error(monkeypatch):
    monkeypatch.setattr(workers, "CONNECT_SECONDS", 0.3)
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{held.getsockname()[1]}"
        with pytest.raises(InputError, match="No Dask scheduler"), open_workers(None, address):
            pass


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InputError, match=r"evalpipe\[dask\]"), open_workers(None, "unused"):
        pass


def test_ctrl_c_does_not_wait_for_running_work():
    release, finished = threading.Event(), []

    def work(interrupts):
        if interrupts:
            time.sleep(0.1)
            os.kill(os.getpid(), signal.SIGINT)
        finished.append(release.wait(10))

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.siginterrupt(signal.SIGINT, False)  # as polars leaves it
    try:
        with pytest.raises(KeyboardInterrupt), open_workers(2) as pool:
            list(pool.map(work, [True, False], ""))
        assert finished == []
    finally:
        release.set()
        signal.signal(signal.SIGINT, before)
