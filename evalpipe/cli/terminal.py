"""Lines for a person or a log. Users' text passes through as text: no markup, no control codes."""

import os
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from threading import Event, Thread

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
_FIRST_PAUSE, _LONGEST_PAUSE = 4.0, 60.0  # seconds between lines of progress in a log


def _console(*, stderr: bool = False) -> Console:
    colours = None if os.environ.get("NO_COLOR") else "auto"
    return Console(stderr=stderr, soft_wrap=True, color_system=colours)  # type: ignore[arg-type]


def _escape_controls(text: str) -> str:
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def _line(parts: Sequence[Phrase]) -> Text:
    styled = [(part, "") if isinstance(part, str) else part for part in parts]
    return Text.assemble(
        *((_escape_controls(text).replace("\n", " "), style) for text, style in styled)
    )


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
    text = _escape_controls(message).replace("\n", "\n  ")
    _console(stderr=True).print(Text.assemble((f"{kind}: ", STYLES[kind]), text))


class Progress:
    """A spinner on a terminal; elsewhere a line at the start, for training, and now and then."""

    def __init__(
        self, name: str, doing: str, status: Status | None = None, quiet: bool = False
    ) -> None:
        self._name, self._doing, self._status, self._quiet = name, doing, status, quiet

    def stage(self, text: str, *, is_long: bool = False) -> None:
        """Tell what is being done. A log gets it at once only if it is the first, or `is_long`."""
        is_first, self._doing = not self._doing, text
        if self._status:
            self._status.update(_progress_line(self._name, text))
        elif (is_first or is_long) and not self._quiet:
            _console(stderr=True).print(_progress_line(self._name, text))

    def step(self, label: str, done: int, total: int) -> None:
        """Tell how far a stage of several steps has come."""
        if total > 1:
            bar = ("━" * (_BAR * done // total)).ljust(_BAR, "·")
            count = f"{label}: {done:,} of {total:,}"
            self.stage(f"{count} {bar}" if self._status else count)

    def log_until(self, ended: Event) -> None:
        """Repeat what is being done, ever more rarely, however long one step takes."""
        started, pause = time.monotonic(), _FIRST_PAUSE
        while not ended.wait(pause):
            seconds = time.monotonic() - started
            pause = min(max(_FIRST_PAUSE, seconds / 2), _LONGEST_PAUSE)
            _console(stderr=True).print(
                _progress_line(self._name, self._doing), f"({seconds:,.0f} s)"
            )


@contextmanager
def progress(name: str, quiet: bool = False, doing: str = "") -> Iterator[Progress]:
    """Show progress while the block runs. A log hears of `doing` only if that takes long."""
    console = _console(stderr=True)
    if quiet:
        yield Progress(name, doing, quiet=True)
    elif console.file.isatty() and not console.is_dumb_terminal:
        with console.status(_progress_line(name, doing), refresh_per_second=6) as status:
            yield Progress(name, doing, status)
    else:
        logged, ended = Progress(name, doing), Event()
        (clock := Thread(target=logged.log_until, args=[ended], daemon=True)).start()
        try:
            yield logged
        finally:
            ended.set()
            clock.join()


def _progress_line(name: str, doing: str) -> Text:
    return _line([f"{name}: {doing}" if doing else name])
