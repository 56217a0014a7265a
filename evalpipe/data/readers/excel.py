"""Excel sheets, as the text that a CSV would hold, with every digit of their numbers."""

from collections.abc import Collection
from decimal import Decimal
from pathlib import Path

import fastexcel
import polars as pl

from evalpipe.config.schema import Read
from evalpipe.data.parsing.numbers import uses_decimal_comma
from evalpipe.data.parsing.spelling import Spelling
from evalpipe.data.readers.header import HEAD_ROWS, Row, find_header, named, title_notes
from evalpipe.data.readers.pieces import FramePiece, SourceTable
from evalpipe.errors import InputError, suggest


def open_excel(path: Path, read: Read, expected: Collection[str]) -> SourceTable:
    try:
        return _open(fastexcel.read_excel(path), path.name, read, expected)
    except fastexcel.FastExcelError as error:
        cause = str(error).splitlines()[0]
        raise InputError(
            f"{path.name} cannot be read as an Excel workbook: {cause}. Save it again, with no "
            "password."
        ) from None


def _open(
    book: fastexcel.ExcelReader, file: str, read: Read, expected: Collection[str]
) -> SourceTable:
    sheet, skipped = _choose_sheet(book, file, read, expected), read.skip_rows or 0
    others = ", ".join(repr(name) for name in book.sheet_names if name != sheet)
    origin = f"{file}, sheet {sheet!r}" if others else file
    head = _head(book, sheet, skipped)
    columns, above = find_header(head, expected, read, origin)
    body, decimal_comma = _body(book, sheet, skipped + above, read.decimal_comma)
    if len(columns) != body.width:
        raise InputError(f"{origin} has {body.width} columns, but read.columns has {len(columns)}.")
    filled = body.select(pl.any_horizontal(pl.all().str.strip_chars() != "")).to_series()
    body = body.filter(filled).rename(dict(zip(body.columns, columns, strict=True)))
    piece = FramePiece(
        origin=origin,
        columns=columns,
        rows=body.height,
        spelling=Spelling.of(read, has_nulls=False, decimal_comma=decimal_comma),
        frame=body,
        row_numbers=(filled.arg_true() + skipped + above + 1).to_list(),
    )
    hint = f"read.sheet can choose another sheet: {others}." if others else ""
    return SourceTable(
        origin, [piece], notes=title_notes(head[: max(above - 1, 0)], origin), hint=hint
    )


def _choose_sheet(
    book: fastexcel.ExcelReader, file: str, read: Read, expected: Collection[str]
) -> str:
    """The configured sheet, or else the first that has the most of the expected columns."""
    names = book.sheet_names
    if read.sheet is None:

        def fit(name: str) -> int:
            return max((named(row, expected) for row in _head(book, name, 0)), default=-1)

        return max(names, key=fit) if len(names) > 1 else names[0]
    if str(read.sheet) in names:
        return str(read.sheet)
    if str(read.sheet).isdecimal() and 1 <= int(read.sheet) <= len(names):
        return names[int(read.sheet) - 1]
    raise InputError(
        f"{file} has no sheet {read.sheet!r} (read.sheet takes a name, or a position from 1). "
        + suggest(str(read.sheet), names)
    )


def _head(book: fastexcel.ExcelReader, sheet: str, skipped: int) -> list[Row]:
    top = book.load_sheet(
        sheet, header_row=None, skip_rows=0, n_rows=skipped + HEAD_ROWS, dtypes="string"
    )
    return list(top.to_polars().slice(skipped).fill_null("").rows())


def _body(
    book: fastexcel.ExcelReader, sheet: str, above: int, decimal_comma: bool | None
) -> tuple[pl.DataFrame, bool | None]:
    """The cells, and their decimal mark, which only numbers that were typed as text can show."""
    shown, exact, truth = (
        book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=kind).to_polars().slice(above)
        for kind in ("string", "float", "boolean")
    )
    columns = []
    for cells in shown:
        # Text such as 1.234 has a float too, but only a stored number or boolean has a truth value.
        stored = truth[cells.name].is_not_null() & ~cells.is_in(["true", "false"])
        columns.append((cells.set(stored, None), exact[cells.name].set(~stored, None)))
    if decimal_comma is None and columns:
        decimal_comma = uses_decimal_comma(pl.concat(text.unique() for text, _ in columns))
    body = [text.fill_null(_written(numbers, text, decimal_comma)) for text, numbers in columns]
    return pl.DataFrame(body), decimal_comma


def _written(numbers: pl.Series, beside: pl.Series, decimal_comma: bool | None) -> pl.Series:
    """Stored numbers in the spelling of the text beside them. fastexcel's own text is rounded."""
    written = numbers.cast(pl.String).str.strip_suffix(".0")
    if decimal_comma:
        return written.str.replace(".", ",", literal=True)
    if decimal_comma is None and beside.str.contains("[0-9],[0-9]").any():
        # 0.5 would pass for proof that the 1,234 beside it is in thousands; 5e-1 proves nothing.
        return written.map_elements(_without_a_mark, pl.String)
    return written


def _without_a_mark(number: str) -> str:
    sign, digits, exponent = Decimal(number).as_tuple()
    return f"{'-' * sign}{''.join(map(str, digits))}e{exponent}" if "." in number else number
