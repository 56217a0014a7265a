import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy.special import expit

from evalpipe.cli import main

CONFIG = """\
dataset: {path: scores.csv, target: y, positive: yes}
models:
  m: {scores: p}
"""


@dataclass
class Result:
    code: int
    out: str
    err: str


@pytest.fixture
def cli(capsys):
    def cli(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Result(stop.value.code or 0, *capsys.readouterr())

    return cli


@pytest.fixture
def no_page(monkeypatch):
    """The page takes much of a small run's time, and the report has tests of its own."""
    monkeypatch.setattr("evalpipe.publish.render", lambda document, *_, **__: document.run.id)


@pytest.fixture
def write_scores(tmp_path, monkeypatch):
    """Moves to a folder with `job.yaml`, and gives the function that rewrites its scores."""
    monkeypatch.chdir(tmp_path)

    def write(seed=0, rows=1000, separation=3.0):
        random = np.random.default_rng(seed)
        label = random.random(rows) < 0.4
        score = expit(random.normal(separation * (label - 0.5)))
        frame = pl.DataFrame({"id": range(100, 100 + rows), "y": np.where(label, "yes", "no")})
        frame = frame.with_columns(p=score)
        frame.write_csv("scores.csv")
        return frame

    write()
    Path("job.yaml").write_text(CONFIG)
    return write


@pytest.fixture
def snapshot():
    def files(but_the_notices=False):
        """A run that fails says so in the index, on the report's page and in a file of its own."""
        found = (p for p in Path("reports").rglob("*") if p.is_file())
        notice = re.compile(r"index|unfinished|^reports/[^/]*\.html")
        return {p: p.read_bytes() for p in found if not (but_the_notices and notice.search(str(p)))}

    return files
