"""Lines for a person or a log. Users' text passes through as text: no markup, no control codes."""

import math
import os
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.status import Status
from rich.text import Text

Phrase = str | tuple[str, str]  # text, or text with its style

STYLES = {
    "pass": "bold green",
    "fail": "bold red",
    "inconclusive": "bold yellow",
    "error": "bold red",
    "critical": "bold red",
    "warning": "yellow",
    "info": "dim",
}
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_BAR = 20  # characters
_LOG_EVERY_SECONDS = 10


def _console(*, stderr: bool = False) -> Console:
    colours = None if os.environ.get("NO_COLOR") else "auto"
    return Console(stderr=stderr, soft_wrap=True, color_system=colours)  # type: ignore[arg-type]


def _inert(text: str) -> str:
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def _line(parts: Sequence[Phrase]) -> Text:
    styled = [(part, "") if isinstance(part, str) else part for part in parts]
    return Text.assemble(*((_inert(text).replace("\n", " "), style) for text, style in styled))


def say(*parts: Phrase) -> None:
    """Print one line to standard output."""
    _console().print(_line(parts))


def table(rows: Sequence[Sequence[Phrase]], indent: str = "  ") -> None:
    """Aligned columns. Lines are never folded, so that logs can be searched."""
    cells = [[_line([part]) for part in row] for row in rows]
    widths = [max(cell_len(cell.plain) for cell in column) for column in zip(*cells, strict=True)]
    console = _console()
    for row in cells:
        for cell, width in zip(row, widths, strict=True):
            cell.plain = set_cell_size(cell.plain, width)
        line = Text(indent) + Text("  ").join(row)
        line.rstrip()
        console.print(line)


def complain(kind: str, message: str) -> None:
    """Print a message to standard error. `kind` is a key of `STYLES`."""
    # Indented, so that a line break in users' text cannot pass for a line of ours.
    text = _inert(message).replace("\n", "\n  ")
    _console(stderr=True).print(Text.assemble((f"{kind}: ", STYLES[kind]), text))


class Progress:
    """A spinner on a terminal; elsewhere a line at the start, for training, and now and then."""

    def __init__(self, name: str, status: Status | None, quiet: bool) -> None:
        self._name, self._status, self._quiet = name, status, quiet
        self._last_line = -math.inf

    def stage(self, text: str, *, is_long: bool = False) -> None:
        """Tell what is being done. A log gets the line only if it `is_long`, or one is due."""
        is_due = is_long or time.monotonic() - self._last_line > _LOG_EVERY_SECONDS
        line = f"{self._name}: {text}"
        if self._status:
            self._status.update(_line([line]))
        elif is_due and not self._quiet:
            _console(stderr=True).print(_line([line]))
            self._last_line = time.monotonic()

    def step(self, label: str, done: int, total: int) -> None:
        """Tell how far a stage of several steps has come."""
        if total > 1:
            bar = ("━" * (_BAR * done // total)).ljust(_BAR, "·")
            count = f"{label}: {done:,} of {total:,}"
            self.stage(f"{count} {bar}" if self._status else count)


@contextmanager
def progress(name: str, quiet: bool) -> Iterator[Progress]:
    """Show a run's progress while the block runs."""
    console = _console(stderr=True)
    if quiet or not console.file.isatty() or console.is_dumb_terminal:
        yield Progress(name, None, quiet)
    else:
        with console.status(_line([name]), refresh_per_second=6) as status:
            yield Progress(name, status, quiet)
