"""The coverage study: python -m benchmarks.coverage [SIMULATIONS]

Writes intervals.csv and false_alarms.csv beside this file, prints the summary that
docs/coverage.md shows, and exits with 1 if a target is missed. With 0 it only reads the files.
"""

import sys
from pathlib import Path

import polars as pl
from joblib import Parallel, delayed

from benchmarks import false_alarms as history
from benchmarks.coverage import weak_slices
from benchmarks.coverage.cases import CELLS
from benchmarks.coverage.intervals import cover
from benchmarks.coverage.summary import misses, summary

HERE = Path(__file__).parent


def history_alarms(seeds: int) -> list[dict[str, object]]:
    return [
        {
            "finding": record["finding"],
            "case": f"plain, {record['rows']} rows, prevalence {record['prevalence']}",
            "runs": record["runs"],
            "raised": record["alarms"],
        }
        for record in history.measure(seeds)
    ]


def main(simulations: int) -> int:
    if simulations:
        slices = [
            delayed(weak_slices.false_alarms)(*c, simulations // 2) for c in weak_slices.CASES
        ]
        jobs = {
            "intervals": [delayed(cover)(cell, simulations) for cell in CELLS],
            "false_alarms": [delayed(history_alarms)(simulations // 2), *slices],
        }
        for name, calls in jobs.items():
            parts = Parallel(n_jobs=-1, verbose=10)(calls)
            pl.DataFrame([row for part in parts for row in part]).write_csv(HERE / f"{name}.csv")
    intervals, alarms = (pl.read_csv(HERE / f"{n}.csv") for n in ("intervals", "false_alarms"))
    print(summary(intervals, alarms))
    missed = misses(intervals, alarms)
    print(*missed, sep="\n", file=sys.stderr)
    return int(bool(missed))


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 1000))
