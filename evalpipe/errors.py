"""The errors a user can meet, and the wording they share."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from typing import Self

KeyPath = tuple[str | int, ...]

_SEE_TERMINAL = "The terminal has the details, which may quote the data."


class EvalpipeError(Exception):
    """Base of every error that evalpipe raises on purpose."""

    @property
    def shared(self) -> str:
        """What the index, JUnit and Markdown may say. A traceback or a library may quote a cell."""
        return f"The fault is in evalpipe, or in a library that it uses. {_SEE_TERMINAL}"


@dataclass(frozen=True)
class BadCell:
    """A value of a frame in memory that cannot be read."""

    row: int  # counted from 1
    column: str
    complaint: str  # what follows the column's name, such as "holds inf, which is infinite."


@dataclass(frozen=True)
class Problem:
    """One thing wrong with the input: its cause and cure, and the config key it concerns.

    `message` may quote the data, so only the terminal and Python's exception show it. Files that
    others read get the place and `shared`, so a new problem gives nothing away by default.
    """

    message: str
    at: KeyPath = ()
    location: str = ""  # "file:line", filled in by whoever holds the config's text
    in_python: str = ""  # the message for a caller of the Python API, where that differs
    cell: BadCell | None = None
    shared: str = ""  # as much of the message as holds nothing from the data or from a library
    answers: list[object] = field(default_factory=list, compare=False, repr=False)

    def __str__(self) -> str:
        key = ".".join(str(part) for part in self.at)
        return ": ".join(part for part in (self.location, key, self.message) if part)


class InputError(EvalpipeError):
    """Bad config or data. Holds every problem found, so they can be fixed in one go."""

    def __init__(self, problems: str | Iterable[Problem], at: KeyPath = ()) -> None:
        self.problems = [Problem(problems, at)] if isinstance(problems, str) else list(problems)
        # Passing the problems on lets the error cross process boundaries intact.
        super().__init__(self.problems)

    def __str__(self) -> str:
        return "\n".join(str(problem) for problem in self.problems)

    @property
    def answers(self) -> list[object]:
        """If a callable failed, what it had answered until then, in the order of the rows."""
        return [answer for problem in self.problems for answer in problem.answers]

    @classmethod
    def shareable(cls, message: str, at: KeyPath = ()) -> Self:
        """An error whose whole message holds nothing from the data or from a library."""
        return cls([Problem(message, at, shared=message)])

    @property
    def shared(self) -> str:
        """Each problem's place, with the part of its message that others may read."""
        told = (
            each.shared
            if each.shared == each.message
            else f"{each.shared or 'The input was refused.'} {_SEE_TERMINAL}"
            for each in self.problems
        )
        return "\n".join(
            str(replace(each, message=text)) for each, text in zip(self.problems, told, strict=True)
        )


class NoLabels(InputError):
    """The rows have no labels. Some configs can do without them."""


class NoRows(NoLabels):
    """The table has rows, and the config's `where`, `window` or `for_each` leaves none."""


class FewRows(NoRows):
    """A level of `for_each` has so few rows that its figures would be someone's own data."""


class OutputError(EvalpipeError):
    """Output could not be written."""

    @property
    def shared(self) -> str:
        """The whole message, which is about a path."""
        return str(self)


class CrossCheckError(EvalpipeError):
    """Our figure and scikit-learn's disagree, so no report is written."""


@contextmanager
def rewriting(change: Callable[[Problem], Problem]) -> Iterator[None]:
    """Apply `change` to each problem of an InputError from the block, which keeps its type."""
    try:
        yield
    except InputError as error:
        error.problems[:] = map(change, error.problems)
        raise


def at_key(at: KeyPath) -> AbstractContextManager[None]:
    """Put every problem from the block at this config key."""
    return rewriting(lambda problem: replace(problem, at=at))


def default_key(at: KeyPath) -> AbstractContextManager[None]:
    """Put the block's problems at this config key, unless they name one."""
    return rewriting(lambda problem: replace(problem, at=problem.at or at))


@contextmanager
def collecting(problems: list[Problem]) -> Iterator[None]:
    """Add the block's problems to these and go on, so that all can be reported at once."""
    try:
        yield
    except InputError as error:
        problems += error.problems


def suggest(given: str, choices: Iterable[str], shown: int = 12) -> str:
    """A sentence that names the nearest valid choice or, failing that, lists the choices."""
    valid = list(choices)
    by_folded = {choice.casefold(): choice for choice in valid}
    if nearest := get_close_matches(given.casefold(), by_folded, n=1):
        return f"Did you mean {by_folded[nearest[0]]!r}?"
    return f"Choose from {some_of(valid, shown)}."


def first_few(items: Sequence[str], shown: int, separator: str = ", ") -> str:
    """The first items, and how many more there are.

    >>> first_few(["a", "b", "c", "d"], 2)
    'a, b and 2 more'
    """
    more = f" and {len(items) - shown:,} more" if len(items) > shown else ""
    return separator.join(items[:shown]) + more


def some_of(names: Iterable[object], shown: int = 12) -> str:
    """The first few names, each in quotes."""
    return first_few(list(map(repr, names)), shown)


def shortened(text: str, longest: int) -> str:
    """The text, cut with an ellipsis if it has more characters than this."""
    return text if len(text) <= longest else f"{text[: longest - 1].rstrip()}…"
