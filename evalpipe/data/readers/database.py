"""SQL through connectorx. No part of the connection's password leaves this module."""

import re
from pathlib import Path
from urllib.parse import quote, unquote

import polars as pl

from evalpipe.data.readers.pieces import column_names
from evalpipe.errors import InputError

_AT = ("dataset", "connection")


def run_query(query: str, connection: str, folder: Path) -> tuple[pl.DataFrame, str]:
    """The query's rows, and a description of their source that is safe to show."""
    try:
        import connectorx
        import pyarrow  # type: ignore[import-untyped]  # noqa: F401
    except ImportError:
        raise InputError(
            "SQL needs an extra: pip install 'evalpipe[sql]'.", ("dataset", "query")
        ) from None
    # SQLAlchemy's URIs name a driver after a plus sign, which connectorx has no use for.
    if not (parts := re.fullmatch(r"(\w+)(?:\+\w+)?://(.*)", connection.strip())):
        raise InputError(
            "Expected a URI, such as postgresql://user:${PASSWORD}@host/database or "
            "sqlite://scores.db.",
            _AT,
        )
    system, address = parts.groups()
    if system == "sqlite":
        address = quote(_sqlite_file(address, folder).as_posix())
    try:
        rows = connectorx.read_sql(
            f"{system}://{address}", query.strip().rstrip(";"), return_type="arrow"
        )
    except BaseException as error:
        # A panic in connectorx, as on a column type that it lacks, is not an Exception.
        if isinstance(error, KeyboardInterrupt | SystemExit):
            raise
        cause = " ".join(_without_password(str(error), address).split()).rstrip(".")
        raise InputError(
            f"The query failed: {cause}. Check dataset.query and dataset.connection.",
            ("dataset", "query"),
        ) from None
    return pl.DataFrame(rows.rename_columns(column_names(rows.column_names))), f"a {system} query"


def _sqlite_file(address: str, folder: Path) -> Path:
    # connectorx reads sqlite:///a.db as absolute, SQLAlchemy as relative: either is taken.
    for path in (folder / address, folder / address.lstrip("/")):
        if path.is_file():
            return path.resolve()
    raise InputError("The SQLite file does not exist. Its path is relative to the config.", _AT)


def _without_password(message: str, address: str) -> str:
    passwords = re.findall(r"^[^:@/]*:(.+)@", address)
    passwords += re.findall(r"(?i)(?:password|pwd)=([^&;]+)", address)
    for password in passwords:
        # With an unescaped @ or / in it, the driver takes parts of it for the host or database.
        forms = {password, unquote(password), quote(password), *re.split(r"[@/:?#]", password)}
        for form in sorted(filter(None, forms), key=len, reverse=True):
            message = message.replace(form, "***")
    return message
