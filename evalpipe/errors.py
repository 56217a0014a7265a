"""The errors a user can meet, and the wording they share."""

from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches

KeyPath = tuple[str | int, ...]


class EvalpipeError(Exception):
    """Base of every error that evalpipe raises on purpose."""


@dataclass(frozen=True)
class BadCell:
    """A value of a frame in memory that cannot be read."""

    row: int  # counted from 1
    column: str
    complaint: str  # what follows the column's name, such as "holds inf, which is infinite."


@dataclass(frozen=True)
class Problem:
    """One thing wrong with the input: its cause and cure, and the config key it concerns."""

    message: str
    at: KeyPath = ()
    location: str = ""  # "file:line", filled in by whoever holds the config's text
    in_python: str = ""  # the message for a caller of the Python API, where that differs
    cell: BadCell | None = None

    def __str__(self) -> str:
        key = ".".join(str(part) for part in self.at)
        return ": ".join(part for part in (self.location, key, self.message) if part)


class InputError(EvalpipeError):
    """Bad config or data. Holds every problem found, so they can be mended in one go."""

    def __init__(self, problems: str | Iterable[Problem], at: KeyPath = ()) -> None:
        self.problems = [Problem(problems, at)] if isinstance(problems, str) else list(problems)
        # Passing the problems on lets the error cross process boundaries intact.
        super().__init__(self.problems)

    def __str__(self) -> str:
        return "\n".join(str(problem) for problem in self.problems)


class OutputError(EvalpipeError):
    """Output could not be written."""


class CrossCheckError(EvalpipeError):
    """Our figure and scikit-learn's disagree, so no report is written."""


def suggest(given: str, choices: Iterable[str], shown: int = 12) -> str:
    """A sentence that names the nearest valid choice or, failing that, lists the choices."""
    valid = list(choices)
    by_folded = {choice.casefold(): choice for choice in valid}
    if nearest := get_close_matches(given.casefold(), by_folded, n=1):
        return f"Did you mean {by_folded[nearest[0]]!r}?"
    more = f" and {len(valid) - shown:,} more" if len(valid) > shown else ""
    return f"Choose from {', '.join(map(repr, valid[:shown]))}{more}."


class NoLabels(InputError):
    """The rows have no labels. Some configs can do without them."""
