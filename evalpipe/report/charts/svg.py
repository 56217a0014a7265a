"""Plots as inline SVG, drawn here or in a helper process."""

import os
import re
import signal
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager
from pathlib import Path

import vl_convert

from evalpipe.config.values import map_scalars
from evalpipe.errors import OutputError
from evalpipe.helper import Helper
from evalpipe.report.charts.marks import specification
from evalpipe.report.charts.plots import Axis, Line, LinePlot, Plot, Style

# Vega escapes angle brackets in text and in attributes, so these match its own tags only.
_TAG = re.compile(r"<(\w+)([^>]*?)(/?)>")
_ATTRIBUTE = re.compile(r'([\w:-]+)="([^"]*)"')
_LONG_DECIMAL = re.compile(r"(\.\d\d)\d+(?![\de])")
_CONTROL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_UNUSED = {"class", "role", "aria-roledescription", "aria-hidden", "font-family", "version"}
# Users' text is escaped, so it cannot imitate one.
PLACEHOLDER = "<!--picture {}-->"

_helper = Helper()


def _rewrite_tag(match: re.Match[str], prefix: str) -> str:
    name, empty = match[1], match[3]
    attributes = dict(_ATTRIBUTE.findall(match[2]))
    if name == "svg":
        return f'<svg viewBox="{attributes["viewBox"]}">'
    if attributes.get("class") in ("background", "foreground"):
        return ""
    tip = attributes.pop("aria-label", None)
    written = ""
    for key, value in attributes.items():
        if key in ("d", "transform"):
            value = _LONG_DECIMAL.sub(r"\1", value)
        elif key == "id":  # ids must be unique in the whole page
            value = f"{prefix}-{value}"
        elif key == "clip-path":
            value = value.replace("#", f"#{prefix}-")
        if key not in _UNUSED:
            written += f' {key}="{value}"'
    if tip and empty:  # a title is a tooltip that needs no script
        return f"<{name}{written}><title>{tip}</title></{name}>"
    return f"<{name}{written}{empty}>"


def printable(value: object) -> object:
    """SVG has no way to write a control character."""
    return _CONTROL.sub("\N{REPLACEMENT CHARACTER}", value) if isinstance(value, str) else value


def to_svg(name: str, plot: Plot) -> str:
    """Draws a plot as compact SVG whose ids start with `name`."""
    spec = map_scalars(specification(plot), printable)
    picture = vl_convert.vegalite_to_svg(spec, allowed_base_urls=[])
    # Vega's clip ids count up across charts. Renumber them, so that the output is repeatable.
    clips: dict[str, int] = {}
    picture = re.sub(
        r'(<[^>]* (?:id="|clip-path="url\(#)clip)(\d+)',
        lambda match: f"{match[1]}{clips.setdefault(match[2], len(clips))}",
        picture,
    )
    return _TAG.sub(lambda match: _rewrite_tag(match, name), picture)


class Drawings:
    """A report's charts, each drawn once for all its pages. A helper begins on them at once."""

    def __init__(self) -> None:
        self._begun: dict[str, tuple[Plot, Callable[[], str]]] = {}

    def begin(self, name: str, plot: Plot) -> None:
        """Have the plot drawn, unless it already is."""
        if name not in self._begun or self._begun[name][0] != plot:
            with _reporting_death():
                self._begun[name] = plot, _helper.submit(to_svg, name, plot)

    def fill(self, page: str) -> str:
        """The page with each picture in the place of its `PLACEHOLDER`, once all are drawn."""
        with _reporting_death():
            for name, (_, picture) in self._begun.items():
                page = page.replace(PLACEHOLDER.format(name), picture())
        return page


@contextmanager
def _reporting_death() -> Iterator[None]:
    try:
        yield
    except BrokenExecutor:
        raise OutputError(
            "The process that draws the charts died, most often for lack of memory. Run again."
        ) from None


def start_helper() -> None:
    """Starts the process that draws, early, since its engine takes half a second to load."""
    _helper.start(_warm_up)


def _warm_up() -> None:
    # A batch that is stopped still writes the report that it has computed, and then ends this too.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    # vl-convert opens an installed font's file hundreds of times for each chart's labels, which is
    # a third of its time. Without any, it measures the ticks by its own copy of the same font.
    os.environ["FONTCONFIG_FILE"] = str(Path(__file__).with_name("no_fonts.conf"))
    to_svg("sample", LinePlot(Axis("x"), Axis("y"), [Line("", Style("black"), [(0, 0), (1, 1)])]))
