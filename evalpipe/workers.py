"""Where work runs: here or on a cluster, behind one ordered `map`."""

import logging
import signal
import threading
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import partial
from typing import Any, Protocol, TypeVar

from evalpipe.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")
Handle = TypeVar("Handle")
OnProgress = Callable[[str, int, int], None]

# Each thread holds a partition in memory, and polars has threads of its own.
DEFAULT_THREADS = 4
# What a pool must save: a little more than a new process takes to import scikit-learn.
WORTH_PROCESSES_SECONDS = 4.0
CONNECT_SECONDS = 5.0
NO_WORKER_SECONDS = 30.0


class Workers(Protocol):
    def map(
        self,
        function: Callable[[Item], Result],
        items: Sequence[Item],
        label: str,
        *,
        processes: bool = False,
    ) -> Iterator[Result]:
        """Results in the order of `items`, a few at a time. `label` names the work in progress.

        The function and the items must pickle: they may run on another machine. `processes` marks
        work that threads would not speed up.
        """
        ...


class Serial:
    """Runs everything in the calling thread."""

    def map(
        self,
        function: Callable[[Item], Result],
        items: Sequence[Item],
        label: str,
        *,
        processes: bool = False,
    ) -> Iterator[Result]:
        return map(function, items)


@contextmanager
def open_workers(
    jobs: int | None = None, scheduler: str | None = None, on_progress: OnProgress | None = None
) -> Iterator[Workers]:
    """This machine's cores (`jobs` of them; None for all), or the Dask cluster at `scheduler`."""
    place = _Cluster(scheduler) if scheduler else _Local(jobs)
    try:
        yield _Reporting(place, on_progress or (lambda label, done, total: None))
    finally:
        place.close()


class _Reporting:
    def __init__(self, place: "_Local | _Cluster", on_progress: OnProgress) -> None:
        self._place = place
        self._on_progress = on_progress

    def map(
        self,
        function: Callable[[Item], Result],
        items: Sequence[Item],
        label: str,
        *,
        processes: bool = False,
    ) -> Iterator[Result]:
        if not items:
            return
        self._on_progress(label, 0, len(items))
        calls = [partial(function, item) for item in items]
        for done, output in enumerate(self._place.run(calls, processes), start=1):
            self._on_progress(label, done, len(items))
            yield output


def _in_order(
    calls: Sequence[Callable[[], Result]],
    submit: Callable[[Callable[[], Result]], Handle],
    collect: Callable[[Handle], Result],
    ahead: int,
) -> Iterator[Result]:
    """At most `ahead` calls are running or waiting to be read, which bounds the memory."""
    running: deque[Handle] = deque()
    for call in calls:
        if len(running) == ahead:
            yield collect(running.popleft())
        running.append(submit(call))
    while running:
        yield collect(running.popleft())


def _result(future: Future[Result]) -> Result:
    """Waits in short spells: with polars' signal handler, Ctrl-C does not end an endless wait."""
    while not future.done():
        wait([future], timeout=0.1)
    return future.result()


class _Local:
    def __init__(self, jobs: int | None) -> None:
        import polars as pl

        # polars counts the cores that a container may really use.
        self._jobs = jobs or pl.thread_pool_size()
        self._thread_count = jobs or min(self._jobs, DEFAULT_THREADS)
        self._threads = ThreadPoolExecutor(self._thread_count)
        self._processes: Any = None

    def run(self, calls: Sequence[Callable[[], Result]], processes: bool) -> Iterator[Result]:
        if self._jobs == 1 or len(calls) == 1:
            return (call() for call in calls)
        if processes:
            return self._here_then_in_processes(calls)
        return _in_order(calls, self._threads.submit, _result, self._thread_count)

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        if self._processes is not None:
            self._processes.shutdown(kill_workers=True)

    def _here_then_in_processes(self, calls: Sequence[Callable[[], Result]]) -> Iterator[Result]:
        """Start in this thread; hand over the rest once it looks long enough to repay a pool."""
        waiting = deque(calls)
        handed_over: list[Future[Result]] = []
        lock, finished = threading.Lock(), threading.Event()
        started = time.monotonic()

        def watch() -> None:
            while not finished.wait(WORTH_PROCESSES_SECONDS / 8):
                with lock:
                    each = (time.monotonic() - started) / max(len(calls) - len(waiting), 1)
                    saving = each * len(waiting) * (1 - 1 / self._jobs)
                    if self._processes or saving > WORTH_PROCESSES_SECONDS:
                        handed_over.extend(map(self._submit, waiting))
                        waiting.clear()
                        return

        def take() -> Callable[[], Result] | None:
            with lock:
                return waiting.popleft() if waiting else None

        watcher = threading.Thread(target=watch, daemon=True)
        watcher.start()
        try:
            while call := take():
                yield call()
            for future in handed_over:
                yield _result(future)
        except BrokenExecutor:
            raise InputError(
                "A worker process died, most often for lack of memory. Run again with --jobs 1."
            ) from None
        finally:
            finished.set()
            watcher.join()

    def _submit(self, call: Callable[[], Result]) -> Future[Result]:
        """A pool that refuses the call fails its future, so the error surfaces in its turn."""
        future: Future[Result] = Future()
        try:
            future = self._pool().submit(call)
        except Exception as error:
            future.set_exception(error)
        return future

    def _pool(self) -> Any:
        if self._processes is None:
            from joblib.externals.loky import ProcessPoolExecutor

            # Ctrl-C is for this process to handle. The timeout ends workers that outlive it.
            self._processes = ProcessPoolExecutor(
                self._jobs,
                timeout=20,
                initializer=signal.signal,
                initargs=(signal.SIGINT, signal.SIG_IGN),
            )
        return self._processes


class _Cluster:
    """Calls carry their own inputs, so the scheduler can give a dead worker's calls to another."""

    def __init__(self, address: str) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise InputError(
                "--scheduler needs Dask. Install it with: pip install 'evalpipe[dask]'"
            ) from None
        self._address = address
        try:
            self._client: Any = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
        except (OSError, ValueError) as error:
            raise InputError(
                f"No Dask scheduler answers at {address} ({error}). Give the address that "
                "`dask scheduler` prints, such as tcp://HOST:8786, or leave out --scheduler."
            ) from None

    def run(self, calls: Sequence[Callable[[], Result]], processes: bool) -> Iterator[Result]:
        from distributed import KilledWorker
        from distributed.client import FutureCancelledError
        from distributed.comm.core import CommClosedError

        try:
            ahead = 2 * max(self._threads(), 1)
            yield from _in_order(calls, self._submit, self._wait, ahead)
        except KilledWorker:
            raise InputError(
                f"One task ended several workers of {self._address}, most often for lack of "
                "memory. Give the workers more, or fewer threads each."
            ) from None
        except (FutureCancelledError, ConnectionError, CommClosedError):
            raise InputError(
                f"The Dask scheduler at {self._address} went away or dropped the work. "
                "Check its log, and run again."
            ) from None
        except ModuleNotFoundError as error:
            raise InputError(
                f"The cluster at {self._address} cannot import {error.name!r}. Install the same "
                "packages on its scheduler and workers as here."
            ) from None

    def close(self) -> None:
        # A client that has lost its scheduler logs a traceback as it closes.
        log = logging.getLogger("distributed.client")
        was_disabled, log.disabled = log.disabled, True
        try:
            self._client.close()
        finally:
            log.disabled = was_disabled

    def _threads(self) -> int:
        try:
            return sum(self._client.nthreads().values())
        except OSError as error:  # told apart from an OSError that a task raised
            raise ConnectionError from error

    def _submit(self, call: Callable[[], Any]) -> Any:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._client.submit(call, pure=False)

    def _wait(self, future: Any) -> Any:
        last_seen = time.monotonic()
        while not future.done():
            try:
                future.exception(timeout=1)  # waits without fetching the result
            except TimeoutError:
                if self._threads():
                    last_seen = time.monotonic()
                elif time.monotonic() - last_seen > NO_WORKER_SECONDS:
                    raise InputError(
                        f"The Dask scheduler at {self._address} has had no worker for "
                        f"{NO_WORKER_SECONDS:g} s. Start one with: dask worker {self._address}"
                    ) from None
        return future.result()
