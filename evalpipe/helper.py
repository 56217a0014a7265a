"""A second process, for work that holds the GIL: scikit-learn's import, and a batch's pages."""

import multiprocessing
import os
import signal
import warnings
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import suppress
from functools import partial
from threading import Thread
from typing import TypeVar

Result = TypeVar("Result")


class Helper:
    """Until it is started, and if it dies, its work is done in the calling process."""

    def __init__(self) -> None:
        self._pool: ProcessPoolExecutor | None = None

    def start(self, warm_up: Callable[[], object]) -> None:
        """Call it before any work starts in a thread: it may fork."""
        # A new interpreter must not import from the current folder.
        os.environ["PYTHONSAFEPATH"] = "1"
        # Some sandboxes allow no process pool. A library's idle threads make a fork warn.
        with suppress(OSError, NotImplementedError), warnings.catch_warnings(action="ignore"):
            pool = ProcessPoolExecutor(1, initializer=_follow_parent)
            pool.submit(warm_up)
            self._pool = pool

    def submit(self, function: Callable[..., Result], *arguments: object) -> Callable[[], Result]:
        """What gives the result. A helper that was started begins at once."""
        here = partial(function, *arguments)

        def result() -> Result:
            try:
                return future.result()
            except BrokenExecutor:
                return here()

        with suppress(BrokenExecutor):
            if self._pool:
                future = self._pool.submit(here)
                return result
        return here

    def call(self, function: Callable[..., Result], *arguments: object) -> Result:
        """The result, once the helper has it."""
        return self.submit(function, *arguments)()


HELPER = Helper()


def _follow_parent() -> None:
    """Leave Ctrl-C to the parent, and exit with it: a pool's worker outlives a killed parent."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)

    def exit_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(0)

    Thread(target=exit_with_parent, daemon=True).start()
