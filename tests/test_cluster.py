"""A real scheduler and two worker processes on loopback."""

import os
import signal
from functools import partial

import polars as pl
import pytest
from distributed import LocalCluster

from evalpipe import pipeline, workers
from evalpipe.config.loading import load_config
from evalpipe.errors import InputError
from evalpipe.workers import open_workers
from tests.training.tables import LOGISTIC, numbers

ON_LOOPBACK = {
    "host": "127.0.0.1",
    "dashboard_address": None,
    "scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"},
}


@pytest.fixture(scope="module")
def scheduler():
    with LocalCluster(n_workers=2, threads_per_worker=1, **ON_LOOPBACK) as cluster:
        yield cluster.scheduler_address


def refuse(key):
    raise InputError("No good.", (key,))


def square_but_die_once(marker, number):
    if number == 3 and not marker.exists():
        marker.touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return number**2


@pytest.mark.parametrize("model", [{"scores": "a"}, LOGISTIC], ids=["scores", "trained"])
def test_results_equal_a_local_streaming_run(scheduler, tmp_path, model):
    for part in range(3):
        table = numbers(seed=part).with_columns(plan=pl.Series(["basic", "plus"] * 100))
        table.write_parquet(tmp_path / f"{part}.parquet")
    loaded = load_config(
        {
            "dataset": {"path": str(tmp_path / "*.parquet"), "target": "y", "positive": "yes"},
            "models": {"m": model},
            "thresholds": [0.5],
            "slices": ["plan"],
            "intervals": {"replicates": 100},
        }
    )
    local, remote = (
        pipeline.run(loaded, options).document.model_dump(exclude={"run"})
        for options in (pipeline.Options(streaming=True), pipeline.Options(scheduler=scheduler))
    )
    assert remote == local


def test_an_input_error_arrives_whole(scheduler):
    with open_workers(None, scheduler) as pool, pytest.raises(InputError) as caught:
        list(pool.map(refuse, ["models"], ""))
    assert str(caught.value) == "models: No good."


def test_a_killed_worker_loses_nothing(scheduler, tmp_path):
    with open_workers(None, scheduler) as pool:
        squares = list(pool.map(partial(square_but_die_once, tmp_path / "died"), range(12), ""))
    assert (tmp_path / "died").exists()
    assert squares == [number**2 for number in range(12)]


def test_a_cluster_without_workers_is_an_error(monkeypatch):
    monkeypatch.setattr(workers, "NO_WORKER_SECONDS", 0.1)
    with (
        LocalCluster(n_workers=0, **ON_LOOPBACK) as cluster,
        open_workers(None, cluster.scheduler_address) as pool,
        pytest.raises(InputError, match="has had no worker"),
    ):
        list(pool.map(abs, [1], ""))
