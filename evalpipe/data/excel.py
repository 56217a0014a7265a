"""Excel sheets. Columns of numbers stay numbers; the rest are the text that a CSV would hold."""

from collections.abc import Collection
from pathlib import Path

import fastexcel
import polars as pl

from evalpipe.config.schema import Read
from evalpipe.data.header import HEAD_ROWS, Row, find_header, named, title_notes
from evalpipe.data.numbers import uses_decimal_comma
from evalpipe.data.pieces import FramePiece, Table
from evalpipe.data.spelling import Spelling
from evalpipe.errors import InputError, suggest


def open_excel(path: Path, read: Read, expected: Collection[str]) -> Table:
    try:
        return _open(fastexcel.read_excel(path), path.name, read, expected)
    except fastexcel.FastExcelError as error:
        cause = str(error).splitlines()[0]
        raise InputError(
            f"{path.name} cannot be read as an Excel workbook: {cause}. Save it again, with no "
            "password."
        ) from None


def _open(book: fastexcel.ExcelReader, file: str, read: Read, expected: Collection[str]) -> Table:
    sheet, skipped = _choose_sheet(book, file, read, expected), read.skip_rows or 0
    others = ", ".join(repr(name) for name in book.sheet_names if name != sheet)
    origin = f"{file}, sheet {sheet!r}" if others else file
    head = _head(book, sheet, skipped)
    columns, above = find_header(head, expected, read, origin)
    body = _body(book, sheet, skipped + above)
    if len(columns) != body.width:
        raise InputError(f"{origin} has {body.width} columns, but read.columns has {len(columns)}.")
    filled = body.select(pl.any_horizontal(pl.all().cast(str).str.strip_chars() != "")).to_series()
    body = body.filter(filled).rename(dict(zip(body.columns, columns, strict=True)))
    typed_in = [
        cell for row in body.select(pl.col(pl.String)).head(HEAD_ROWS).rows() for cell in row
    ]
    piece = FramePiece(
        origin=origin,
        columns=columns,
        rows=body.height,
        spelling=Spelling.of(read, has_nulls=False, decimal_comma=uses_decimal_comma(typed_in)),
        frame=body,
        row_numbers=(filled.arg_true() + skipped + above + 1).to_list(),
    )
    hint = f"read.sheet can choose another sheet: {others}." if others else ""
    return Table(origin, [piece], notes=title_notes(head[: max(above - 1, 0)], origin), hint=hint)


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
    if isinstance(read.sheet, int) and 1 <= read.sheet <= len(names):
        return names[read.sheet - 1]
    raise InputError(
        f"{file} has no sheet {read.sheet!r} (read.sheet takes a name, or a position from 1). "
        + suggest(str(read.sheet), names)
    )


def _head(book: fastexcel.ExcelReader, sheet: str, skipped: int) -> list[Row]:
    top = book.load_sheet(
        sheet, header_row=None, skip_rows=0, n_rows=skipped + HEAD_ROWS, dtypes="string"
    )
    return list(top.to_polars().slice(skipped).fill_null("").rows())


def _body(book: fastexcel.ExcelReader, sheet: str, above: int) -> pl.DataFrame:
    shown, exact = (
        book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=kind).to_polars().slice(above)
        for kind in ("string", "float")
    )
    filled = [index for index, column in enumerate(shown) if column.count()]
    numeric = set()
    # fastexcel logs a warning for each empty column whose type it is asked for.
    if filled:
        guessed = book.load_sheet(
            sheet,
            header_row=None,
            skip_rows=above,
            schema_sample_rows=None,
            use_columns=lambda column: column.index in filled,
        )
        numeric = {c.index for c in guessed.selected_columns if c.dtype in ("float", "int")}
    return pl.DataFrame(
        _column(text, exact[text.name], numeric=index in numeric)
        for index, text in enumerate(shown)
    )


def _column(shown: pl.Series, exact: pl.Series, *, numeric: bool) -> pl.Series:
    if numeric:
        whole = ((exact == exact.round()) & (exact.abs() < 2**53)).all()
        return exact.cast(pl.Int64) if whole else exact
    # As text, fastexcel rounds numbers to nine decimals, which would tie small probabilities.
    rounded = (shown.cast(pl.Float64, strict=False) != exact).fill_null(False)
    return exact.cast(pl.String).zip_with(rounded, shown)
