"""Exit codes, and how a failure is told."""

import traceback
from collections.abc import Callable, Iterable
from enum import IntEnum

from evalpipe.errors import EvalpipeError, InputError


class Exit(IntEnum):
    """The exit codes, which schedulers rely on."""

    DONE = 0
    FAULT = 1
    BAD_INPUT = 2
    FAILED = 3
    INCONCLUSIVE = 4
    INTERRUPTED = 130
    TERMINATED = 143


def overall(codes: Iterable[Exit]) -> Exit:
    """Of several configs: the lowest code above 0."""
    return min((code for code in codes if code), default=Exit.DONE)


def report_failure(error: Exception) -> Exit:
    """Print an error, and return the exit code that goes with it."""
    from evalpipe.cli import terminal

    if isinstance(error, InputError):
        for problem in error.problems:
            terminal.complain("error", str(problem))
        return Exit.BAD_INPUT
    terminal.complain("error", str(error) if isinstance(error, EvalpipeError) else fault(error))
    return Exit.FAULT


def fault(error: Exception, scrub: Callable[[str], str] = str) -> str:
    """The message for an error that evalpipe did not raise on purpose, with its traceback."""
    trace = scrub("".join(traceback.format_exception(error)))
    return f"This is a fault in evalpipe. Please report it, with these lines:\n{trace.rstrip()}"
