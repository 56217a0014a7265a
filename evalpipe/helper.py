"""A second process, for a library that is slow to start and holds the GIL meanwhile."""

import multiprocessing
import os
import signal
import warnings
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from contextlib import suppress
from functools import cache, partial
from threading import Thread
from typing import TypeVar

Result = TypeVar("Result")


class Helper:
    """Until it is started, its work is done in the calling process."""

    def __init__(self) -> None:
        self._pool: ProcessPoolExecutor | None = None
        self._warm_up: Future[object] | None = None

    @property
    def is_warming_up(self) -> bool:
        """Whether work that it is given now would have to wait for its start."""
        return self._warm_up is not None and not self._warm_up.done()

    def start(self, warm_up: Callable[[], object]) -> None:
        """Call it before any work starts in a thread: it may fork."""
        os.environ["PYTHONSAFEPATH"] = (
            "1"  # a new interpreter must not import from the current folder
        )
        # Some sandboxes allow no process pool. The only other thread is another helper's idle one.
        with suppress(OSError, NotImplementedError), warnings.catch_warnings(action="ignore"):
            pool = ProcessPoolExecutor(1, initializer=_follow_parent)
            self._warm_up, self._pool = pool.submit(warm_up), pool

    def submit(self, function: Callable[..., Result], *arguments: object) -> Callable[[], Result]:
        """What gives the result. A helper that was started begins at once."""
        if self._pool:
            return self._pool.submit(function, *arguments).result
        return cache(partial(function, *arguments))

    def call(self, function: Callable[..., Result], *arguments: object) -> Result:
        """The result, from the calling process if the helper has died."""
        try:
            return self.submit(function, *arguments)()
        except BrokenExecutor:
            return function(*arguments)


def _follow_parent() -> None:
    """Leave Ctrl-C to the parent, and exit with it: a pool's worker outlives a killed parent."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)

    def exit_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(0)

    Thread(target=exit_with_parent, daemon=True).start()
