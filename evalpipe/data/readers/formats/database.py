"""SQL queries. No part of the connection's password leaves this module."""

import re
import sqlite3
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

import polars as pl

from evalpipe.data.readers.pieces import column_names, missing_extra
from evalpipe.errors import InputError, Problem

_AT = ("dataset", "connection")
_BATCH_ROWS = 100_000
# By PostgreSQL's type ids. Every other type stays the text that the server writes.
_BOOLEAN, _NUMBERS = (
    16,
    {20: pl.Int64, 21: pl.Int64, 23: pl.Int64, 700: pl.Float64, 701: pl.Float64},
)


def run_query(query: str, connection: str, folder: Path) -> tuple[pl.DataFrame, str]:
    """The query's rows, and a description of their source that is safe to show."""
    # SQLAlchemy's URIs name a driver after a plus sign, which we have no use for.
    if not (parts := re.fullmatch(r"(\w+)(?:\+\w+)?://(.*)", connection.strip())):
        raise InputError(
            "Expected a URI, such as postgresql://user:${PASSWORD}@host/database or "
            "sqlite://scores.db.",
            _AT,
        )
    system, address = parts.groups()
    try:
        if system == "sqlite":
            rows = _from_sqlite(query, _sqlite_file(address, folder))
        elif system in ("postgres", "postgresql"):
            rows = _from_postgresql(query, f"{system}://{address}")
        else:
            rows = _from_connectorx(query, f"{system}://{address}")
    except ImportError:
        raise missing_extra(f"A {system} query", "sql") from None
    except (KeyboardInterrupt, SystemExit, InputError):
        raise
    except BaseException as error:  # a panic in connectorx is not an Exception
        cause = " ".join(_without_password(str(error), address).split()).rstrip(".")
        message = f"The query failed: {cause}. Check dataset.query and dataset.connection."
        problem = Problem(message, ("dataset", "query"), shared="The query failed.")
        raise InputError([problem]) from None
    return rows, f"a {system} query"


def _from_sqlite(query: str, file: Path) -> pl.DataFrame:
    """The query's rows. SQLite types each value, so a column takes the type that fits all."""
    with closing(sqlite3.connect(f"{file.as_uri()}?mode=ro", uri=True)) as connection:
        return _fetched(connection.execute(query))


def _from_postgresql(query: str, uri: str) -> pl.DataFrame:
    import psycopg
    from psycopg.adapt import AdaptersMap
    from psycopg.types.string import TextLoader

    as_text = AdaptersMap()
    as_text.register_loader(0, TextLoader)
    with closing(psycopg.connect(uri, context=as_text, client_encoding="utf8")) as connection:
        connection.execute("SET DateStyle TO ISO")
        cursor = connection.execute(query.encode())
        rows, kinds = _fetched(cursor), [each.type_code for each in cursor.description or ()]
    return rows.with_columns(
        column.cast(str) == "t" if kind == _BOOLEAN else column.cast(_NUMBERS.get(kind, pl.String))
        for column, kind in zip(rows, kinds, strict=True)
    )


def _from_connectorx(query: str, uri: str) -> pl.DataFrame:
    import connectorx

    rows = connectorx.read_sql(uri, query.strip().rstrip(";"), return_type="arrow")
    return pl.DataFrame(rows.rename_columns(column_names(rows.column_names)))


def _fetched(cursor: Any) -> pl.DataFrame:
    if not cursor.description:
        raise ValueError("it gives no rows")
    names = column_names(column[0] for column in cursor.description)
    batches = [pl.DataFrame(schema=dict.fromkeys(names, pl.Null))]
    while rows := cursor.fetchmany(_BATCH_ROWS):
        batches.append(pl.DataFrame(list(map(_column, names, zip(*rows, strict=True)))))
    return pl.concat(batches, how="vertical_relaxed")


def _column(name: str, values: Iterable[Any]) -> pl.Series:
    kinds = set(map(type, values := list(values))) - {type(None)}
    if kinds == {int, float}:
        return pl.Series(name, values, pl.Float64)
    return pl.Series(
        name, [v if v is None else str(v) for v in values] if len(kinds) > 1 else values
    )


def _sqlite_file(address: str, folder: Path) -> Path:
    # Some tools read sqlite:///a.db as absolute, and SQLAlchemy as relative. Either is taken.
    for path in (folder / address, folder / address.lstrip("/")):
        if path.is_file():
            return path.resolve()
    raise InputError.shareable(
        "The SQLite file does not exist. Its path is relative to the config.", _AT
    )


def _without_password(message: str, address: str) -> str:
    passwords = re.findall(r"^[^:@/]*:(.+)@", address)
    passwords += re.findall(r"(?i)(?:password|pwd)=([^&;]+)", address)
    for password in passwords:
        # With an unescaped @ or / in it, the driver takes parts of it for the host or database.
        forms = {password, unquote(password), quote(password), *re.split(r"[@/:?#]", password)}
        for form in sorted(filter(None, forms), key=len, reverse=True):
            message = message.replace(form, "***")
    return message
