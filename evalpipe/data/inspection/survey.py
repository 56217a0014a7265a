"""What can be told of some files before there is a config for them."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import polars as pl

from evalpipe.config.dataset import Read
from evalpipe.data.inspection.log_layouts import (
    FoundModels,
    TrueLabels,
    label_file,
    models_in_files,
    models_in_table,
    target_columns,
)
from evalpipe.data.inspection.preview import FEW, Preview
from evalpipe.data.inspection.questions import InitFlags, Unanswered, choices, gathering
from evalpipe.data.inspection.recognition import may_be_scores
from evalpipe.data.parsing.dtypes import is_plain
from evalpipe.data.parsing.identifiers import looks_like_identifier, looks_like_prose
from evalpipe.data.parsing.spelling import BadValue, Spelling, in_order, text
from evalpipe.data.parsing.tags import from_marks, tag_lists
from evalpipe.data.parsing.vocabulary import Vocabulary
from evalpipe.data.prepare.classes.labels import find_task, label_vocabulary
from evalpipe.data.prepare.classes.strays import refuse_gaps, refuse_respellings
from evalpipe.data.prepare.profile import AnswerCounts, ValueCounts
from evalpipe.data.readers.columns import read_piece
from evalpipe.data.readers.pieces import SourceTable, matching
from evalpipe.errors import InputError, suggest
from evalpipe.tasks import Multilabel, Task

_LIKELIEST = 5  # the columns that are tried as the target, to see what else must be asked
_PROTECTED = re.compile(r"(?i)sex|gender|race|ethnic.*|age([_ ]?(band|group))?|religion|language")
_GROUP = re.compile(r"(?i)(subject|patient|participant|customer|user|account)[_ ]?(id)?")
_WEIGHT = re.compile(
    r"(?i)((sampl(e|ing)|survey|design|person|case|row|final)[_ ]?)?(weights?|wg?t|wght)|pwgtp|ipw"
)
_LABEL = re.compile(r"(?i)true|actual|label|target|outcome|churn|default|fraud|class")


@dataclass(frozen=True)
class Inspection:
    """What `init` needs to know of the files to write a config for them."""

    path: str  # of the labels
    read: Read
    rows: int
    target: str | list[str]
    tags: bool | str | None
    prose: list[str]
    classes: dict[str, int]
    task: Task
    found: FoundModels
    unusable: dict[str, str]  # columns that should not be features, with the reason
    group: str | None
    # Only the user knows whether these play the part that they could.
    scores: list[str]
    weight: str | None
    time: str | None
    slices: list[str]
    protected: str | None


def survey(
    paths: Sequence[str], read: Read, flags: InitFlags, has_model: bool = False
) -> Inspection:
    """Inspect the files. Raises `Unanswered` with every question that the flags leave open.

    `has_model` says that a fitted model was named too, so that the files need hold no output.
    """
    files = [
        Preview.of(path, read, flags.target.split(",") if flags.target else []) for path in paths
    ]
    try:
        labels = label_file(files, flags)
    except Unanswered as error:
        questions = error.questions
        with suppress(InputError), gathering(questions, f"If the labels are in {paths[0]}: "):
            survey(paths, read, replace(flags, labels=paths[0]), has_model)
        raise Unanswered(questions) from None
    try:
        return _inspect(labels, files, flags, has_model)
    except Unanswered as error:
        questions = error.questions
    if "target" in questions:
        further: dict[str, dict[str, str]] = {x: {} for x in _possible_targets(labels)[:_LIKELIEST]}
        for name, own in further.items():
            with suppress(InputError), gathering(own, f"If the target is {name!r}: "):
                _inspect(labels, files, replace(flags, target=name), has_model)
        # A column whose classes no model gives is hardly the target.
        fitting = [own for own in further.values() if "predictions" not in own]
        for own in fitting or further.values():
            questions |= {flag: text for flag, text in own.items() if flag not in questions}
    raise Unanswered(questions)


def _inspect(file: Preview, files: list[Preview], flags: InitFlags, has_model: bool) -> Inspection:
    questions: dict[str, str] = {}
    marks = _marks(flags.target, file.table)
    target = marks[0] if marks else _target(flags.target, file, bool(files[1:]))
    tags = None if marks else _how_tagged(file.whole_column(target, 1), file.spelling)
    if marks or tags:
        classes, spellings = _tags(file, target, marks, tags), None
        task: Task = Multilabel(list(classes), None)
    else:
        vocabulary = _labels(file.table, target)
        classes = {name: vocabulary.counts[name] for name in in_order(vocabulary.counts)}
        task, spellings = _task(flags.positive, classes, questions), vocabulary.names

    truth = TrueLabels(file, marks or [target], spellings, task)
    columns, unusable = file.typed(truth.columns)
    found = FoundModels({})
    with gathering(questions):
        if files[1:]:
            found = models_in_files(truth, files, flags)
        elif not (flags.train or has_model) or flags.predictions:
            found = models_in_table(truth, columns, flags)
    if questions:
        raise Unanswered(questions)
    columns = [column for column in columns if is_plain(column) and column.name not in found.taken]
    prose = [column.name for column in columns if looks_like_prose(column)]
    columns = [column for column in columns if column.name not in prose]
    unusable |= {c.name: "an identifier" for c in columns if looks_like_identifier(c)}
    groups = [c for c in columns if _GROUP.fullmatch(c.name) and 10 <= c.n_unique() < len(c)]
    few = [column for column in columns if 1 < column.n_unique() <= FEW]
    slices = [column.name for column in few if column.dtype == pl.String][:3]
    protected = [column.name for column in columns if _PROTECTED.fullmatch(column.name)]
    return Inspection(
        path=file.path,
        read=file.read,
        rows=file.table.rows,
        target=marks or target,
        tags=tags,
        prose=prose,
        classes=classes,
        task=task,
        found=found,
        unusable=unusable,
        group=groups[0].name if groups else None,
        scores=may_be_scores(columns),
        weight=next((c.name for c in columns if _WEIGHT.fullmatch(c.name)), None),
        time=next((c.name for c in columns if c.dtype.is_temporal()), None),
        slices=slices,
        protected=next(iter([*protected, *slices, *(column.name for column in few)]), None),
    )


def _task(positive: str | None, classes: dict[str, int], questions: dict[str, str]) -> Task:
    """The task. If the positive class must be asked for, the last one stands in meanwhile."""
    try:
        return find_task(positive, classes)
    except InputError as error:
        if len(classes) > 2:
            raise
        questions["positive"] = error.problems[0].message
        return find_task(list(classes)[-1], classes)


def _target(given: str | None, file: Preview, has_logs: bool) -> str:
    found = target_columns(file, given)
    if has_logs and not (found or given):  # beside ids and texts, only a label repeats
        found = [x.name for x in file.sample if is_plain(x) and x.n_unique() <= len(x) / 2]
    if len(found) == 1:
        return found[0]
    numbered = (
        f"The file has no header, so its columns are column_1 to column_{file.sample.width}. "
    )
    numbered = numbered if file.read.columns else ""
    if given is None:
        lead, cure = "Name the label column.", choices(_possible_targets(file) or file.names)
    else:
        lead, cure = f"There is no column {given!r}.", suggest(given, file.sample.columns)
    raise Unanswered({"target": f"{lead} {numbered}{cure}"})


def _possible_targets(file: Preview) -> list[str]:
    """The columns of few values: first any named like a label, then the last, a usual place."""
    few = [each.name for each in file.sample if is_plain(each) and 1 < each.n_unique() <= FEW]
    return sorted(few[-1:] + few[:-1], key=lambda name: not _LABEL.search(name))


def _labels(table: SourceTable, target: str) -> Vocabulary:
    labels = ValueCounts()
    for piece in table.pieces:
        labels.add(ValueCounts.of(text(read_piece(piece, {target: None})[target], piece.spelling)))
    vocabulary = label_vocabulary(labels, target)
    refuse_gaps(vocabulary.counts, list(vocabulary.counts), target)
    refuse_respellings(list(vocabulary.counts), (), target)
    if len(vocabulary.counts) < 2:
        raise Unanswered({"target": f"{target!r} has fewer than two classes. Name another column."})
    return vocabulary


def _marks(given: str | None, table: SourceTable) -> list[str]:
    """The 0/1 columns that --target lists, one for each tag; empty if it names one column."""
    if not given or matching(given, table.columns):
        return []
    found = [matching(name, table.columns) for name in given.split(",")]
    return [name for (name,) in found] if all(len(each) == 1 for each in found) else []


def _how_tagged(labels: pl.Series, spelling: Spelling) -> bool | str | None:
    """True for lists of tags, their separator if its parts also occur alone, or else None."""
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


def _tags(file: Preview, target: str, marks: list[str], how: bool | str | None) -> dict[str, int]:
    spelling = file.spelling
    try:
        if marks:
            lists = from_marks([file.whole_column(x) for x in marks], [spelling] * len(marks))
        else:
            separator = how if isinstance(how, str) else None
            lists = tag_lists(file.whole_column(target), spelling, separator)
    except BadValue as bad:
        raise InputError(str(bad)) from None
    counts = label_vocabulary(AnswerCounts.of(lists), target, marks, numbers_too=True).counts
    return {name: counts[name] for name in marks or in_order(counts)}
