"""What can be told of a table before there is a config for it."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from evalpipe.config.schema import Read
from evalpipe.data.parsing.identifiers import looks_like_identifier
from evalpipe.data.parsing.nested import as_list, from_text
from evalpipe.data.parsing.numbers import try_numbers
from evalpipe.data.parsing.spelling import BadValue, fold, in_order, text
from evalpipe.data.prepare.classes.labels import find_task, label_vocabulary
from evalpipe.data.prepare.classes.strays import refuse_gaps, refuse_respellings
from evalpipe.data.prepare.features import feature
from evalpipe.data.prepare.profile import Values
from evalpipe.data.prepare.rows import is_plain
from evalpipe.data.readers.columns import read_piece
from evalpipe.data.readers.files import open_files
from evalpipe.data.readers.pieces import UNNAMED, SourceTable, is_unnamed, matching
from evalpipe.data.recognition import ModelKeys, recognise
from evalpipe.errors import InputError, suggest
from evalpipe.tasks import Task

_SAMPLE = 200_000
_FEW = 20
_TARGET = re.compile(r"target|label|gold|truth|actual|y_?true|true_?label|ground_?truth")
_GROUP = re.compile(r"(?i)(subject|patient|participant|customer|user|account)[_ ]?(id)?")
_WEIGHT = re.compile(r"(?i)(sample_?)?weights?")


@dataclass(frozen=True)
class Inspection:
    read: Read
    rows: int
    target: str
    classes: dict[str, int]
    task: Task
    models: dict[str, ModelKeys]  # by a name for the model
    unusable: dict[str, str]  # columns that should not be features, with the reason
    group: str | None
    # Only the user knows whether these play the part that they could.
    weight: str | None
    time: str | None
    slices: list[str]


def survey(
    path: str, read: Read, target: str | None, positive: str | None, order: Sequence[str] = ()
) -> Inspection:
    """Raises InputError where the target, the positive class or a model's `order` is not plain."""
    table = open_files(path, Path(), read, [target] if target else [])
    if _has_no_header(table):
        names = [f"column_{position + 1}" for position in range(len(table.columns))]
        read = read.model_copy(update={"columns": names})
        table = open_files(path, Path(), read)
    sample, spelling = _sample(table), table.pieces[0].spelling
    target = _target(target, sample, headerless=read.columns is not None)
    labels = Values()
    for piece in table.pieces:
        labels.add(Values.of(text(read_piece(piece, {target: None})[target], piece.spelling)))
    vocabulary = label_vocabulary(labels, target)
    counts = vocabulary.counts
    refuse_gaps(counts, list(counts), target)
    refuse_respellings(list(counts), (), target)
    classes = {name: counts[name] for name in in_order(counts)}
    if len(classes) < 2:
        raise InputError(f"{target!r} has fewer than two classes. Name another with --target.")
    task = find_task(positive, classes)

    columns, unusable = [], {}
    truth = text(sample[target], spelling).replace(vocabulary.names)
    for column in sample.drop(target):
        try:
            if column.dtype == pl.List:
                columns.append(column)
            elif not is_unnamed(column.name):
                columns.append(feature(column, spelling, []))
        except BadValue as bad:
            unusable[column.name] = str(bad)
    models = recognise(columns, truth, task, order)
    outputs = {keys.get("predictions") for keys in models.values()}
    columns = [column for column in columns if is_plain(column) and column.name not in outputs]
    unusable |= {c.name: "an identifier" for c in columns if looks_like_identifier(c)}
    groups = [c for c in columns if _GROUP.fullmatch(c.name) and 10 <= c.n_unique() < len(c)]
    return Inspection(
        read=read,
        rows=counts.total(),
        target=target,
        classes=classes,
        task=task,
        models=models,
        unusable=unusable,
        group=groups[0].name if groups else None,
        weight=next((c.name for c in columns if _WEIGHT.fullmatch(c.name)), None),
        time=next((c.name for c in columns if c.dtype.is_temporal()), None),
        slices=[c.name for c in columns if c.dtype == pl.String and 1 < c.n_unique() <= _FEW][:3],
    )


def _sample(table: SourceTable) -> pl.DataFrame:
    piece = next((piece for piece in table.pieces if piece.rows), table.pieces[0])
    frame = read_piece(piece, dict.fromkeys(table.columns)).head(_SAMPLE)
    if frame.is_empty():
        raise InputError(f"There are no rows in {table.description}, only column names.")
    return pl.DataFrame([leaf for column in frame for leaf in _leaves(column)])


def _leaves(column: pl.Series) -> Iterator[pl.Series]:
    """Plain columns and lists of numbers, each under the path that leads to it."""
    if column.dtype == pl.String and column.drop_nulls().str.contains(r"^\s*[\[{]").all():
        with suppress(BadValue):
            column = from_text(column) if column.count() else column
    column = as_list(column)
    if column.dtype == pl.Struct:
        for field in column.struct.unnest():
            yield from _leaves(field.alias(f"{column.name}.{field.name}"))
    elif column.dtype == pl.List and (column.list.len() == 1).all():
        yield from _leaves(column.list.first().alias(f"{column.name}[0]"))
    elif column.dtype == pl.List:
        with suppress(pl.exceptions.PolarsError):
            yield column.cast(pl.List(pl.Float64))
    elif is_plain(column):
        yield column


def _has_no_header(table: SourceTable) -> bool:
    """Whether each supposed name looks like the values below it."""
    sample, spelling = _sample(table), table.pieces[0].spelling
    counted = [str(position) for position in range(sample.width)]
    if any(column.dtype != pl.String for column in sample) or sample.columns == counted:
        return False
    alike = []
    for column in sample:
        name = re.sub(r" \[\d+\]$", "", column.name)
        values = text(column, spelling).drop_nulls()
        if name == UNNAMED or name in spelling.missing or values.is_empty():
            continue
        try:
            unread = try_numbers(pl.concat([pl.Series([name]), values]), spelling)[1]
        except BadValue:
            continue
        if not unread[1:].any():
            alike.append(not unread[0])
        elif values.n_unique() <= min(_FEW, len(values) / 2):
            alike.append(name in values)
    return bool(alike) and all(alike)


def _target(given: str | None, sample: pl.DataFrame, *, headerless: bool) -> str:
    if given is None:
        found = [name for name in sample.columns if _TARGET.fullmatch(fold(name))]
    else:
        found = matching(given, sample.columns)
    if len(found) == 1 and sample[found[0]].dtype != pl.List:
        return found[0]
    numbered = f"The file has no header, so its columns are column_1 to column_{sample.width}. "
    numbered *= headerless
    if given is not None:
        raise InputError(
            f"--target: there is no column {given!r}. {numbered}{suggest(given, sample.columns)}"
        )
    few = [column.name for column in sample if is_plain(column) and 1 < column.n_unique() <= _FEW]
    choices = ", ".join(map(repr, few or sample.columns))
    raise InputError(f"Name the label column with --target. {numbered}It could be: {choices}.")
