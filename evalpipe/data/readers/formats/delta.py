"""Delta tables. Their folders also hold deleted rows, so only the log can say what is current."""

from pathlib import Path

from evalpipe.config.dataset import Read
from evalpipe.data.readers.formats.columnar import open_columnar
from evalpipe.data.readers.pieces import SourceTable, missing_extra
from evalpipe.data.readers.spool import Spool

LOG = "_delta_log"


def open_delta(location: str, origin: str, read: Read) -> SourceTable:
    """Open a copy of the current version, so that a write during the run changes nothing."""
    try:
        from deltalake import DeltaTable, QueryBuilder
    except ImportError:
        raise missing_extra(f"{origin} is a Delta table, which", "delta") from None
    import pyarrow as pa
    from pyarrow.parquet import ParquetWriter

    spool = Spool()
    # deltalake's own engine applies deletion vectors and column mapping under any path. With one
    # partition, it gives the rows in the same order every time.
    engine = QueryBuilder({"datafusion.execution.target_partitions": "1"})
    try:
        rows = engine.register("current", DeltaTable(location)).execute('SELECT * FROM "current"')
        batches = pa.RecordBatchReader.from_stream(rows)
        with ParquetWriter(Path(spool), batches.schema) as copy:
            for batch in batches:
                copy.write_batch(batch)
    except Exception as error:  # it raises plain ones too
        raise OSError(str(error)) from None
    return open_columnar(spool, origin, read, parquet=True)
