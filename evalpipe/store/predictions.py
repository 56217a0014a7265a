"""Row-level predictions as Parquet or CSV, for those who ask for them."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl
from polars.io.plugins import register_io_source

from evalpipe.data.tables import (
    FOLD,
    KEY,
    LABEL,
    ROW,
    RUN,
    TIME,
    WEIGHT,
    Predictions,
    confidence_column,
    measure_column,
    one_run_each,
    tag_column,
)
from evalpipe.store.tables import write_table
from evalpipe.tasks.task import output_column


def export_predictions(predictions: Predictions, path: Path) -> None:
    """One row for each evaluated row (and run or repeat), written a partition at a time."""
    schema = _exported(predictions, one_run_each(predictions.partitions[0]().head(1))).schema

    def batches(*_: object) -> Iterator[pl.DataFrame]:
        return (_exported(predictions, load()).cast(schema) for load in predictions.partitions)

    write_table(register_io_source(batches, schema=schema), path)


def as_table(predictions: Predictions) -> pl.DataFrame:
    """The same rows, in memory."""
    frames = (_exported(predictions, load()) for load in predictions.partitions)
    return pl.concat(frames, how="vertical_relaxed")


def _exported(predictions: Predictions, frame: pl.DataFrame) -> pl.DataFrame:
    columns = _readable(predictions, frame.columns)
    if predictions.outcomes:
        columns += [(each.name, pl.lit(each)) for each in predictions.outcomes(frame)]
    unique: dict[str, pl.Expr] = {}
    for name, column in columns:
        while name in unique:  # a model may be called `label`
            name += "_"
        unique[name] = column.alias(name)
    return frame.select(unique.values())


def _readable(predictions: Predictions, present: list[str]) -> list[tuple[str, pl.Expr]]:
    data = predictions.dataset.summary

    def named(column: str, names: list[str]) -> pl.Expr:
        return pl.lit(pl.Series(names)).gather(pl.col(column))

    columns = [(name.removeprefix(KEY), pl.col(name)) for name in present if name.startswith(KEY)]
    plain = {ROW: "row", RUN: "run", FOLD: "fold", TIME: "time", WEIGHT: "weight"}
    columns += [(name, pl.col(column)) for column, name in plain.items() if column in present]
    columns += [
        (s.name, named(s.column, s.levels))
        for s in predictions.dataset.slicings
        if KEY + s.name not in present and not s.is_crossing
    ]
    task = predictions.dataset.task
    if tag_column(0) not in present:
        columns.append(("label", named(LABEL, data.classes)))
    else:
        known = pl.when(pl.col(LABEL).is_not_null())
        columns += [(f"label: {x}", known.then(tag_column(k))) for k, x in enumerate(data.classes)]
    for each in predictions.candidates:
        name, scores = each.who.label, task.score_columns(each.who)
        if each.output == "label" and output_column(*each.who) in present:
            answers = [*data.classes, "(abstained)", "(no class)"]
            columns.append((name, named(output_column(*each.who), answers)))
            if (confidence := confidence_column(each.model)) in present:
                columns.append((f"{name} confidence", pl.col(confidence)))
        else:
            columns += [
                (f"{name}: {data.classes[k]}" if len(scores) > 1 else name, pl.col(column))
                for k, column in scores.items()
            ]
        measured = {x: measure_column(each.model, x) for x in data.measures}
        columns += [(f"{name} {x}", pl.col(own)) for x, own in measured.items() if own in present]
    return columns
