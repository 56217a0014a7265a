"""What sections are made of. Each kind of part has a template of that name in `parts/`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar, Literal

from evalpipe.report.charts.plots import Plot, Style
from evalpipe.report.decimals import CellFigure, shared_digits


class Part:
    """A piece of a section. `kind` names its template."""

    kind: ClassVar[str]


@dataclass(frozen=True)
class Swatch:
    """A legend's entry, or the sample of a model's style beside its name."""

    label: str
    style: Style
    line: bool = True
    marker: bool = False


@dataclass(frozen=True)
class Cell:
    """A table's cell, with what may be drawn beside its text."""

    text: str
    kind: Literal["text", "figure", "count", "code"] = "text"
    detail: str = ""  # an interval, or other small print
    note: str | None = None  # becomes a footnote
    metric: str | None = None  # links to the metric's formula and guidance
    run: str | None = None  # links to that run's page, in an output folder
    status: str | None = None
    key: Swatch | None = None
    bar: float | None = None  # a share to draw beside a count
    measured: CellFigure | None = None  # lets a table write it again, to the column's decimals

    def to_digits(self, digits: int, in_a_column: bool = False) -> "Cell":
        """The same figure, to so many decimals."""
        assert self.measured
        write = self.measured.in_a_column if in_a_column else self.measured.written
        text, interval = write(digits)
        measured = replace(self.measured, digits=digits)
        return replace(self, text=text, detail=interval or self.detail, measured=measured)


Row = Sequence[Cell | str]


@dataclass(frozen=True)
class Table(Part):
    """The first cell of a row is its heading, and a row of one cell heads those below it."""

    kind = "table"
    caption: str
    columns: Row
    rows: Sequence[Row]

    def __post_init__(self) -> None:
        figures = {
            (row, column): cell.measured
            for row, cells in enumerate(self.rows)
            for column, cell in enumerate(cells)
            if isinstance(cell, Cell) and cell.measured
        }
        of_metrics = [any(isinstance(x, Cell) and x.metric for x in row) for row in self.rows]
        rows = [list(row) for row in self.rows]
        for (row, column), digits in shared_digits(figures, of_metrics).items():
            figure, cell = figures[row, column], rows[row][column]
            may_be_tiny = figure.signed or figure.value < 0
            if isinstance(cell, Cell) and (digits != figure.digits or may_be_tiny):
                rows[row][column] = cell.to_digits(digits, in_a_column=True)
        object.__setattr__(self, "rows", rows)

    @property
    def footnotes(self) -> dict[str, int]:
        """Each distinct note of the cells, with its number."""
        notes = (cell.note for row in self.rows for cell in row if isinstance(cell, Cell))
        return {note: mark for mark, note in enumerate(filter(None, dict.fromkeys(notes)), 1)}

    @cached_property
    def column_kinds(self) -> list[str]:
        """The kind of each column's cells, so that a heading lines up with the figures below it."""
        full = next((row for row in self.rows if len(row) > 1), self.columns)
        return [cell.kind if isinstance(cell, Cell) else "text" for cell in full]

    @property
    def layout(self) -> str:
        """The style sheet's classes: the more columns, the less room each has."""
        kinds = self.column_kinds
        figures = kinds.count("figure")
        if figures > 4 or len(kinds) > 6:
            return "dense" if figures > 6 else "wide"
        prose = kinds[-1] in ("text", "code")
        return "narrow" if len(kinds) > 4 or prose else "narrow slim"


@dataclass(frozen=True)
class Paragraph(Part):
    """Prose. An aside is set in small print."""

    kind = "text"
    text: str
    aside: bool = False


@dataclass(frozen=True)
class Heading(Part):
    """A heading within a section."""

    kind = "heading"
    text: str


@dataclass(frozen=True)
class Bullets(Part):
    """A bulleted list."""

    kind = "bullets"
    items: Sequence[str]


@dataclass(frozen=True)
class Facts(Part):
    """Names with their values."""

    kind = "facts"
    pairs: Sequence[tuple[str, Cell | str]]


@dataclass(frozen=True)
class Listing(Part):
    """Preformatted text."""

    kind = "listing"
    text: str


@dataclass(frozen=True)
class Figure:
    """One chart. Its name is unique in the report."""

    name: str
    title: str
    caption: str
    plot: Plot
    legend: Sequence[Swatch] = ()


@dataclass(frozen=True)
class Figures(Part):
    """Charts side by side, over one note."""

    kind = "figures"
    figures: Sequence[Figure]
    legend: Sequence[Swatch]  # shared by all of them
    note: str = ""


@dataclass(frozen=True)
class Folded(Part):
    """Parts that are hidden until their title is clicked."""

    kind = "fold"
    title: str
    parts: Sequence[Part]


@dataclass(frozen=True)
class Section:
    """A title, a lead sentence, and the parts that support it."""

    title: str
    conclusion: str
    parts: Sequence[Part] = field(default_factory=list)
    id: str = ""

    def figures(self) -> Iterator[Figure]:
        """Its charts, in order."""
        for part in self.parts:
            if isinstance(part, Figures):
                yield from part.figures


def folded(title: str, *parts: Part) -> list[Part]:
    """The parts folded away, without empty tables. If nothing is left, there is no fold."""
    kept = [part for part in parts if not isinstance(part, Table) or part.rows]
    return [Folded(title, kept)] if kept else []


def folded_after(table: Table, shown: int, noun: str = "rows") -> list[Part]:
    """A long table's first rows, with the rest folded away. An empty table gives no part."""
    if len(table.rows) <= shown + 2:
        return [table] if table.rows else []
    rest = replace(table, rows=table.rows[shown:], caption=f"Continued. {table.caption}")
    return [
        replace(table, rows=table.rows[:shown]),
        Folded(f"{len(rest.rows):,} more {noun}", [rest]),
    ]
