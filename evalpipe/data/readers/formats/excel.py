"""Excel sheets, as the text that a CSV would hold, with every digit of their numbers."""

from collections.abc import Collection
from decimal import Decimal
from itertools import compress
from pathlib import Path

import fastexcel
import polars as pl

from evalpipe.config.dataset import Read
from evalpipe.data.parsing.numbers import uses_decimal_comma
from evalpipe.data.parsing.spelling import Spelling
from evalpipe.data.readers.formats.sheet_extent import check_extent
from evalpipe.data.readers.header import (
    HEAD_ROWS,
    Row,
    blank_is_a_row,
    find_header,
    header_notes,
    most_named,
)
from evalpipe.data.readers.pieces import FramePiece, SourceTable
from evalpipe.errors import InputError, suggest

_MARKED = r"^\W*[0-9][0-9.,' ]*[.,][0-9]+\W*$"


def open_excel(
    path: Path, origin: str, read: Read, expected: Collection[str], tagged: Collection[str]
) -> SourceTable:
    """The configured or best-fitting sheet of a workbook, read whole."""
    try:
        book = fastexcel.read_excel(path if path.suffix else path.read_bytes())
        return _open(
            book, _choose_sheet(book, path, origin, read, expected), origin, read, expected, tagged
        )
    except fastexcel.FastExcelError as error:
        cause = str(error).splitlines()[0]
        raise InputError(
            f"{origin} cannot be read as an Excel workbook: {cause}. Save it again, with no "
            "password."
        ) from None


def _open(
    book: fastexcel.ExcelReader,
    sheet: str,
    file: str,
    read: Read,
    expected: Collection[str],
    tagged: Collection[str],
) -> SourceTable:
    others = ", ".join(repr(name) for name in book.sheet_names if name != sheet)
    origin, skipped = f"{file}, sheet {sheet!r}" if others else file, read.skip_rows or 0
    head = _head(book, sheet, skipped)
    columns, above = find_header(head, expected, read, origin)
    body, stored = _body(book, sheet, skipped + above, read.decimal_comma)
    if len(columns) != body.width:
        raise InputError(f"{origin} has {body.width} columns, but read.columns has {len(columns)}.")
    filled = body.select(pl.any_horizontal(pl.all().str.strip_chars() != "")).to_series()
    keeps_blank_rows = blank_is_a_row(columns, head[above:], tagged)
    filled = filled.fill_null(False) | keeps_blank_rows
    body = body.filter(filled).rename(dict(zip(body.columns, columns, strict=True)))
    commas = pl.concat(cells.filter(cells.str.contains(",")) for cells in body)
    piece = FramePiece(
        origin=origin,
        columns=columns,
        rows=body.height,
        spelling=Spelling.of(
            read,
            has_nulls=False,
            seen_comma=bool(uses_decimal_comma(commas)),
            stored=compress(columns, stored),
        ),
        frame=body,
        row_numbers=(filled.arg_true() + skipped + above + 1).to_list(),
    )
    hint = f"read.sheet can choose another sheet: {others}." if others else ""
    notes = header_notes(head, above, keeps_blank_rows, origin)
    return SourceTable(origin, [piece], notes=notes, hint=hint, sheet=sheet if others else None)


def _choose_sheet(
    book: fastexcel.ExcelReader, path: Path, file: str, read: Read, expected: Collection[str]
) -> str:
    """The configured sheet, or else the first visible one with the most of the expected columns.

    If no sheet has any, it is the fullest, so that a cover sheet is passed over.
    """
    names, wanted = book.sheet_names, str(read.sheet)
    if read.sheet is None:
        check_extent(path, file, names)
        if len(names) == 1:
            return names[0]
        visible = [name for name in names if book.load_sheet(name, n_rows=0).visible == "visible"]
        return max(visible or names, key=lambda name: _fit(_head(book, name, 0), expected))
    if wanted not in names and wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        wanted = names[int(wanted) - 1]
    if wanted not in names:
        raise InputError(
            f"{file} has no sheet {read.sheet!r} (give a name, or a position from 1). "
            + suggest(wanted, names)
        )
    check_extent(path, file, [wanted])
    return wanted


def _fit(head: list[Row], expected: Collection[str]) -> tuple[int, int]:
    found = most_named(head, expected)
    return found, 0 if found else sum(bool(cell) for row in head for cell in row)


def _head(book: fastexcel.ExcelReader, sheet: str, skipped: int) -> list[Row]:
    top = book.load_sheet(
        sheet, header_row=None, skip_rows=0, n_rows=skipped + HEAD_ROWS, dtypes="string"
    )
    return list(top.to_polars().slice(skipped).fill_null("").rows())


def _body(
    book: fastexcel.ExcelReader, sheet: str, above: int, decimal_comma: bool | None
) -> tuple[pl.DataFrame, list[bool]]:
    """The cells, and for each column whether all its fractions were stored as numbers."""
    shown, exact, truth = (
        book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=kind).to_polars().slice(above)
        for kind in ("string", "float", "boolean")
    )
    columns = []
    for cells in shown:
        # Text such as 1.234 has a float too, but only a stored number or boolean has a truth value.
        stored = truth[cells.name].is_not_null() & ~cells.is_in(["true", "false"])
        columns.append((cells.set(stored, None), exact[cells.name].set(~stored, None)))
    body = [text.fill_null(_written(numbers, text, decimal_comma)) for text, numbers in columns]
    return pl.DataFrame(body), [not text.str.contains(_MARKED).any() for text, _ in columns]


def _written(numbers: pl.Series, beside: pl.Series, decimal_comma: bool | None) -> pl.Series:
    """Stored numbers in the spelling of the text beside them. fastexcel's own text is rounded."""
    written = numbers.cast(pl.String).str.strip_suffix(".0")
    if decimal_comma:
        return written.str.replace(".", ",", literal=True)
    if decimal_comma is None and beside.str.contains(_MARKED).any():
        # 0.5 would pass for proof that the 1,234 beside it is in thousands; 5e-1 proves nothing.
        return written.map_elements(_without_a_mark, pl.String)
    return written


def _without_a_mark(number: str) -> str:
    sign, digits, exponent = Decimal(number).as_tuple()
    return (
        f"{'-' if sign else ''}{''.join(map(str, digits))}e{exponent}" if "." in number else number
    )
