"""Calls into other people's code: their warnings become notes and their failures, input errors."""

import importlib
import io
import logging
import re
import threading
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, redirect_stdout
from functools import lru_cache
from typing import Any

from evalpipe.errors import EvalpipeError, InputError, KeyPath, Problem, shortened

MAX_MESSAGE = 400
_LOG = logging.getLogger("evalpipe")
_FOR_PROGRAMMERS = (DeprecationWarning, PendingDeprecationWarning, ImportWarning, ResourceWarning)
# Warning filters and standard output belong to the process, so its threads take turns.
_ONE_AT_A_TIME = threading.RLock()


@contextmanager
def guarded(doing: str, cure: str, at: KeyPath) -> Iterator[list[str]]:
    """Run a block with its output hidden. Yields a list, which then receives its warnings."""
    notes: list[str] = []
    with (
        _ONE_AT_A_TIME,
        warnings.catch_warnings(record=True) as caught,
        redirect_stdout(io.StringIO()),
    ):
        warnings.simplefilter("always")
        try:
            yield notes
        except EvalpipeError:
            raise
        except (Exception, SystemExit) as error:
            raise failure(doing, error, cure, at) from error
    # scikit-learn's neural networks catch Ctrl-C, and return half trained with only this warning.
    if any(str(w.message) == "Training interrupted by user." for w in caught):
        raise KeyboardInterrupt
    notes += distinct_notes(
        _in_words(w) for w in caught if not issubclass(w.category, _FOR_PROGRAMMERS)
    )


def failure(doing: str, error: BaseException, cure: str, at: KeyPath) -> InputError:
    """Another library's exception as bad input, with its cause and the fix."""
    lead = f"{doing} failed ({type(error).__name__}"
    return InputError([Problem(f"{lead}: {_brief(str(error))}). {cure}", at, shared=f"{lead}).")])


def import_optional(module: str, why: str, package: str, at: KeyPath) -> Any:
    """An optional library, or an error that says how to install it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError:
        raise InputError(f"{why}. Install that with: pip install {package}", at) from None


def distinct_notes(notes: Iterable[str]) -> list[str]:
    """The first of each set of notes that differ only in their figures."""
    by_wording: dict[str, str] = {}
    for note in notes:
        by_wording.setdefault(re.sub(r"(?<!\w)\d[\d.,e+-]*", "", note), note)
    return list(by_wording.values())


def _in_words(warning: warnings.WarningMessage) -> str:
    from sklearn.exceptions import ConvergenceWarning

    if issubclass(warning.category, ConvergenceWarning):
        return (
            "The fit did not converge, so the model may be weaker than it could be. "
            "Raise max_iter in params, or set preprocess: {scale: standard}."
        )
    # A note is published, and a warning's text may quote the rows that caused it.
    _log_once(f"A library warned: {_brief(str(warning.message))}.")
    return f"A library warned ({warning.category.__name__}). The terminal has its words."


@lru_cache(maxsize=256)
def _log_once(text: str) -> None:
    """Log a warning once, though each fold repeats it."""
    _LOG.warning(text)


def _brief(text: str) -> str:
    paragraph = " ".join(text.strip().split("\n\n")[0].split()).rstrip(".")
    return shortened(paragraph, MAX_MESSAGE)
