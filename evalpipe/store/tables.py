"""Records as frames, and frames as files."""

import json
from collections.abc import Sequence
from pathlib import Path
from types import UnionType
from typing import Any, get_args, get_origin

import polars as pl

from evalpipe.errors import OutputError
from evalpipe.results.record import Record
from evalpipe.store.atomic import replacing

# What a spreadsheet would run as a formula. A number, such as -1, is left alone.
_FORMULA = r"^\s*(?:[=@]|[-+][^\d.]|[-+][\d.]+\s*[^\d.\s])|^[\t\r]"


def write_table(table: pl.LazyFrame, path: Path, for_excel: bool = False) -> None:
    """Write CSV if the name ends in .csv, or else Parquet. `for_excel` adds a byte order mark."""
    with replacing(path) as draft:
        try:
            if path.suffix.lower() == ".csv":
                without_formulas(table).sink_csv(draft, include_bom=for_excel)
            else:
                table.sink_parquet(draft)
        except pl.exceptions.ComputeError as error:  # how polars tells of a failed write
            raise OutputError(f"Could not write {path}: {error}") from error


def without_formulas(table: pl.LazyFrame) -> pl.LazyFrame:
    """With an apostrophe before any text that a spreadsheet would run."""
    table = table.with_columns(pl.col(pl.Categorical, pl.Enum).cast(pl.String))
    names = pl.Series(table.collect_schema().names())
    quoted = dict(zip(names, names.str.replace(f"({_FORMULA})", "'${1}"), strict=True))
    return table.with_columns(pl.col(pl.String).str.replace(f"({_FORMULA})", "'${1}")).rename(
        quoted
    )


def as_frame(kind: type[Record], records: Sequence[Record]) -> pl.DataFrame:
    """Records as a frame, typed by their fields, so that types hold with no rows or only nulls.

    A map becomes a struct with a field for each key. Parameters, which have no one type, are JSON.
    """
    rows, columns = [record.model_dump(mode="json") for record in records], []
    for name, field in kind.model_fields.items():
        key = field.alias or name
        values = [row[key] for row in rows]
        if field.annotation == list[dict[str, Any]]:
            columns.append(pl.Series(key, list(map(json.dumps, values)), pl.String))
        else:
            columns.append(pl.Series(key, values, _dtype(field.annotation, values)))
    return pl.DataFrame(columns)


def _dtype(annotation: Any, maps: Sequence[Any] = ()) -> Any:
    inner = get_args(annotation)[0] if isinstance(annotation, UnionType) else annotation
    if get_origin(inner) is dict:
        keys = (key for each in maps for key in each or ())
        return pl.Struct(dict.fromkeys(keys, _dtype(get_args(inner)[1])))
    if get_origin(inner) in (list, tuple):
        return pl.List(_dtype(get_args(inner)[0]))
    if isinstance(inner, type) and issubclass(inner, Record):
        return pl.Struct({name: _dtype(f.annotation) for name, f in inner.model_fields.items()})
    return {float: pl.Float64, int: pl.Int64, bool: pl.Boolean}.get(inner, pl.String)
