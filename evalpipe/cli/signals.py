"""Ctrl-C and SIGTERM, as exceptions that let temporary copies and drafts be removed."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager

from evalpipe.cli.exits import Exit

_CODES = {signal.SIGINT: Exit.INTERRUPTED, signal.SIGTERM: Exit.TERMINATED}
_received: list[Exit] = []


@contextmanager
def exiting_on_signals() -> Iterator[None]:
    """Raise SystemExit for either signal, unless the process was told to ignore it."""
    before = {number: signal.getsignal(number) for number in _CODES}
    try:
        with heeding_signals():
            for number, handler in before.items():
                if handler != signal.SIG_IGN:
                    signal.signal(number, _exit)
            yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


@contextmanager
def heeding_signals() -> Iterator[None]:
    """Exit after a block in which a signal arrived, whatever became of its exception.

    A library may swallow the exception or turn it into an error of its own. What the block
    gives after that, be it a result or an error, cannot be trusted.
    """
    earlier = len(_received)
    try:
        yield
    finally:
        if len(_received) > earlier:
            raise SystemExit(_received[-1]) from None


def _exit(number: int, _frame: object) -> None:
    _received.append(_CODES[signal.Signals(number)])
    raise SystemExit(_received[-1])
