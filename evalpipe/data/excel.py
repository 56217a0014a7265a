"""Excel sheets, read as the text a CSV export would hold, with numbers at full precision."""

from collections.abc import Collection
from pathlib import Path

import fastexcel
import polars as pl

from evalpipe.config.schema import Read
from evalpipe.data.header import HEAD_ROWS, find_header, title_notes
from evalpipe.data.pieces import FramePiece, Table
from evalpipe.data.spelling import Spelling
from evalpipe.errors import InputError, suggest


def open_excel(path: Path, read: Read, expected: Collection[str]) -> Table:
    skipped = read.skip_rows or 0
    try:
        book = fastexcel.read_excel(path)
        sheet = _sheet_name(read.sheet, book.sheet_names, path.name)
        cells = _cells(book, sheet).slice(skipped)
    except fastexcel.FastExcelError as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"{path.name} cannot be read as an Excel workbook: {cause}.") from None
    others = ", ".join(repr(name) for name in book.sheet_names if name != sheet)
    hint = f"Sheet {sheet!r} was read; read.sheet can choose {others}." if others else ""
    origin = f"{path.name}, sheet {sheet!r}" if others else path.name
    head = cells.head(HEAD_ROWS).fill_null("").rows()
    if others and not any(map(any, head)):
        raise InputError(f"{origin} is empty. {hint}")
    columns, above = find_header(head, expected, read, origin)
    if len(columns) != cells.width:
        raise InputError(
            f"{origin} has {cells.width} columns, but read.columns has {len(columns)}."
        )
    body = cells.slice(above)
    filled = body.select(pl.any_horizontal(pl.all().str.strip_chars() != "")).to_series()
    body = body.filter(filled).rename(dict(zip(body.columns, columns, strict=True)))
    piece = FramePiece(
        origin=origin,
        columns=columns,
        rows=body.height,
        spelling=Spelling.of(read, has_nulls=False),
        frame=body,
        row_numbers=(filled.arg_true() + skipped + above + 1).to_list(),
    )
    return Table(origin, [piece], notes=title_notes(head[: max(above - 1, 0)], origin), hint=hint)


def _sheet_name(chosen: str | int | None, names: list[str], file: str) -> str:
    if chosen is None:
        return names[0]
    if str(chosen) in names:
        return str(chosen)
    if isinstance(chosen, int) and 1 <= chosen <= len(names):
        return names[chosen - 1]
    raise InputError(
        f"{file} has no sheet {chosen!r} (read.sheet takes a name, or a position from 1). "
        + suggest(str(chosen), names)
    )


def _cells(book: fastexcel.ExcelReader, sheet: str) -> pl.DataFrame:
    shown = book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes="string").to_polars()
    exact = book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes="float").to_polars()
    # As text, fastexcel rounds numbers to nine decimals, which would tie small probabilities.
    return shown.select(
        pl.when(pl.col(name).cast(pl.Float64, strict=False) != exact[name])
        .then(exact[name].cast(pl.String))
        .otherwise(name)
        .alias(name)
        for name in shown.columns
    )
