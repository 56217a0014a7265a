"""Whole-process time and memory against the peers: python -m benchmarks.speed [REPEATS]

Prints the tables of docs/performance.md, and exits with 1 if a target is missed. evalpipe and the
peers each get an environment of their own, kept with the data in benchmarks/.work. Linux only.
"""

import os
import shutil
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from multiprocessing import Pool
from pathlib import Path

import psutil

from benchmarks.speed.inputs import scored_config

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
WORK = HERE.parent / ".work"
M, GIB = 1_000_000, 2**30


@dataclass(frozen=True)
class Cost:
    seconds: float
    memory: int
    page: int  # the size of the report, if there is one


def measure(command: list[object]) -> Cost:
    """Memory is the peak of the sum over the process and its children."""
    shutil.rmtree(WORK / "reports", ignore_errors=True)  # no history, and a cold fit cache
    environment = os.environ | {"DO_NOT_TRACK": "1"}
    started, peak = time.perf_counter(), 0
    process = psutil.Popen(
        [*map(str, command)], cwd=WORK, env=environment, stdout=subprocess.DEVNULL
    )
    family, polls = [process], 0
    while process.poll() is None:
        try:
            if polls % 10 == 0:
                family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family))
        except psutil.Error:
            family = [process]
        polls += 1
        time.sleep(0.02)
    if process.returncode:
        sys.exit(f"{command} exited with {process.returncode}")
    seconds = time.perf_counter() - started
    pages = [page.stat().st_size for page in (WORK / "reports").glob("*.html")]
    return Cost(seconds, peak, max(pages, default=0))


def install(name: str, *requirements: object) -> Path:
    """The folder of programs in an environment that holds these and nothing else."""
    uv, folder = [shutil.which("uv") or "uv", "--quiet", "--no-config"], WORK / name
    if not folder.exists():
        subprocess.run([*uv, "venv", "--python", sys.executable, folder], check=True)
    options = ["--compile-bytecode", "--python", folder, "--reinstall-package", "evalpipe"]
    subprocess.run([*uv, "pip", "install", *map(str, [*options, *requirements])], check=True)
    return folder / "bin"


def commands() -> dict[str, list[object]]:
    own, peers = install("own", ROOT), install("peers", "-r", HERE / "peers" / "requirements.txt")
    sizes = [(M, False), (10 * M, False), (10 * M, True), (30 * M, False), (100 * M, False)]
    with Pool(1) as pool:  # so that making the data leaves this process small
        one, ten, wide, thirty, hundred = pool.starmap(scored_config, [(WORK, *s) for s in sizes])

    def ours(config: Path) -> list[object]:
        return [own / "evalpipe", "run", config, "--quiet"]

    def peer(script: str, rows: int = 0) -> list[object]:
        data = [WORK / f"scores-{rows}-0.parquet"] if rows else []
        return [peers / "python", HERE / "peers" / f"{script}.py", *data]

    return {
        "breast cancer": ours(ROOT / "configs" / "breast_cancer.yaml"),
        # Beside the peers, scikit-learn would import pandas, which would flatter the ratio.
        "its floor": [own / "python", HERE / "forest_floor.py"],
        "Evidently, one forest": peer("evidently_report"),
        "--help": [own / "evalpipe", "--help"],
        "1M rows": ours(one),
        "Evidently, 1M": peer("evidently_report", M),
        "10M rows": ours(ten),
        "scikit-learn, 10M": peer("sklearn_metrics", 10 * M),
        "10M, reading and statistics": [own / "python", HERE / "statistics_only.py", ten],
        "rapidstats, 10M": peer("rapidstats_metrics", 10 * M),
        "10M, two models, three slices": ours(wide),
        "30M rows": ours(thirty),
        "100M rows": ours(hundred),
    }


# What is measured, what it is set against, the largest ratio allowed, and the most memory.
TARGETS = [
    ("breast cancer", "its floor", 1.6, None),
    ("breast cancer", "Evidently, one forest", 0.75, None),
    ("1M rows", "Evidently, 1M", 0.25, None),
    ("10M rows", "scikit-learn, 10M", 0.25, GIB),
    ("10M, reading and statistics", "rapidstats, 10M", 1, None),
    ("10M, two models, three slices", "10M rows", 3, None),
    ("100M rows", "10M rows", 12, 2 * GIB),
    ("--help", "its floor", 0.15, None),
]


def main(repeats: int) -> int:
    WORK.mkdir(exist_ok=True)
    work = commands()
    rounds = [{name: measure(command) for name, command in work.items()} for _ in range(repeats)]
    costs = {
        name: Cost(
            statistics.median(each[name].seconds for each in rounds),
            max(each[name].memory for each in rounds),
            rounds[0][name].page,
        )
        for name in work
    }
    print(
        "| Work | Time | Against | Its time | Ratio | Target | Met |", "| --- " * 7 + "|", sep="\n"
    )
    missed = 0
    for name, other, most, memory in TARGETS:
        ours, theirs = costs[name], costs[other]
        ratio = ours.seconds / theirs.seconds
        met = ratio <= most and ours.memory <= (memory or ours.memory)
        missed += not met
        target = f"{most}×" + (f", in {memory // GIB} GiB" if memory else "")
        print(
            f"| {name} | {ours.seconds:.2f} s | {other} | {theirs.seconds:.2f} s | {ratio:.2f}× "
            f"| {target} | {'yes' if met else 'no'} |"
        )
    print("", "| Work | Time | Peak memory | Page |", "| --- " * 4 + "|", sep="\n")
    for name, cost in costs.items():
        if cost.page:
            memory, page = f"{cost.memory / 2**20:,.0f} MiB", f"{cost.page / 1000:,.0f} KB"
            print(f"| {name} | {cost.seconds:.1f} s | {memory} | {page} |")
    return int(bool(missed))


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 5))
