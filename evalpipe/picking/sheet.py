"""The labelling sheet: written for a spreadsheet, and read back for a further round."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from evalpipe.config.dataset import Read
from evalpipe.data.parsing.escaping import escape_ids, unescape_ids
from evalpipe.data.parsing.spelling import Spelling, as_key, text
from evalpipe.data.readers.columns import read_piece, stacked
from evalpipe.data.readers.files import open_files
from evalpipe.data.readers.pieces import matching
from evalpipe.errors import InputError
from evalpipe.numbers import counted
from evalpipe.store.atomic import replacing
from evalpipe.store.tables import without_formulas

FORMATS = (".csv", ".xlsx", ".parquet")
_MATCH = "__match"


def write_sheet(sheet: pl.DataFrame, path: Path) -> None:
    """In the format that the name ends in. The first column holds the ids."""
    if path.suffix.lower() != ".csv" and (ids := sheet.to_series()).dtype == pl.String:
        # Reading a sheet takes one apostrophe off an id, whatever the format.
        sheet = sheet.with_columns(ids.str.replace("^'", "''"))
    with replacing(path) as draft:
        if path.suffix.lower() == ".parquet":
            sheet.write_parquet(draft)
            return
        # As text, no id loses a digit, and no time its zone.
        sheet = sheet.with_columns(_as_text(x) for x in sheet if not x.dtype.is_float())
        if path.suffix.lower() == ".xlsx":
            from xlsxwriter import Workbook

            with Workbook(draft, {"strings_to_formulas": False, "strings_to_urls": False}) as book:
                sheet.write_excel(book, dtype_formats={pl.Float64: "General"}, freeze_panes="A2")
            return
        sheet = sheet.with_columns(escape_ids(sheet.to_series().cast(pl.String)))
        written = without_formulas(sheet.lazy()).collect().write_csv(float_scientific=False)
        # Excel reads UTF-8 only after a byte order mark.
        draft.write_bytes(written.encode("ascii" if written.isascii() else "utf-8-sig"))


def _as_text(values: pl.Series) -> pl.Series:
    if values.dtype.is_nested():
        return pl.Series(values.name, [x and str(x) for x in values.to_list()], pl.String)
    return values.cast(pl.String)


def read_sheet(path: Path, read: Read, needed: Sequence[str]) -> pl.DataFrame | None:
    """An earlier round's sheet, as text. It is None if the file lacks any `needed` column."""
    table = open_files(str(path.absolute()), path.parent, read, needed)
    if not all(found := [matching(name, table.columns) for name in needed]):
        return None
    frame = stacked([read_piece(each, dict.fromkeys(table.columns)) for each in table.pieces])
    frame = frame.rename({own[0]: name for own, name in zip(found, needed, strict=True)})
    return pl.DataFrame(text(_as_text(x) if x.dtype.is_nested() else x, Spelling()) for x in frame)


def with_earlier_work(
    sheet: pl.DataFrame, earlier: pl.DataFrame, labels: Sequence[str], name: str
) -> pl.DataFrame:
    """The sheet with an earlier one's `labels` and added columns. Its rows come first."""
    id = sheet.columns[0]
    kept = [x for x in earlier.columns if x in labels or not matching(x, sheet.columns)]
    earlier = earlier.select(_comparable(unescape_ids(earlier[id])), *kept)
    earlier = earlier.filter(pl.any_horizontal(pl.col(_MATCH, *kept).is_not_null()))
    sheet = sheet.with_columns(_comparable(sheet[id]))
    worked = earlier.filter(pl.any_horizontal(pl.col(kept).is_not_null()))
    if lost := worked.join(sheet, _MATCH, how="anti").height:
        raise InputError(
            f"{name} has {counted(lost, 'labelled row')} that this pick leaves out. To keep them, "
            "use the same data, config and seed, and a budget that is no smaller. To start "
            "afresh, move that file away."
        )
    if worked[_MATCH].is_duplicated().any():
        raise InputError(f"An id is labelled twice in {name}. Remove one of its rows.")
    place = earlier.select(_MATCH).with_row_index("__place").unique(_MATCH, keep="first")
    joined = sheet.drop(labels).join(worked, _MATCH, how="left", maintain_order="left")
    joined = joined.join(place, _MATCH, how="left", maintain_order="left")
    joined = joined.sort("__place", nulls_last=True, maintain_order=True)
    return joined.select(*dict.fromkeys([*sheet.columns, *kept])).drop(_MATCH)


def _comparable(ids: pl.Series) -> pl.Series:
    """Equal for 007 and the 7 that a spreadsheet made of it."""
    keys = as_key(ids, Spelling())
    return keys.cast(pl.Int64, strict=False).cast(pl.String).fill_null(keys).alias(_MATCH)
