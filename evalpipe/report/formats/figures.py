"""The report's charts and tables, each as a file of its own."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from html.parser import HTMLParser
from pathlib import Path

import polars as pl
import vl_convert
from markupsafe import escape

from evalpipe.config.values import map_scalars
from evalpipe.report.formats.html import render
from evalpipe.report.formats.notebook import charts_with_captions
from evalpipe.report.text import joined, printable
from evalpipe.results.document import Document
from evalpipe.tasks import task_of

_PIXELS_PER_INCH = 300
_NUMBER = r"[−+]?\d[\d,]*(?:\.\d+)?"
_INTERVAL = re.compile(rf"\(?({_NUMBER}%?)(?:–| to )({_NUMBER}%?)\)?")


@dataclass
class _Cell:
    is_figure: bool
    span: int
    pieces: dict[str, list[str]] = field(default_factory=lambda: {"text": [], "detail": []})

    def read(self, which: str) -> str:
        """Its text or its detail, on one line."""
        return " ".join("".join(self.pieces[which]).split())

    @property
    def whole(self) -> str:
        """Its text and its detail."""
        return joined(self.read("text"), self.read("detail"))


@dataclass
class _Table:
    section: str
    caption: str
    heading: list[_Cell] = field(default_factory=list)
    rows: list[list[_Cell]] = field(default_factory=list)


class _Tables(HTMLParser):
    """Reads tables from the page, so that every kind of part is covered, and a team's own too."""

    def __init__(self) -> None:
        super().__init__()
        self.found: list[_Table] = []
        self._section, self._caption = "report", list[str]()
        self._row, self._in_head = list[_Cell](), False
        self._sinks: list[tuple[str, list[str]]] = []  # where each open element's text goes

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        """Open a table, a row or a cell, or turn the text that follows to its place."""
        given = {name: value or "" for name, value in attrs}
        classes, in_cell = given.get("class", "").split(), bool(self._row and self._sinks)
        if tag == "section":
            self._section = given.get("id", self._section)
        elif tag == "figure":
            self._caption = []
        elif tag == "figcaption":
            self._sinks = [(tag, self._caption)]
        elif tag == "table":
            self.found.append(_Table(self._section, " ".join("".join(self._caption).split())))
        elif tag == "thead":
            self._in_head = True
        elif tag == "tr" and self.found:
            self._row = []
            if self._in_head:
                self.found[-1].heading = self._row
            else:
                self.found[-1].rows.append(self._row)
        elif tag in ("td", "th"):
            span = int(text) if (text := given.get("colspan", "")).isdecimal() else 1
            self._row.append(_Cell(bool({"figure", "count"} & {*classes}), span))
            self._sinks = [(tag, self._row[-1].pieces["text"])]
        elif in_cell and tag == "small" and self._row[-1].read("text"):
            self._sinks.append((tag, self._row[-1].pieces["detail"]))
        elif in_cell and tag == "span" and "note" in classes:
            self._row[-1].pieces["detail"].append(f"{given.get('title', '')} ")
            self._sinks.append((tag, []))
        elif in_cell and tag == "math":  # a formula is no value
            self._sinks.append((tag, []))

    def handle_endtag(self, tag: str) -> None:
        """Text goes back to where it went before the element opened."""
        if self._sinks and self._sinks[-1][0] == tag:
            self._sinks.pop()[1].append(" ")
        self._in_head &= tag not in ("thead", "table")
        if tag in ("figure", "table"):
            self._caption = []

    def handle_data(self, data: str) -> None:
        """Keep the text of a cell or a caption."""
        if self._sinks:
            self._sinks[-1][1].append(data)


def _plain(figure: str) -> str:
    """A figure as a spreadsheet reads numbers."""
    is_number = re.fullmatch(f"{_NUMBER}%?", figure)
    return figure.replace("−", "-").replace(",", "").lstrip("+") if is_number else figure


def _as_frame(table: _Table) -> pl.DataFrame:
    """One value to a cell: an interval's ends and other small print get columns of their own."""
    names = [cell.whole for cell in table.heading for _ in range(cell.span)]
    records, group = [], {}
    for row in table.rows:
        if len(row) == 1 < len(names):
            group = {(-1, 0): row[0].whole}
            continue
        record, place = dict(group), 0
        for cell in row:
            text, detail = cell.read("text"), cell.read("detail")
            record[place, 0] = _plain(text) if cell.is_figure else text
            if ends := cell.is_figure and _INTERVAL.fullmatch(detail):
                record[place, 1], record[place, 2] = map(_plain, ends.groups())
            elif detail:
                record[place, 3] = detail
            place += cell.span
        records.append(record)
    columns: dict[str, list[str | None]] = {}
    for place, part in sorted({key for record in records for key in record}):
        name = "Block" if place < 0 else "".join(names[place : place + 1]) or f"Column {place + 1}"
        name += ("", " low", " high", " detail")[part]
        while name in columns:
            name += "_"
        columns[name] = [record.get((place, part)) or None for record in records]
    return pl.DataFrame(columns, dict.fromkeys(columns, pl.String))


def figure_files(
    document: Document, templates: Path | None
) -> Iterator[tuple[str, bytes | pl.DataFrame]]:
    """Each file's name and contents. The last, `captions.csv`, says what the others show."""
    page, captions, used = render(document, templates, on_paper=True), [], Counter[str]()

    def file_name(wanted: str) -> str:
        stem = re.sub(r"[^\w-]+", "_", wanted)[:80]
        used[stem.casefold()] += 1
        return stem if used[stem.casefold()] == 1 else f"{stem}-{used[stem.casefold()]}"

    for name, chart, caption in charts_with_captions(document) if document.has_rows else ():
        if f'id="chart-{escape(name)}"' not in page:  # its section is left out
            continue
        specification = map_scalars(
            chart.to_dict(validate=False), lambda x: printable(x) if isinstance(x, str) else x
        )
        picture = vl_convert.vegalite_to_svg(specification, allowed_base_urls=[])
        stem = file_name(name)
        yield f"{stem}.svg", picture.encode()
        yield f"{stem}.png", vl_convert.svg_to_png(picture, ppi=_PIXELS_PER_INCH)
        captions += [(f"{stem}.{kind}", caption) for kind in ("svg", "png")]
    tables = _Tables()
    tables.feed(page)
    for table in (each for each in tables.found if each.rows):
        name = file_name(f"{table.section.removesuffix('-in-detail')}-table") + ".csv"
        yield name, _as_frame(table)
        captions.append((name, joined(table.caption, task_of(document.dataset).about)))
    rows = [(*each, document.run.id) for each in captions]
    yield "captions.csv", pl.DataFrame(rows, ["file", "caption", "run"], orient="row")
