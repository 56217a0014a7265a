"""How often `weak-slice` is raised when the levels are assigned at random."""

import numpy as np
import polars as pl

import evalpipe
from benchmarks.coverage.cases import SCORE, Cell, simulate
from evalpipe.data.tables import GROUP, LABEL, WEIGHT

# Each is a cell and the number of levels in each of its slices.
CASES = [
    (Cell("plain", 500, 0.3, 0.8), (2,)),
    (Cell("plain", 5000, 0.1, 0.9), (3, 40)),
    (Cell("weighted", 2000, 0.1, 0.8), (10,)),
    (Cell("grouped", 2000, 0.3, 0.8, 10), (5,)),
]


def false_alarms(cell: Cell, levels: tuple[int, ...], seeds: int) -> list[dict[str, object]]:
    raised = 0
    for seed in range(seeds):
        random = np.random.default_rng(seed)
        rows: pl.DataFrame = simulate(cell, random)[0].partitions[0]()
        # Whole groups share a level, which is the harder case.
        unit = rows[GROUP].to_numpy() if GROUP in rows else np.arange(cell.rows)
        results = evalpipe.evaluate(
            rows[LABEL],
            rows[SCORE],
            weight=rows.get_column(WEIGHT, default=None),
            group=rows.get_column(GROUP, default=None),
            slices={
                f"of {n}": random.integers(n, size=cell.rows)[unit].astype(str) for n in levels
            },
            thresholds=[cell.prevalence],
            intervals={"replicates": 100},  # the test uses none
        )
        raised += "weak-slice" in results.findings["code"]
    case = f"{cell.design}, {cell.rows} rows, {' and '.join(map(str, levels))} levels"
    return [{"finding": "weak-slice", "case": case, "runs": seeds, "raised": raised}]
