"""Loads small tables written by the tests."""

import polars as pl
import pytest

from evalpipe.config.loading import load_config
from evalpipe.data.loading import load_rows
from evalpipe.data.row_set import RowSet
from evalpipe.data.tables import LABEL
from evalpipe.errors import InputError
from evalpipe.tasks.task import output_column

SCORED = {"m": {"scores": "p"}}
TRAINED = {"m": {"estimator": "sklearn.linear_model.LogisticRegression"}}
SCORE = output_column("m")


def load(source, *, models=SCORED, top=None, options=None, **dataset):
    """`source` is a path or a frame's columns; `top` holds other sections of the config."""
    frame = pl.DataFrame(source) if isinstance(source, dict | pl.DataFrame) else None
    where = {} if frame is not None or source is None else {"path": str(source)}
    written = {"dataset": {"target": "y", **where, **dataset}, "models": models, **(top or {})}
    return load_rows(RowSet.of_dataset(load_config(written).config), frame=frame, **(options or {}))


def refusal(source, **keys):
    with pytest.raises(InputError) as raised:
        load(source, **keys)
    return str(raised.value)


def table(dataset):
    return pl.concat(partition() for partition in dataset.partitions)


def pairs(dataset):
    """Each row's class name and score."""
    names = dataset.summary.classes
    rows = table(dataset).select(LABEL, SCORE).rows()
    return [(None if label is None else names[label], score) for label, score in rows]


def levels(dataset, slicing=None):
    """Each row's level."""
    slicing = slicing or dataset.slicings[0]
    return [slicing.levels[code] for code in table(dataset)[slicing.column]]


def write(folder, content, name="t.csv"):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path
