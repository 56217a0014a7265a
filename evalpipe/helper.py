"""A second process, for work that holds the GIL: scikit-learn's import, fits and pages."""

import multiprocessing
import os
import signal
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from multiprocessing.connection import Connection
from threading import Thread
from typing import Any, TypeVar

Result = TypeVar("Result")


class Helper:
    """Makes calls in a second process. Until that starts, or if it fails, they are made here.

    A process pool would wait for ever for the rest of a result that its worker died in sending.
    """

    def __init__(self) -> None:
        self._pipe: Connection | None = None
        self._sender = ThreadPoolExecutor(1)  # one call at a time, in order
        # Work that the caller must do anyway, which it does step by step while it waits.
        self.meanwhile: Iterator[object] = iter(())

    def start(self, warm_up: Callable[[], object]) -> None:
        """Start the process. It may fork, so call this before any work starts in a thread."""
        # Some sandboxes allow no second process. A library's idle threads make a fork warn.
        with _safe_path(), suppress(OSError), warnings.catch_warnings(action="ignore"):
            ours, theirs = multiprocessing.Pipe()
            with theirs:  # only the helper may hold this end, so that its death closes the pipe
                process = multiprocessing.Process(
                    target=_serve, args=(theirs, warm_up), daemon=True
                )
                process.start()
            self._pipe, self._process = ours, process

    def dismiss(self) -> None:
        """Have it end, and so free its memory, once it has answered the calls so far."""
        if self._pipe:
            self._sender.submit(self._process.terminate)
            self._sender.submit(self._process.join)
            self._pipe = None

    def submit(self, function: Callable[..., Result], *arguments: object) -> Callable[[], Result]:
        """Begin a call, if the process runs, and return a function that waits for its result."""
        here = partial(function, *arguments)
        if self._pipe is None:
            return here
        asked = self._sender.submit(_ask, self._pipe, here)

        def result() -> Result:
            for _ in () if asked.done() else self.meanwhile:
                if asked.done():
                    break
            is_done, value = asked.result()
            return value if is_done else here()

        return result

    def call(self, function: Callable[..., Result], *arguments: object) -> Result:
        """The result, once the helper has it."""
        return self.submit(function, *arguments)()


HELPER = Helper()


@contextmanager
def _safe_path() -> Iterator[None]:
    """Within the block, a new interpreter does not import from the current folder."""
    before = os.environ.get("PYTHONSAFEPATH")
    os.environ["PYTHONSAFEPATH"] = "1"
    try:
        yield
    finally:
        del os.environ["PYTHONSAFEPATH"]
        os.environ.update({"PYTHONSAFEPATH": before} if before else {})


def _ask(pipe: Connection, call: Callable[[], object]) -> tuple[bool, Any]:
    """Whether the helper made the call, and its result."""
    try:
        pipe.send(call)
        is_done, value = pipe.recv()
    except (EOFError, OSError):
        return False, None
    return is_done, value


def _serve(pipe: Connection, warm_up: Callable[[], object]) -> None:
    """Answer calls. The caller repeats one that fails, and so gets the error with its traceback."""
    _follow_parent()
    with suppress(Exception):
        warm_up()
    with suppress(EOFError, OSError):
        while True:
            try:
                pipe.send((True, pipe.recv()()))
            except Exception:
                pipe.send((False, None))


def _follow_parent() -> None:
    """Leave Ctrl-C to the parent, and exit with it, even in the middle of a call."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)

    def exit_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(0)

    Thread(target=exit_with_parent, daemon=True).start()
