"""Real rows to resample. The table sits beside the checkout; without it, its studies are left out.

It is NannyML's US Census employment example, which docs/performance.md describes.
"""

from functools import cache
from pathlib import Path

import numpy as np
import polars as pl

CENSUS = Path(__file__).parents[3] / "shared" / "data" / "census_employment.parquet"


@cache
def _first_year() -> pl.DataFrame:
    table = pl.read_parquet(CENSUS).filter(batch=0).drop("batch", "year")
    return table.rename({"employed": "y", "predicted_probability": "s"}).cast({"s": pl.Float64})


def census(random: np.random.Generator, rows: int) -> dict[str, np.ndarray]:
    """Rows of 2015 drawn without replacement: the label `y`, the score `s` and 16 features."""
    table = _first_year()
    drawn = table[random.choice(table.height, rows, replace=False)]
    return {column.name: column.to_numpy(writable=True) for column in drawn}


def calibrated_census(random: np.random.Generator, rows: int) -> dict[str, np.ndarray]:
    """The same with labels drawn from the scores, so that the model is right about every row."""
    columns = census(random, rows)
    return columns | {"y": random.random(rows) < columns["s"]}
