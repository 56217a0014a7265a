"""The coverage study: python -m benchmarks.coverage [SIMULATIONS [SEED]]

Writes intervals.csv and claims.csv beside this file, prints the tables that docs/coverage.md
shows, and exits with 1 if a target is missed. With 0 it only reads the files. Seed 0 is for the
published figures: tune a method on another.
"""

import math
import sys
from pathlib import Path

import polars as pl
from joblib import Parallel, delayed

from benchmarks.coverage.cases import CELLS
from benchmarks.coverage.claims import STUDIES
from benchmarks.coverage.intervals import cover
from benchmarks.coverage.summary import misses, summary

HERE = Path(__file__).parent


def main(simulations: int = 1000, seed: int = 0) -> int:
    jobs = {
        "intervals": [delayed(cover)(cell, simulations, seed) for cell in CELLS],
        "claims": [delayed(s.run)(math.ceil(simulations * s.effort), seed) for s in STUDIES],
    }
    for name, calls in jobs.items() if simulations else ():
        parts = Parallel(n_jobs=-1, verbose=10, batch_size=1)(calls)
        rows = [row for part in parts for row in part]
        pl.DataFrame(rows, infer_schema_length=None).write_csv(HERE / f"{name}.csv")
    tables = [pl.read_csv(HERE / f"{name}.csv", infer_schema_length=None) for name in jobs]
    print(summary(*tables))
    missed = misses(*tables)
    print(*missed, sep="\n", file=sys.stderr)
    return int(bool(missed))


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
