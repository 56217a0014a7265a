"""Every stored run's estimates as one table, for a dashboard."""

from pathlib import Path

import polars as pl

from evalpipe.errors import InputError
from evalpipe.results.figures import Estimate
from evalpipe.store.history import stored_runs
from evalpipe.store.tables import as_frame, write_table


def export_history(folder: Path, path: Path, notes: list[str]) -> int:
    """Write the estimates of the folder's runs to `path`, and return the number of runs."""
    frames = [
        as_frame(Estimate, run.estimates)
        .select(
            pl.lit(run.name).alias("report"),
            pl.lit(run.run.id).alias("run"),
            pl.lit(run.date).alias("as_of"),
            pl.lit(run.verdict, pl.String).alias("verdict"),
            pl.all(),
        )
        .head(len(run.estimates))
        for run in stored_runs(folder, notes)
    ]
    if not frames:
        raise InputError(f"{folder} holds no stored run. Name the folder that `run` wrote to.")
    write_table(pl.concat(frames).lazy(), path)
    return len(frames)
