"""A plot as inline SVG. Run as a program, it draws the plots that arrive on standard input."""

import pickle
import re
import sys
from contextlib import suppress
from threading import Thread

import vl_convert

from evalpipe.report.charts.plots import Plot

# Vega escapes angle brackets in text and in attributes, so these match its own tags only.
_TAG = re.compile(r"<(\w+)([^>]*?)(/?)>")
_ATTRIBUTE = re.compile(r'([\w:-]+)="([^"]*)"')
_LONG_DECIMAL = re.compile(r"(\.\d\d)\d+(?![\de])")
_UNUSED = {"class", "role", "aria-roledescription", "aria-hidden", "font-family", "version"}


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
        elif key == "id":  # inline pictures share one space of ids
            value = f"{prefix}-{value}"
        elif key == "clip-path":
            value = value.replace("#", f"#{prefix}-")
        if key not in _UNUSED:
            written += f' {key}="{value}"'
    if tip and empty:  # a title is a tooltip that needs no script
        return f"<{name}{written}><title>{tip}</title></{name}>"
    return f"<{name}{written}{empty}>"


def to_svg(name: str, plot: Plot) -> str:
    from altair.utils.schemapi import debug_mode

    from evalpipe.report.charts.marks import chart_and_rows

    with debug_mode(False):  # the tests validate the specifications
        chart, rows = chart_and_rows(plot)
        specification = chart.to_dict(validate=False) | {"datasets": rows}
    picture = vl_convert.vegalite_to_svg(specification, allowed_base_urls=[])
    # Vega numbers clip paths through the life of the process; a report should not depend on that.
    clips: dict[str, int] = {}
    picture = re.sub(
        r'(<[^>]* (?:id="|clip-path="url\(#)clip)(\d+)',
        lambda match: f"{match[1]}{clips.setdefault(match[2], len(clips))}",
        picture,
    )
    return _TAG.sub(lambda match: _rewrite_tag(match, name), picture)


def _serve() -> None:
    # The engine starts outside the interpreter's lock, so Altair can be imported meanwhile.
    sample = {"mark": "line", "data": {"values": [{"x": 0}]}, "encoding": {"x": {"field": "x"}}}
    Thread(target=vl_convert.vegalite_to_svg, args=(sample,)).start()
    import evalpipe.report.charts.marks  # noqa: F401

    with suppress(EOFError):
        while True:
            pickle.dump(to_svg(*pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
            sys.stdout.buffer.flush()


if __name__ == "__main__":
    _serve()
