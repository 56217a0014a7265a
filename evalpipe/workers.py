"""Where work runs: here or on a cluster, behind one ordered `map`."""

import functools
import io
import logging
import math
import pickle
import signal
import sys
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future, ThreadPoolExecutor, wait
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, Generic, TypeVar

from evalpipe.errors import InputError, Problem

Item = TypeVar("Item")
Result = TypeVar("Result")
Handle = TypeVar("Handle")
Calls = Sequence[Callable[[], Result]]
OnProgress = Callable[[str, int, int], None]

# Each thread holds a partition in memory, and polars has threads of its own.
DEFAULT_THREADS = 4
# Processes are started only to save more than this, since each must import scikit-learn.
WORTH_PROCESSES_SECONDS = 4.0
CONNECT_SECONDS = 5.0
NO_WORKER_SECONDS = 30.0


class cached_property(functools.cached_property[Result]):
    """As in Python 3.12. In 3.11 all instances share a lock, so threads wait for each other."""

    def __init__(self, compute: Callable[[Any], Result]) -> None:
        super().__init__(compute)
        self.lock = nullcontext()


class Workers:
    """Maps a function over items, in the calling thread. Subclasses run the calls elsewhere."""

    on_progress: OnProgress | None = None

    @property
    def here(self) -> "Workers":
        """Those of this process, for work that does not pickle or is too small to send."""
        return self

    def map(
        self,
        function: Callable[[Item], Result],
        items: Sequence[Item],
        label: str,
        *,
        processes: bool = False,
        shared: Sequence[object] = (),
    ) -> Iterator[Result]:
        """Results in the order of `items`, a few at a time. `label` names the work in progress.

        The function and the items must pickle: they may run on another machine. `processes` marks
        work that threads would not speed up. `shared` are large objects inside several items, to be
        sent to a cluster only once. The function must not call `map` on the same workers: it
        would wait for a thread that its own callers hold.
        """
        if not items:
            return
        report = self.on_progress or (lambda label, done, total: None)
        report(label, 0, len(items))
        calls = [partial(function, item) for item in items]
        for done, output in enumerate(self._run(self._sharing(calls, shared), processes), start=1):
            report(label, done, len(items))
            yield output

    def _sharing(self, calls: Calls[Result], shared: Sequence[object]) -> Calls[Result]:
        return calls

    def _run(self, calls: Calls[Result], processes: bool) -> Iterator[Result]:
        return (call() for call in calls)


@contextmanager
def open_workers(
    jobs: int | None = None, scheduler: str | None = None, on_progress: OnProgress | None = None
) -> Iterator[Workers]:
    """This machine's cores (`jobs` of them; None for all), or the Dask cluster at `scheduler`."""
    with closing(_Cluster(scheduler) if scheduler else _Local(jobs)) as workers:
        workers.on_progress = on_progress
        yield workers


@contextmanager
def one_thread() -> Iterator[None]:
    """Limit native libraries to one thread, since rounding in sums varies with the number."""
    with _thread_pools(len(sys.modules)).limit(limits=1):
        yield


@lru_cache(maxsize=1)
def _thread_pools(modules_loaded: int) -> Any:
    """The native libraries' thread pools. The slow search is repeated only after an import."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def _in_order(
    calls: Calls[Result],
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


def _wait_for(future: Future[Result]) -> Result:
    """Polls for the result: under polars' signal handler, Ctrl-C does not end an untimed wait."""
    while not future.done():
        wait([future], timeout=0.1)
    return future.result()


class _Local(Workers):
    def __init__(self, jobs: int | None) -> None:
        import polars as pl

        # polars counts the cores that a container may really use.
        self._jobs = jobs or pl.thread_pool_size()
        self._thread_count = jobs or min(self._jobs, DEFAULT_THREADS)
        self._threads = ThreadPoolExecutor(self._thread_count)
        self._processes: Any = None

    def _run(self, calls: Calls[Result], processes: bool) -> Iterator[Result]:
        if len(calls) == 1:
            return super()._run(calls, processes)
        if processes:
            return self._here_then_in_processes(calls)
        return self._in_threads(calls)

    def _in_threads(self, calls: Calls[Result]) -> Iterator[Result]:
        """BLAS's threads would spin against these. One job limits them too, to round alike."""
        with one_thread():
            if self._jobs == 1:
                yield from (call() for call in calls)
            else:
                yield from _in_order(calls, self._threads.submit, _wait_for, self._thread_count)

    def close(self) -> None:
        """Abandons waiting calls, and ends the worker processes."""
        self._threads.shutdown(wait=False, cancel_futures=True)
        if self._processes is not None:
            self._processes.shutdown(kill_workers=True)

    def _here_then_in_processes(self, calls: Calls[Result]) -> Iterator[Result]:
        """Run calls in this thread until their pace shows that processes would save time."""
        started = time.monotonic()
        for done, call in enumerate(calls):
            pace = (time.monotonic() - started) / max(done, 1)
            rounds_saved = len(calls) - done - math.ceil((len(calls) - done) / self._jobs)
            if rounds_saved and (self._processes or pace * rounds_saved > WORTH_PROCESSES_SECONDS):
                yield from self._in_processes(calls[done:])
                return
            yield call()

    def _in_processes(self, calls: Calls[Result]) -> Iterator[Result]:
        try:
            yield from _in_order(calls, self._pool().submit, _wait_for, len(calls))
        except BrokenExecutor:
            lead = "A worker process died, most often for lack of memory. Run again with"
            problem = Problem(f"{lead} --jobs 1.", in_python=f"{lead} jobs=1.")
            raise InputError([problem]) from None

    def _pool(self) -> Any:
        if self._processes is None:
            from joblib.externals.loky import ProcessPoolExecutor

            # Workers ignore Ctrl-C, as `close` kills them. If we are killed, they time out.
            self._processes = ProcessPoolExecutor(
                self._jobs,
                timeout=20,
                initializer=signal.signal,
                initargs=(signal.SIGINT, signal.SIG_IGN),
            )
        return self._processes


@dataclass(frozen=True)
class _WithShared(Generic[Result]):
    call: Callable[[], Result]
    shared: Sequence[object]

    def __call__(self) -> Result:
        return self.call()

    def without_shared(self) -> bytes:
        """The call pickled, with only a position for each shared object."""
        import cloudpickle  # type: ignore[import-untyped]

        places = {id(each): at for at, each in enumerate(self.shared)}

        class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
            def persistent_id(self, value: object) -> int | None:
                return places.get(id(value))

        Pickler(written := io.BytesIO()).dump(self.call)
        return written.getvalue()


def _itself(value: object) -> object:
    return value


def _call_with(call: bytes, *shared: object) -> Any:
    class Unpickler(pickle.Unpickler):
        def persistent_load(self, at: int) -> object:
            return shared[at]

    return Unpickler(io.BytesIO(call)).load()()


class _Cluster(Workers):
    """Calls carry their own inputs, so the scheduler can give a dead worker's calls to another."""

    def __init__(self, address: str) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise InputError(
                "--scheduler needs Dask. Install it with: pip install 'evalpipe[dask]'"
            ) from None
        self._address = address
        self._sent: dict[int, tuple[object, Any]] = {}  # by id, which keeping the object reserves
        try:
            self._client: Any = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
        except (OSError, ValueError) as error:
            raise InputError(
                f"No Dask scheduler answers at {address} ({error}). Give the address that "
                "`dask scheduler` prints, such as tcp://HOST:8786, or leave out --scheduler."
            ) from None

    def _run(self, calls: Calls[Result], processes: bool) -> Iterator[Result]:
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

    @property
    def here(self) -> Workers:
        return Workers()

    def _sharing(self, calls: Calls[Result], shared: Sequence[object]) -> Calls[Result]:
        return [_WithShared(call, shared) for call in calls] if shared else calls

    def close(self) -> None:
        """Disconnects from the scheduler, which keeps running."""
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
        except OSError as error:  # so that it is not taken for a task's own OSError
            raise ConnectionError from error

    def _submit(self, call: Callable[[], Any]) -> Any:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            if not isinstance(call, _WithShared):
                return self._client.submit(call, pure=False)
            for each in (each for each in call.shared if id(each) not in self._sent):
                # As a task, and not scattered, so that it outlives the worker that holds it.
                self._sent[id(each)] = each, self._client.submit(partial(_itself, each), pure=False)
            sent = [self._sent[id(each)][1] for each in call.shared]
            return self._client.submit(_call_with, call.without_shared(), *sent, pure=False)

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
