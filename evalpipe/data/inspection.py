"""What can be told of a table before there is a config for it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from evalpipe.config.schema import Read
from evalpipe.data.parsing.identifiers import looks_like_identifier
from evalpipe.data.parsing.numbers import try_numbers
from evalpipe.data.parsing.spelling import BadValue, fold, in_order, text
from evalpipe.data.parsing.vocabulary import find
from evalpipe.data.prepare.features import feature
from evalpipe.data.prepare.labels import find_task, label_vocabulary
from evalpipe.data.prepare.profile import Values
from evalpipe.data.prepare.rows import is_plain
from evalpipe.data.readers.files import open_files, read_piece
from evalpipe.data.readers.pieces import UNNAMED, SourceTable, is_unnamed, matching
from evalpipe.errors import InputError, suggest
from evalpipe.tasks import Task

_SAMPLE = 200_000
_FEW = 20
_TARGET = re.compile(r"target|label|truth|actual|y_?true|true_?label|ground_?truth")
_SCORE = re.compile(r"(?i)score|prob|pred|risk|propensity|^p$|^p[_.]|_p$|hat$")
_ANY_SCALE = re.compile(r"(?i)(y_|model_)?(score|logit)s?(_?v?\d+)?")
_PREDICTION = re.compile(r"(?i)pred|hat$")
_GROUP = re.compile(r"(?i)(subject|patient|participant|customer|user|account)[_ ]?(id)?")
_WEIGHT = re.compile(r"(?i)(sample_?)?weights?")


@dataclass(frozen=True)
class Inspection:
    read: Read
    rows: int
    target: str
    classes: dict[str, int]
    task: Task
    scores: dict[str, str | dict[str, str]]  # by a name for the model
    predictions: list[str]
    unusable: dict[str, str]  # columns that should not be features, with the reason
    group: str | None
    # Only the user knows whether these play the part that they could.
    weight: str | None
    time: str | None
    slices: list[str]


def survey(path: str, read: Read, target: str | None, positive: str | None) -> Inspection:
    """Raises InputError where the target or the positive class is not plain."""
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
    counts = label_vocabulary(labels, target).counts
    classes = {name: counts[name] for name in in_order(counts)}
    if len(classes) < 2:
        raise InputError(f"{target!r} has fewer than two classes. Name another with --target.")
    task = find_task(positive, classes)

    columns, unusable = [], {}
    for column in sample.drop(target):
        try:
            if not is_unnamed(column.name):
                columns.append(feature(column, spelling, []))
        except BadValue as bad:
            unusable[column.name] = str(bad)
    scores = _scores(columns, task)
    predictions = [c.name for c in columns if _predicts(c, list(classes), alone=len(columns) == 1)]
    scores = {name: value for name, value in scores.items() if name not in predictions}
    columns = [column for column in columns if column.name not in predictions]
    unusable |= {c.name: "an identifier" for c in columns if looks_like_identifier(c)}
    groups = [c for c in columns if _GROUP.fullmatch(c.name) and 10 <= c.n_unique() < len(c)]
    return Inspection(
        read=read,
        rows=counts.total(),
        target=target,
        classes=classes,
        task=task,
        scores=scores,
        predictions=predictions,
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
    return pl.DataFrame([column for column in frame if is_plain(column)])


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
    if len(found) == 1:
        return found[0]
    numbered = f"The file has no header, so its columns are column_1 to column_{sample.width}. "
    numbered *= headerless
    if given is not None:
        raise InputError(
            f"--target: there is no column {given!r}. {numbered}{suggest(given, sample.columns)}"
        )
    few = [column.name for column in sample if 1 < column.n_unique() <= _FEW]
    choices = ", ".join(map(repr, few or sample.columns))
    raise InputError(f"Name the label column with --target. {numbered}It could be: {choices}.")


def _scores(columns: Sequence[pl.Series], task: Task) -> dict[str, str | dict[str, str]]:
    """Columns named after the classes or, for two, named like scores or standing alone."""
    classes, positive = task.classes, task.classes[task.scored[0]]
    numeric = [column for column in columns if column.dtype.is_numeric() and column.count()]
    shares = [c.name for c in numeric if c.dtype.is_float() and c.is_between(0, 1).all()]
    families: dict[str, dict[str, str]] = {}
    for name in shares:
        for label in classes:
            if parts := re.fullmatch(rf"(?i)(.*[\W_]|probs?|p|){re.escape(label)}", name):
                families.setdefault(parts[1], {})[label] = name
    whole = {prefix: found for prefix, found in families.items() if len(found) == len(classes)}
    if len(task.scored) > 1:
        return {prefix.strip("._ ") or "model": found for prefix, found in whole.items()}
    # A column named after the other class is that class's probability, whatever else it is called.
    others = {name for found in families.values() for k, name in found.items() if k != positive}
    chosen = [found[positive] for found in whole.values()]
    chosen += [name for name in shares if _SCORE.search(name) and name not in others]
    chosen += [c.name for c in numeric if _ANY_SCALE.fullmatch(c.name)]
    if len(columns) == 1 and not others:
        chosen += [column.name for column in numeric]
    return {name: name for name in chosen}


def _predicts(column: pl.Series, classes: list[str], *, alone: bool) -> bool:
    values = column.drop_nulls().unique()
    if not (alone or _PREDICTION.search(column.name)) or not 0 < len(values) <= 2 * len(classes):
        return False
    return all(find(value, classes) for value in values.cast(pl.String))
