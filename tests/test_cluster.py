"""A real scheduler and two worker processes on loopback."""

import os
import signal
from contextlib import suppress
from functools import partial

import polars as pl
import pytest
from distributed import LocalCluster

from evalpipe import pipeline, workers
from evalpipe.config.loading import load_config
from evalpipe.errors import InputError
from evalpipe.measure.reduce.source import _add_part
from evalpipe.models.fitting import fit_and_predict
from evalpipe.workers import open_workers
from tests.models.tables import LOGISTIC, numbers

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


def die_once(marker):
    with suppress(FileExistsError):
        marker.touch(exist_ok=False)
        os.kill(os.getpid(), signal.SIGKILL)


def square_but_die_once(marker, number):
    if number == 3:
        die_once(marker)
    return number**2


def work_but_die_once(marker, function, item):
    output = function(item)
    die_once(marker)
    return output


@pytest.fixture(params=[{"scores": "a"}, LOGISTIC], ids=["scores", "trained"])
def loaded(request, tmp_path):
    for part in range(3):
        table = numbers(seed=part).with_columns(plan=pl.Series(["basic", "plus"] * 100))
        table.write_parquet(tmp_path / f"{part}.parquet")
    return load_config(
        {
            "dataset": {"path": str(tmp_path / "*.parquet"), "target": "y", "positive": "yes"},
            "models": {"m": request.param},
            "thresholds": [0.5],
            "slices": ["plan"],
            "intervals": {"replicates": 100},
        }
    )


def results(loaded, **options):
    return pipeline.run(loaded, pipeline.Options(**options)).document.model_dump(exclude={"run"})


def test_results_equal_a_local_streaming_run(scheduler, loaded):
    assert results(loaded, scheduler=scheduler) == results(loaded, streaming=True)


def test_a_worker_killed_in_a_tally_or_a_fit_changes_no_result(
    scheduler, loaded, tmp_path, monkeypatch
):
    local = results(loaded, streaming=True)
    send, marker = workers.Workers.map, tmp_path / "died"

    def send_and_kill(pool, function, *arguments, **options):
        if getattr(function, "func", function) in (_add_part, fit_and_predict):
            function = partial(work_but_die_once, marker, function)
        return send(pool, function, *arguments, **options)

    monkeypatch.setattr(workers.Workers, "map", send_and_kill)
    assert results(loaded, scheduler=scheduler) == local
    assert marker.exists()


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


class Counted:
    """Counts how often this process sends it."""

    sent = 0

    def __getstate__(self):
        Counted.sent += 1
        return {}


def test_a_shared_table_is_sent_once(scheduler):
    def sendings(items):
        Counted.sent, table = 0, Counted()
        with open_workers(scheduler=scheduler) as cluster:
            kinds = list(
                cluster.map(
                    lambda item: type(item[1]),
                    [(k, table) for k in range(items)],
                    "",
                    shared=[table],
                )
            )
        assert kinds == [Counted] * items
        return Counted.sent

    assert sendings(12) == sendings(1)
