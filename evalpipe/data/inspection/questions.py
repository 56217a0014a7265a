"""What `init` was told by its flags, and what it must still ask."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from evalpipe.errors import InputError


@dataclass(frozen=True)
class InitFlags:
    """The flags of `init` that settle what the files do not show."""

    labels: str | None = None
    target: str | None = None
    positive: str | None = None
    classes: str | None = None
    id: str | None = None
    key: str | None = None
    predictions: str | None = None
    train: bool = False


class Unanswered(InputError):
    """The questions that only the user can answer, each under the flag that answers it."""

    def __init__(self, questions: dict[str, str]) -> None:
        self.questions = questions
        super().__init__("\n".join(f"--{flag}: {text}" for flag, text in questions.items()))


@contextmanager
def gathering(questions: dict[str, str], lead: str = "") -> Iterator[None]:
    """Add the block's questions to these and go on, so that all of them are asked at once."""
    try:
        yield
    except Unanswered as error:
        for flag, text in error.questions.items():
            questions.setdefault(flag, lead + text)


def choices(names: Sequence[str]) -> str:
    """A sentence that offers the first few of these."""
    return f"It could be: {', '.join(map(repr, names[:12]))}{', …' if names[12:] else ''}."
