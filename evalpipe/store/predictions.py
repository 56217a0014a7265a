"""Row-level predictions as Parquet or CSV, for those who ask for them."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl
from polars.io.plugins import register_io_source

from evalpipe.data.tables import (
    FOLD,
    LABEL,
    ROW,
    TIME,
    WEIGHT,
    Predictions,
    confidence_column,
    tag_column,
)
from evalpipe.store.tables import write_table
from evalpipe.tasks.task import output_column

_KEY = "__key "


def export_predictions(predictions: Predictions, path: Path) -> None:
    """One row for each evaluated row (and repeat), written a partition at a time."""
    sample = predictions.partitions[0]().clear()
    columns = _readable(predictions, sample.columns)

    def batches(*_: object) -> Iterator[pl.DataFrame]:
        return (load().select(columns) for load in predictions.partitions)

    write_table(register_io_source(batches, schema=sample.select(columns).schema), path)


def as_table(predictions: Predictions) -> pl.DataFrame:
    """The same rows, in memory."""
    frames = (load() for load in predictions.partitions)
    return pl.concat(frame.select(_readable(predictions, frame.columns)) for frame in frames)


def _readable(predictions: Predictions, present: list[str]) -> list[pl.Expr]:
    data = predictions.dataset.summary

    def named(column: str, names: list[str]) -> pl.Expr:
        return pl.lit(pl.Series(names)).gather(pl.col(column))

    columns = [(name.removeprefix(_KEY), pl.col(name)) for name in present if name.startswith(_KEY)]
    plain = {ROW: "row", FOLD: "fold", TIME: "time", WEIGHT: "weight"}
    columns += [(name, pl.col(column)) for column, name in plain.items() if column in present]
    columns += [(s.name, named(s.column, s.levels)) for s in predictions.dataset.slicings]
    task = predictions.dataset.task
    if task.exclusive:
        columns.append(("label", named(LABEL, data.classes)))
    else:
        known = pl.when(pl.col(LABEL).is_not_null())
        columns += [(f"label: {x}", known.then(tag_column(k))) for k, x in enumerate(data.classes)]
    for each in predictions.candidates:
        name, scores = each.who.label, task.score_columns(each.who)
        if each.output == "label" and task.exclusive:
            answers = [*data.classes, "(abstained)", "(no class)"]
            columns.append((name, named(output_column(*each.who), answers)))
            if (confidence := confidence_column(each.model)) in present:
                columns.append((f"{name} confidence", pl.col(confidence)))
        else:
            columns += [
                (f"{name}: {data.classes[k]}" if len(scores) > 1 else name, pl.col(column))
                for k, column in scores.items()
            ]
    unique: dict[str, pl.Expr] = {}
    for name, column in columns:
        while name in unique:  # a model may be called `label`
            name += "_"
        unique[name] = column.alias(name)
    return list(unique.values())
