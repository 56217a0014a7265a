"""The rows to pick from, and the columns that the labeller is shown of those picked."""

from dataclasses import replace

import polars as pl

from evalpipe.config.schema import Config
from evalpipe.data.parsing.spelling import fold
from evalpipe.data.prepare.named_columns import mentions
from evalpipe.data.row_set import RowSet
from evalpipe.data.tables import ROW, Predictions
from evalpipe.errors import InputError, Problem, rewriting
from evalpipe.options import Options
from evalpipe.workers import Workers

_OF_CLASSES = ("classes",), ("function",), ("file",), ("positive",)
_NO_CLASSES = "No label shows the classes yet, so it may help to list them in dataset.classes."


def sheet_columns(config: Config) -> tuple[str, str, list[str]]:
    """The names of the sheet's id, probability and label columns."""
    keys = config.dataset
    if not keys.id:
        message = "Name the column that identifies a row, by which its label is joined back."
        raise InputError(message, ("dataset", "id"))
    if not keys.targets:
        message = "Name the column that the labels will go in. The data need not have it yet."
        raise InputError(message, ("dataset", "target"))
    if config.trains:
        message = (
            "Rows are picked by the outputs of models that are already fitted. Save this one and "
            "name it under `file`, or write its scores to a column."
        )
        raise InputError(message, ("models", config.trained[0], "estimator"))
    return keys.id, keys.inclusion or "inclusion", keys.targets


def load_pool(config: Config, options: Options, workers: Workers, *, joins: bool) -> Predictions:
    """Every model's output on every row. No label is read."""

    def with_hint(problem: Problem) -> Problem:
        if problem.at[-1:] in _OF_CLASSES and not config.dataset.classes:
            return replace(problem, message=f"{problem.message} {_NO_CLASSES}")
        return problem

    with rewriting(with_hint):
        dataset = options.load(RowSet.to_pick_from(config, joins=joins), workers)
        return options.predict(config, dataset, None, workers)


def make_sheet(config: Config, pool: Predictions, picked: pl.DataFrame) -> pl.DataFrame:
    """The id, the `keep` columns that are no model's output, the probability and empty labels."""
    id, inclusion, labels = sheet_columns(config)
    rows = RowSet.of_dataset(config)
    outputs = [name for name, at in mentions(rows) if at[0] == "models" and at[2] != "input"]
    hidden = set(map(fold, [*outputs, config.dataset.proxy or "", inclusion, *labels]))
    names = [name for name in config.dataset.exported if name == id or fold(name) not in hidden]
    assert pool.dataset.written
    columns = pool.dataset.written.read(names, picked[ROW], ())
    sheet = pl.DataFrame(columns[name].values for name in names).with_columns(
        picked["inclusion"].alias(inclusion), *(pl.lit(None, pl.String).alias(x) for x in labels)
    )
    # Rows that share an id are one item, which takes one label.
    return sheet.unique(id, keep="first", maintain_order=True)
