"""Whole-process time and memory against the peers: python -m benchmarks.speed [REPEATS]

Prints the tables of docs/performance.md, and exits with 1 if a target is missed. evalpipe and the
peers each get an environment of their own, kept with the data in benchmarks/.work. Linux only.
`--only markets census` measures just the rows whose work has one of those words in its name.
"""

import argparse
import os
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from multiprocessing import Pool
from pathlib import Path
from statistics import median

import psutil

from benchmarks.speed.directions import make_jobs
from benchmarks.speed.expectations import error_table
from benchmarks.speed.inputs import scored_config

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
WORK = HERE.parent / ".work"
_NO_TELEMETRY = "DO_NOT_TRACK", "NML_DISABLE_USAGE_LOGGING", "NML_DISABLE_USER_ANALYTICS"
# A copy, since starting a Dask cluster writes limits on threads and on malloc into os.environ.
_ENVIRONMENT = os.environ | dict.fromkeys(_NO_TELEMETRY, "1")
M, GIB = 1_000_000, 2**30
LONG_SECONDS = 45  # a peer that takes longer is run in the first round alone


@dataclass(frozen=True)
class Cost:
    seconds: float
    memory: int


def measure(command: list[object]) -> Cost:
    """Memory is the peak of the sum over the process and its children."""
    shutil.rmtree(WORK / "reports", ignore_errors=True)  # no history, and a cold fit cache
    started, peak = time.perf_counter(), 0
    process = psutil.Popen(
        [*map(str, command)],
        cwd=WORK,
        env=_ENVIRONMENT,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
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
    return Cost(time.perf_counter() - started, peak)


def install(name: str, *requirements: object) -> Path:
    """The folder of programs in an environment that holds these and nothing else."""
    uv, folder = [shutil.which("uv") or "uv", "--quiet", "--no-config"], WORK / name
    if not folder.exists():
        subprocess.run([*uv, "venv", "--python", sys.executable, folder], check=True)
    options = ["--compile-bytecode", "--python", folder, "--reinstall-package", "evalpipe"]
    subprocess.run([*uv, "pip", "install", *map(str, [*options, *requirements])], check=True)
    return folder / "bin"


def commands(names: set[str], census: Path | None) -> dict[str, list[object]]:
    """The command for each of these names, with its data and its environment made."""
    own = install("own", ROOT)
    with Pool(1) as pool:  # so that making the data leaves this process small
        ten = pool.apply(scored_config, (WORK, 10 * M))
        hundred = pool.apply(scored_config, (WORK, 100 * M)) if "100M rows" in names else ten
        jobs = pool.apply(make_jobs, (WORK, census))
    if "30 earlier runs" in names and not (WORK / "histories").exists():
        script = [own / "python", HERE / "histories.py", jobs / "small.yaml", WORK / "histories"]
        subprocess.run(script, check=True)

    def ours(config: Path | str, *options: object) -> list[object]:
        path = jobs / f"{config}.yaml" if isinstance(config, str) else config
        return [own / "evalpipe", "run", path, "--quiet", *options]

    def peer(script: str, *data: Path, environment: str = "peers") -> list[object]:
        return [WORK / environment / "bin/python", HERE / "peers" / f"{script}.py", *data]

    def after(runs: int) -> list[object]:  # a retry each time, so that the history stays as it is
        return ours("small", "--out", WORK / f"histories/{runs}", "--as-of", "2025-01-01")

    scores = WORK / f"scores-{10 * M}-0.parquet"
    sheet = "--budget", 1000, "--out", WORK / "reports/sheet.csv"
    work = {
        "10M rows": ours(ten),
        "scikit-learn's bare metrics": peer("sklearn_metrics", scores),
        "rapidstats, with curves": peer("rapidstats_metrics", scores),
        "100M rows": ours(hundred),
        "10,000 rows": ours("small"),
        # Beside the peers, scikit-learn would import pandas, which would flatter these ratios.
        "`import sklearn.metrics`": [own / "python", "-c", "import sklearn.metrics"],
        "breast cancer": ours(ROOT / "configs" / "breast_cancer.yaml"),
        "its floor": [own / "python", HERE / "forest_floor.py"],
        "50,000 rows of 1,000 classes": ours("images"),
        "scikit-learn's metrics of classes": peer("sklearn_classes", *jobs.glob("images/*")),
        "20 models": ours("models20"),
        "one model": ours("models1"),
        "`pick` from 10M rows": [own / "evalpipe", "pick", jobs / "pool.yaml", *sheet],
        "the report on them": ours("pool"),
        "1,000 classes": ours("classes1000"),
        "100 classes": ours("classes100"),
        "1M keyed rows in 300 files": ours("keyed300"),
        "one keyed file": ours("keyed1"),
        "200,000 rows in 2,000 CSV files": ours("csv2000"),
        "one CSV file": ours("csv1"),
        "40 markets": ours("markets"),
        "one market": ours("market"),
        "drift of 30 features": ours("drift"),
        "Evidently's drift preset": peer("evidently_drift", *sorted(jobs.glob("wide?/*"))),
        "segments in 1M rows": ours("segments"),
        "the plain report": ours("wide"),
        "1,000 earlier runs": after(1000),
        "30 earlier runs": after(30),
        "census batches": ours("census", "--out", WORK / "census"),
        "NannyML": peer("nannyml_census", *jobs.glob("census/*"), environment="nannyml"),
    }
    work = {name: command for name, command in work.items() if name in names}
    if any(command[0] == WORK / "peers/bin/python" for command in work.values()):
        install("peers", "-r", HERE / "peers" / "requirements.txt")
    if "NannyML" in work:
        install("nannyml", "nannyml>=0.13,<0.14", "statsmodels")
    return work


# What is measured, what it is set against, the largest ratio allowed, and the most memory.
TARGETS = [
    ("10M rows", "scikit-learn's bare metrics", 0.15, GIB),
    ("10M rows", "rapidstats, with curves", 0.7, GIB),
    ("100M rows", "10M rows", 12, 2 * GIB),
    ("`pick` from 10M rows", "the report on them", 1, None),
    ("10,000 rows", "`import sklearn.metrics`", 1.4, None),
    ("breast cancer", "its floor", 1.35, None),
    ("50,000 rows of 1,000 classes", "scikit-learn's metrics of classes", 0.12, 1.5 * GIB),
    ("1,000 classes", "100 classes", 12, 2 * GIB),
    ("20 models", "one model", 2.5, None),
    ("1M keyed rows in 300 files", "one keyed file", 2, None),
    ("200,000 rows in 2,000 CSV files", "one CSV file", 3, None),
    ("40 markets", "one market", 7, None),
    ("drift of 30 features", "Evidently's drift preset", 0.25, None),
    ("census batches", "NannyML", 0.6, None),
    ("segments in 1M rows", "the plain report", 3, None),
    ("1,000 earlier runs", "30 earlier runs", 1.2, None),
    ("two Dask workers", "one worker", 1, None),
]


def on_cluster(workers: int) -> Cost:
    """In this environment, since a cluster needs the same versions everywhere."""
    from distributed import LocalCluster

    local = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    }
    with LocalCluster(n_workers=workers, threads_per_worker=1, **local) as cluster:
        program, config = Path(sys.executable).with_name("evalpipe"), WORK / "jobs/forests.yaml"
        return measure(
            [program, "run", config, "--quiet", "--scheduler", cluster.scheduler_address]
        )


def one_round(
    work: dict[str, list[object]], has_cluster: bool, first: dict[str, Cost]
) -> dict[str, Cost]:
    shutil.rmtree(WORK / "census", ignore_errors=True)
    costs = {}
    for name, command in work.items():
        is_peer = Path(str(command[0])).name == "python"
        is_known = is_peer and name in first and first[name].seconds > LONG_SECONDS
        costs[name] = first[name] if is_known else measure(command)
        print(f"{name}: {costs[name].seconds:.1f} s", file=sys.stderr)
    if has_cluster:
        costs |= {"two Dask workers": on_cluster(2), "one worker": on_cluster(1)}
    return costs


def main(repeats: int, census: Path | None, only: list[str]) -> int:
    WORK.mkdir(exist_ok=True)
    has_census = census or (WORK / "jobs/census").exists()
    rows = [row for row in TARGETS if any(word in row[0] for word in only)]
    rows = [row for row in rows if has_census or row[1] != "NannyML"]
    if not rows:
        sys.exit("No row has such a name. The census batches need --census.")
    names = {name for row in rows for name in row[:2]}
    work, rounds = commands(names, census), []
    for _ in range(repeats):
        rounds.append(one_round(work, "one worker" in names, rounds[0] if rounds else {}))
    heads = "| Work | Time | Memory | Against | Its time | Ratio (range) | Target | Met |"
    print(heads, "| --- " * 8 + "|", sep="\n")
    missed = 0
    for name, other, most, memory in rows:
        ours, theirs = ([each[key].seconds for each in rounds] for key in (name, other))
        ratios = [a / b for a, b in zip(ours, theirs, strict=True)]
        peak = max(each[name].memory for each in rounds)
        met = median(ratios) <= most and peak <= (memory or peak)
        missed += not met
        target = f"{most}×" + (f", in {memory / GIB:g} GiB" if memory else "")
        print(
            f"| {name} | {median(ours):.1f} s | {peak / 2**20:,.0f} MiB | {other} "
            f"| {median(theirs):.1f} s | {median(ratios):.2f}× "
            f"({min(ratios):.2f}–{max(ratios):.2f}) "
            f"| {target} | {'yes' if met else '**no**'} |"
        )
    if "NannyML" in work:
        print("", error_table(WORK / "census/census.json", WORK / "cbpe.csv"), sep="\n")
    return int(bool(missed))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repeats", type=int, nargs="?", default=3)
    parser.add_argument("--census", type=Path, help="NannyML's US Census employment table")
    parser.add_argument("--only", nargs="+", default=[""], metavar="WORD", help="rows to measure")
    sys.exit(main(**vars(parser.parse_args())))
