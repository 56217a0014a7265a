"""What can be told of a table before there is a config for it."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from evalpipe.config.dataset import Read
from evalpipe.data.parsing.identifiers import looks_like_identifier, looks_like_prose
from evalpipe.data.parsing.nested import as_list, from_text
from evalpipe.data.parsing.numbers import try_numbers
from evalpipe.data.parsing.spelling import BadValue, Spelling, fold, in_order, text
from evalpipe.data.parsing.tags import from_marks, tag_lists
from evalpipe.data.parsing.vocabulary import Vocabulary
from evalpipe.data.prepare.classes.labels import find_task, label_vocabulary
from evalpipe.data.prepare.classes.strays import refuse_gaps, refuse_respellings
from evalpipe.data.prepare.features import feature
from evalpipe.data.prepare.profile import Answers, Values
from evalpipe.data.prepare.usable import is_plain
from evalpipe.data.readers.columns import read_piece, stacked
from evalpipe.data.readers.files import open_files
from evalpipe.data.readers.pieces import UNNAMED, SourceTable, is_unnamed, matching
from evalpipe.data.recognition import ModelKeys, recognise
from evalpipe.errors import InputError, suggest
from evalpipe.tasks import Multilabel, Task

_SAMPLE = 200_000
_FEW = 20
_TARGET = re.compile(r"target|label|gold|truth|actual|y_?true|true_?label|ground_?truth")
_GROUP = re.compile(r"(?i)(subject|patient|participant|customer|user|account)[_ ]?(id)?")
_WEIGHT = re.compile(r"(?i)(sample_?)?weights?")


@dataclass(frozen=True)
class Inspection:
    """What `init` needs to know of a table to write a config for it."""

    read: Read
    rows: int
    target: str | list[str]
    tags: bool | str | None
    prose: list[str]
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
    table = open_files(path, Path(), read, target.split(",") if target else [])
    if _has_no_header(table):
        names = [f"column_{position + 1}" for position in range(len(table.columns))]
        read = Read(**read.model_dump(exclude_unset=True) | {"columns": names})
        table = open_files(path, Path(), read)
    sample, spelling = _sample(table), table.pieces[0].spelling
    marks = _marks(target, table)
    target = marks[0] if marks else _target(target, sample, table, read.columns is not None)
    tags = None if marks else _how_tagged(_whole_column(table, target, 1), spelling)
    if marks or tags:
        classes, truth = _tags(table, target, marks, tags), pl.Series(dtype=pl.List(pl.String))
        task: Task = Multilabel(list(classes), None)
    else:
        vocabulary = _labels(table, target)
        classes = {name: vocabulary.counts[name] for name in in_order(vocabulary.counts)}
        task = find_task(positive, classes)
        truth = text(sample[target], spelling).replace(vocabulary.names)

    columns, unusable = [], {}
    for column in sample.drop(marks or target, strict=False):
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
    prose = [column.name for column in columns if looks_like_prose(column)]
    columns = [column for column in columns if column.name not in prose]
    unusable |= {c.name: "an identifier" for c in columns if looks_like_identifier(c)}
    groups = [c for c in columns if _GROUP.fullmatch(c.name) and 10 <= c.n_unique() < len(c)]
    return Inspection(
        read=read,
        rows=sum(piece.rows for piece in table.pieces),
        target=marks or target,
        tags=tags,
        prose=prose,
        classes=classes,
        task=task,
        models=models,
        unusable=unusable,
        group=groups[0].name if groups else None,
        weight=next((c.name for c in columns if _WEIGHT.fullmatch(c.name)), None),
        time=next((c.name for c in columns if c.dtype.is_temporal()), None),
        slices=[c.name for c in columns if c.dtype == pl.String and 1 < c.n_unique() <= _FEW][:3],
    )


def _whole_column(table: SourceTable, name: str, pieces: int | None = None) -> pl.Series:
    with_rows = [piece for piece in table.pieces if piece.rows][:pieces]
    return stacked([read_piece(piece, {name: None}) for piece in with_rows]).to_series()


def _labels(table: SourceTable, target: str) -> Vocabulary:
    labels = Values()
    for piece in table.pieces:
        labels.add(Values.of(text(read_piece(piece, {target: None})[target], piece.spelling)))
    vocabulary = label_vocabulary(labels, target)
    refuse_gaps(vocabulary.counts, list(vocabulary.counts), target)
    refuse_respellings(list(vocabulary.counts), (), target)
    if len(vocabulary.counts) < 2:
        raise InputError(f"{target!r} has fewer than two classes. Name another with --target.")
    return vocabulary


def _marks(given: str | None, table: SourceTable) -> list[str]:
    """Several columns, each of which marks a tag."""
    if not given or matching(given, table.columns):
        return []
    found = [matching(name, table.columns) for name in given.split(",")]
    return [name for (name,) in found] if all(len(each) == 1 for each in found) else []


def _how_tagged(labels: pl.Series, spelling: Spelling) -> bool | str | None:
    """A mark separates tags if what it separates also occurs alone."""
    if not is_plain(labels):
        return True
    values = text(labels, spelling).drop_nulls().unique()
    if (
        values.str.contains(r"^[\[{].*[\]}]$").all()
        and not values.str.contains(r"^\[[\d.]+, *[\d.]+\]$").all()
    ):
        return True
    for mark in "|;,":
        parts = values.filter(values.str.contains(mark, literal=True)).str.split(mark).explode()
        if len(parts) and parts.str.strip_chars().is_in(values.implode()).sum() > len(parts) / 2:
            return mark
    return None


def _tags(
    table: SourceTable, target: str, marks: list[str], how: bool | str | None
) -> dict[str, int]:
    spelling = table.pieces[0].spelling
    try:
        if marks:
            lists = from_marks([_whole_column(table, x) for x in marks], [spelling] * len(marks))
        else:
            separator = how if isinstance(how, str) else None
            lists = tag_lists(_whole_column(table, target), spelling, separator)
    except BadValue as bad:
        raise InputError(str(bad)) from None
    counts = label_vocabulary(Answers.of(lists), target, marks, numbers_too=True).counts
    return {name: counts[name] for name in marks or in_order(counts)}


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


def _target(given: str | None, sample: pl.DataFrame, table: SourceTable, headerless: bool) -> str:
    names = list(dict.fromkeys([*sample.columns, *table.columns]))
    if given is None:
        found = [name for name in names if _TARGET.fullmatch(fold(name))]
        found = found or [name for name in names if fold(name) in ("labels", "tags")]
    else:
        found = matching(given, names)
    if len(found) == 1:
        return found[0]
    numbered = f"The file has no header, so its columns are column_1 to column_{sample.width}. "
    numbered = numbered if headerless else ""
    if given is not None:
        raise InputError(
            f"--target: there is no column {given!r}. {numbered}{suggest(given, sample.columns)}"
        )
    few = [column.name for column in sample if is_plain(column) and 1 < column.n_unique() <= _FEW]
    choices = ", ".join(map(repr, few or sample.columns))
    raise InputError(f"Name the label column with --target. {numbered}It could be: {choices}.")
