import os
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import settings

from evalpipe import pipeline
from evalpipe.config.loading import load_config

settings.register_profile("quick", max_examples=25, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")

ROOT = Path(__file__).parent.parent

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"


@pytest.fixture(scope="session")
def shared_data():
    """Public tables with published figures; they sit beside the checkout, not in it."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the reference data sets are not beside this checkout")
    return folder


@pytest.fixture(scope="session")
def assess():
    """Runs the pipeline on columns held in memory and gives the results document."""

    def run(columns, *, options=None, dataset=None, **config):
        config = {
            "dataset": {"target": "y", **(dataset or {})},
            "models": {"m": {"scores": "s"}},
            **config,
        }
        settings = pipeline.Options(frame=pl.DataFrame(columns), jobs=1, **(options or {}))
        return pipeline.run(load_config(config), settings).document

    return run


@pytest.fixture(scope="session")
def pick():
    """The one record with these keys; slice and class are null unless given."""

    def one(records, metric, **keys):
        keys = {"metric": metric, "class_": None, "level": None, **keys}
        (found,) = [r for r in records if all(getattr(r, k) == v for k, v in keys.items())]
        return found

    return one


@pytest.fixture(scope="session")
def scored():
    """Labels `y` and calibrated probabilities `s`, the classes' latent means `d` apart."""

    def draw(rows, prevalence=0.3, d=1.5, seed=0):
        random = np.random.default_rng(seed)
        y = (random.random(rows) < prevalence).astype(int)
        odds = np.log(prevalence / (1 - prevalence)) + d * random.normal(d * (y - 0.5))
        return {"y": y, "s": 1 / (1 + np.exp(-odds))}

    return draw


@pytest.fixture(autouse=True, scope="session")
def no_helper():
    """The test process has threads, so it must not fork. Subprocesses use the real helper."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("evalpipe.helper.Helper.start", lambda *_: None)
        yield


@pytest.fixture(autouse=True)
def no_lines_by_the_clock(monkeypatch):
    """What a command prints must not depend on how busy the machine is."""
    monkeypatch.setattr("evalpipe.cli.terminal._FIRST_PAUSE", 3600)
