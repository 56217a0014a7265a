"""Delta tables. Their folders also hold deleted rows, so only the log can say what is current."""

from pathlib import Path

import polars as pl

from evalpipe.config.dataset import Read
from evalpipe.data.readers.formats.columnar import open_columnar
from evalpipe.data.readers.pieces import SourceTable, missing_extra
from evalpipe.data.readers.spool import Spool

LOG = "_delta_log"


def open_delta(location: str, origin: str, read: Read) -> SourceTable:
    """From a copy of the current version, so that a write during the run changes nothing."""
    try:
        from deltalake.exceptions import DeltaError
    except ImportError:
        raise missing_extra(f"{origin} is a Delta table, which", "delta") from None
    spool = Spool()
    try:
        pl.scan_delta(location).sink_parquet(Path(spool))
    except DeltaError as error:
        raise OSError(str(error)) from None
    return open_columnar(spool, origin, read, parquet=True)
