"""Reads a model's own file, by the same rules as any other table."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from evalpipe.data.model_files import logs
from evalpipe.data.model_files.items import (
    ANSWERED,
    FAILED,
    HASH,
    RUNS,
    START,
    ModelFile,
    with_qualified_names,
)
from evalpipe.data.prepare.conventions import with_conventions
from evalpipe.data.prepare.joining import MOST_ROWS
from evalpipe.data.prepare.keys import hash_column
from evalpipe.data.prepare.roles import ColumnRoles, assign_roles
from evalpipe.data.prepare.rows import AmbiguousFormat, Conventions, RowReader
from evalpipe.data.prepare.usable import needed_outputs, predicted_column
from evalpipe.data.readers.columns import resolve, stacked
from evalpipe.data.readers.pieces import SourceTable
from evalpipe.data.readers.sources import Sources
from evalpipe.data.row_set import RowSet
from evalpipe.errors import InputError, Problem, rewriting, suggest


def read_model_file(
    rows: RowSet, name: str, table: SourceTable
) -> tuple[ModelFile, list[RowReader]]:
    """Each item's parsed runs, and the readers that gave them. A problem names the model's keys."""

    def at_the_model(problem: Problem) -> Problem:
        if problem.at[:1] == ("models",):
            return problem
        return replace(problem, at=("models", name, *(problem.at[1:] or ["path"])))

    with rewriting(at_the_model):
        return _read(rows.of_model_file(name), name, table)


def key_hint(table: SourceTable, key: str) -> str:
    """A sentence that names the key of a well-known log, if the table has one and it is another."""
    usual = [name for name in logs.USUAL_KEYS if name in table.columns and name != key]
    return f"For this log, try key: {usual[0]}." if usual else ""


def _read(rows: RowSet, name: str, table: SourceTable) -> tuple[ModelFile, list[RowReader]]:
    key = str(rows.keys.id)
    if table.rows > MOST_ROWS:
        raise InputError.shareable(
            f"{table.description} has more than {MOST_ROWS:,} rows, the most that a model's own "
            "file may have. Join the tables beforehand."
        )
    if len(resolve(key, table.columns)[0]) != 1:
        lack = f"There is no column {key!r} in {table.description}."
        cure = key_hint(table, key) or suggest(key, table.columns)
        message = f"{lack} Name the one that matches dataset.id as `key`. {cure}"
        raise InputError([Problem(message, ("models", name, "key"), shared=lack)])
    roles = replace(assign_roles(rows, Sources(table, None, None))[0], level=None)
    conventions = Conventions(seen_comma=len(table.pieces) > 1)
    readers = [RowReader(piece, roles, rows.keys.where, conventions) for piece in table.pieces]
    try:
        parsed = _parsed(readers)
    except AmbiguousFormat:
        parsed = _parsed(readers := with_conventions(readers))

    hashes, values = parsed[hash_column([key])], with_qualified_names(name, parsed)
    model = rows.config.models[name].with_qualified_columns(name)
    answers = [*filter(None, [model.predictions])]
    needed = needed_outputs(model.score_columns, answers)
    may_be_blank = [predicted_column(each) for each in answers if roles.may_be_blank]
    is_answered = pl.all_horizontal(
        pl.col(each) != "" if each in may_be_blank else pl.col(each).is_not_null()
        for each in needed.values()
    )
    lines = values.with_columns(hashes.alias(HASH), is_answered.alias(ANSWERED)).drop_nulls(HASH)
    runs = lines = lines.with_columns(pl.lit(0, pl.UInt32).alias(FAILED))
    if lines[HASH].n_unique() < lines.height:
        logs.refuse_false_repeats(readers, key, ("models", name))
        runs = _by_item(lines if may_be_blank else _without_failed_runs(lines))
        items = _items(runs)
    else:
        one = pl.lit(1, pl.UInt32).alias(RUNS)
        items = runs.select(HASH, ANSWERED, FAILED, one).with_row_index(START)
    file = ModelFile(
        name,
        table.description,
        items,
        runs.drop(HASH, ANSWERED, FAILED),
        needed,
        may_be_blank,
        keyless=parsed.height - lines.height,
    )
    return file, readers


def _parsed(readers: Sequence[RowReader]) -> pl.DataFrame:
    frames: list[pl.DataFrame] = []
    failures: list[tuple[RowReader, InputError]] = []
    for reader in readers:
        try:
            frames.append(reader.rows().frame)
        except InputError as error:
            if not logs.has_only_failed_requests(reader.piece):
                raise
            failures.append((reader, error))
    if not frames:
        raise failures[0][1]
    failed = [replace(x, roles=_keys_alone(x.roles)).rows().frame for x, _ in failures]
    frame = pl.concat([stacked(frames), *failed], how="diagonal_relaxed")
    blank = map(predicted_column, readers[0].roles.may_be_blank)
    return frame.with_columns(pl.col(name).fill_null("") for name in blank)


def _keys_alone(roles: ColumnRoles) -> ColumnRoles:
    return replace(roles, scores=[], predictions=[], confidences=[], measures=[], lists={})


def _without_failed_runs(lines: pl.DataFrame) -> pl.DataFrame:
    """Drop the runs that have no output, but keep one line for an item that has none at all."""
    failed = (~pl.col(ANSWERED)).sum().over(HASH).alias(FAILED)
    answered = lines.with_columns(failed).filter(ANSWERED)
    lost = lines.join(answered.select(HASH), HASH, "anti").unique(HASH)
    return pl.concat([answered, lost])


def _by_item(lines: pl.DataFrame) -> pl.DataFrame:
    """Each item's runs together, in an order that owes nothing to the file's.

    They are sorted and then rotated by the item's hash, so that each is as likely to come first.
    """
    as_text = pl.col(pl.Categorical).cast(pl.String)
    ordered = lines.with_columns(as_text).sort(HASH, *lines.drop(HASH).columns)
    items = _items(ordered).select(pl.all().repeat_by(RUNS).explode())
    place = pl.int_range(pl.len(), dtype=pl.UInt64) - pl.col(START)
    turned = (place + pl.col(HASH) // 2) % pl.col(RUNS)
    return ordered[items.select(pl.col(START) + turned).to_series()]


def _items(runs: pl.DataFrame) -> pl.DataFrame:
    items = runs.group_by(HASH, maintain_order=True).agg(
        pl.len().alias(RUNS), pl.any(ANSWERED), pl.first(FAILED)
    )
    return items.with_columns((pl.col(RUNS).cum_sum() - pl.col(RUNS)).alias(START))
