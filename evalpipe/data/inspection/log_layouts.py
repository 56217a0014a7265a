"""Logs of predictions, for `init`: which file has the labels, and each model's key and outputs."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePath

import polars as pl

from evalpipe.data.inspection.preview import Preview
from evalpipe.data.inspection.questions import InitFlags, Unanswered, choices, gathering
from evalpipe.data.inspection.recognition import (
    OUTPUT,
    ModelKeys,
    holds_answers,
    measures_among,
    recognise,
    recognise_named,
)
from evalpipe.data.inspection.restated_scores import restating_scores
from evalpipe.data.model_files.logs import USUAL_KEYS
from evalpipe.data.parsing.dtypes import is_plain
from evalpipe.data.parsing.spelling import as_key, fold, text
from evalpipe.data.prepare.keys import hashed
from evalpipe.data.readers.pieces import matching
from evalpipe.tasks import Task

_TARGET = re.compile(
    r"target|label|gold|truth|actual|expected|y_?true|ground_?truth"
    r"|(true|gold)_?(labels?|class|tags)"
)
_GOLD = re.compile(r"(?i)gold|truth|label|expected|reference")
_ITEM = re.compile(r"(?i)u?u?id|key|(item|example|sample|doc|custom|question|case|ticket)(_?id)?")
_ANY_ID = re.compile(rf"{_ITEM.pattern}|.*[._ -](id|key)|(?-i:.*[a-z]I[Dd])|idx|index")
_VERSIONS = re.compile(r"(?i)(model|prompt|system)(_?(name|id|version))?|version|variant|filter")
_CHAMPION = re.compile(r"(?i)(?<![a-z])(old|baseline|champion|before|prod(uction)?)(?![a-z])")
_MOST_VERSIONS = 8
# Where an OpenAI batch and lm-evaluation-harness keep an answer.
_USUAL_ANSWERS = ("response.body.choices[0].message.content", "filtered_resps[0]")


@dataclass(frozen=True)
class TrueLabels:
    """The file and the columns that hold the labels."""

    file: Preview
    columns: list[str]
    spellings: Mapping[str, str] | None  # the class of each value; None with tags
    task: Task

    def classes_of(self, written: pl.Series) -> pl.Series:
        """The class of each of these values of the target. Tags give an empty list column."""
        if self.spellings is None:
            return pl.Series(dtype=pl.List(pl.String))
        return text(written, self.file.spelling).replace(self.spellings)


@dataclass(frozen=True)
class FoundModels:
    """The models by name, and what the config needs beside them."""

    models: dict[str, ModelKeys]
    id: str | None = None
    where: str | None = None
    for_each: str | None = None
    taken: list[str] = field(default_factory=list)  # the columns of the labels' file that they use


def target_columns(file: Preview, given: str | None) -> list[str]:
    """The columns that have the given name or else, one that is usual for a label."""
    if given is not None:
        return matching(given, file.names)
    found = [name for name in file.names if _TARGET.fullmatch(fold(name))]
    return found or [name for name in file.names if fold(name) in ("labels", "tags")]


def label_file(files: Sequence[Preview], flags: InitFlags) -> Preview:
    """The file that holds the labels: by --labels, by its name, or by its columns."""
    if flags.labels:
        found = [file for file in files if PurePath(file.path) == PurePath(flags.labels)]
    else:
        target = flags.target and flags.target.split(",")[0]
        found = [x for x in files if _GOLD.search(PurePath(x.path).name) and not _output_names(x)]
        if len(found) != 1:
            labelled = [file for file in files if target_columns(file, target)] or list(files)
            # Where every log repeats the labels, any will do.
            found = [file for file in labelled if not _output_names(file)] or labelled[:1]
    if len(found) != 1:
        cure = choices([file.path for file in files])
        lead = f"{_if_parts(files)}Name the file that holds the true labels."
        raise Unanswered({"labels": f"{lead} {cure}"})
    return found[0]


def _if_parts(files: Sequence[Preview]) -> str:
    """A hint for files of the same columns, which is what a shell makes of an unquoted glob."""
    hint = "If these files are parts of one table, name them with one quoted glob instead. "
    return hint if len({frozenset(file.names) for file in files}) == 1 else ""


def models_in_table(truth: TrueLabels, columns: list[pl.Series], flags: InitFlags) -> FoundModels:
    """The models whose outputs stand beside the labels. With none, `init` trains some."""
    file = truth.file
    true = truth.classes_of(file.whole_column(truth.columns[0], 1).head(file.sample.height))
    models = _outputs(file, columns, true, truth.task, flags)
    if not models:
        if names := [name for name in _output_names(file) if name not in truth.columns]:
            doubt = f"{names[0]!r} is named like a model's output, but does not hold the classes."
            cure = "Name the column that does, or pass --train to train a model."
            raise Unanswered({"predictions": f"{doubt} {cure}"})
        return FoundModels({})
    answers = [keys["predictions"] for keys in models.values() if "predictions" in keys]
    models = _distinct(models, columns, truth.task, flags)
    for name in (name for name, keys in models.items() if "predictions" in keys):
        own = [x for x in columns if len(models) == 1 or name in re.split(r"[._]", x.name)]
        models[name] |= {"measures": found} if (found := measures_among(own)) else {}
    item = flags.id or next((x.name for x in columns if _ITEM.fullmatch(x.name)), None)
    item = flags.id or next((name for name in USUAL_KEYS if name in file.names), item)
    if item and item not in file.sample:
        raise Unanswered({"id": f"There is no column {item!r}. {choices(file.sample.columns)}"})
    if not (item and (column := _version_column(file, item))):
        return FoundModels(models, item, taken=answers)
    if file.sample.select(item, column).is_duplicated().any():
        return FoundModels(models, item, for_each=column, taken=[*answers, column])
    keys = _own(file, item, item) | next(iter(models.values()))
    versions = _champion_first(_by_version(file, column, keys))
    return FoundModels(
        versions, item, next(iter(versions.values()))["where"], taken=[*answers, column]
    )


def models_in_files(truth: TrueLabels, files: Sequence[Preview], flags: InitFlags) -> FoundModels:
    """A model for each file. That of the labels is one too, if it is laid out like the others."""
    gold, models, questions = truth.file, dict[str, ModelKeys](), dict[str, str]()
    logs = [file for file in files if file is not gold]
    try:
        item, keys = _matching_columns(gold, logs, flags)
    except Unanswered as error:
        # With no match the order of classes cannot be told, but a lack of answers can.
        for log in logs:
            with gathering(questions):
                _in_own_file(log, "", pl.Series([""] * log.sample.height), truth, flags)
        questions.pop("classes", None)
        raise Unanswered(error.questions | questions) from None
    labels = truth.classes_of(gold.whole_column(truth.columns[0]))
    ids = hashed([gold.whole_column(item)], [gold.spelling])
    if any(set(gold.names) == set(log.names) for log in logs) and _output_names(gold):
        keys[gold] = item
    for file, name in _model_names([file for file in files if file in keys]).items():
        key, own = keys[file], hashed([file.sample[keys[file]]], [file.spelling])
        true = own.replace_strict(ids, labels, default=None) if len(labels) else labels
        with gathering(questions):
            found = _in_own_file(file, key, true, truth, flags)
            for at, (column, model) in enumerate(found.items()):
                whole, label = _own(file, key, item) | model, f"{name}_{column}" if at else name
                if version := _version_column(file, key):
                    models |= _by_version(file, version, whole, f"{label}_")
                else:
                    models[label] = whole
    if questions:
        raise Unanswered(questions)
    answers = [each["predictions"] for each in models.values() if "predictions" in each]
    return FoundModels(_champion_first(models), item, taken=[item, *answers])


def _champion_first(models: dict[str, ModelKeys]) -> dict[str, ModelKeys]:
    """The models with any named like `old` first, since the others are compared with that one."""
    return dict(sorted(models.items(), key=lambda each: not _CHAMPION.search(each[0])))


def _output_names(file: Preview) -> list[str]:
    return [name for name in file.names if OUTPUT.fullmatch(name) or name == "filtered_resps"]


def _outputs(
    file: Preview, columns: list[pl.Series], true: pl.Series, task: Task, flags: InitFlags
) -> dict[str, ModelKeys]:
    """The columns that --predictions names, those of a well-known log, or those that look it."""
    order = flags.classes.split(",") if flags.classes else ()
    if flags.predictions:
        # In the order given, since the first model is the champion.
        named = [x for name in flags.predictions.split(",") for x in matching(name, file.names)]
        own = [each for name in dict.fromkeys(named) for each in columns if each.name == name]
        if not own:
            lack = f"{file.path} has no column {flags.predictions!r}."
            raise Unanswered({"predictions": f"{lack} {choices(file.sample.columns)}"})
        return recognise_named(own, true, task, order)
    if path := next((each for each in _USUAL_ANSWERS if each in file.sample), None):
        return {"model": {"predictions": path}}
    if "filtered_resps" in file.names and all(name.isdigit() for name in task.classes):
        scores = {name: f"filtered_resps[{name}][0]" for name in task.classes}
        return {"model": {"scores": scores, "logits": True}}
    return recognise(columns, true, task, order)


def _distinct(
    models: dict[str, ModelKeys], columns: list[pl.Series], task: Task, flags: InitFlags
) -> dict[str, ModelKeys]:
    """The models without labels that restate another's scores, unless those were asked for."""
    restated = () if flags.predictions else restating_scores(models, columns, task)
    return {name: keys for name, keys in models.items() if name not in restated}


def _in_own_file(
    file: Preview, key: str, true: pl.Series, truth: TrueLabels, flags: InitFlags
) -> dict[str, ModelKeys]:
    """The models in a log. A column of any name holds the answers, if it alone could."""
    columns = file.typed([key])[0]
    measures = measures_among(columns)
    # A log may repeat the labels, and they must never pass for its answers.
    columns = [
        column
        for column in columns
        if column.name not in measures.values()
        if column.name not in (*truth.columns, *target_columns(file, None))
        or holds_answers(column, true, truth.task)
        or flags.predictions
    ]
    models = _outputs(file, columns, true, truth.task, flags)
    models = _distinct(models, columns, truth.task, flags)
    possible = [column.name for column in columns if holds_answers(column, true, truth.task)]
    if not models and len(possible) == 1:
        models = {possible[0]: {"predictions": possible[0]}}
    if not models:
        lead = f"Name the column of {file.path} that holds the model's answers or scores."
        raise Unanswered({"predictions": f"{lead} {choices(possible or file.sample.columns)}"})
    return {name: x | ({"measures": measures} if measures else {}) for name, x in models.items()}


def _matching_columns(
    gold: Preview, logs: Sequence[Preview], flags: InitFlags
) -> tuple[str, dict[Preview, str]]:
    """The labels' id, and the column of each log whose values are mostly such ids."""
    shared = [name for name in gold.sample.columns if all(name in log.sample for log in logs)]
    names = [*filter(_ANY_ID.fullmatch, gold.sample.columns), *shared]
    is_unique = False
    for item in matching(flags.id, gold.sample.columns) if flags.id else dict.fromkeys(names):
        column = gold.sample[item]
        if not is_plain(column) or column.dtype.is_float() or column.is_duplicated().any():
            continue
        is_unique, ids = True, hashed([gold.whole_column(item)], [gold.spelling])
        keys = {log: key for log in logs if (key := _key(log, item, ids, flags))}
        if len(keys) == len(logs):
            return item, keys
    item = (
        f"{_if_parts([gold, *logs])}Name the column of {gold.path} that has one row for each item."
    )
    key = "Name the column of the models' files that holds the same values."
    offered = dict.fromkeys(name for log in logs for name in log.sample.columns)
    key += " If they differ, give A,B." if logs[1:] else ""
    questions = {} if flags.id and is_unique else {"id": f"{item} {choices(gold.sample.columns)}"}
    raise Unanswered(questions | {"key": f"{key} {choices(list(offered))}"})


def _key(log: Preview, item: str, ids: pl.Series, flags: InitFlags) -> str | None:
    named = [x for name in (flags.key or "").split(",") for x in matching(name, log.sample.columns)]
    likely = [*matching(item, log.sample.columns), *filter(_ANY_ID.fullmatch, log.sample.columns)]
    matched = {}
    for column in filter(is_plain, (log.sample[name] for name in dict.fromkeys(named or likely))):
        own = hashed([column], [log.spelling]).drop_nulls().unique()
        if (count := own.is_in(ids.implode()).sum()) > (
            0 if named else min(len(own), len(ids)) / 2
        ):
            matched[column.name] = count
    return max(matched, key=matched.__getitem__, default=None)


def _own(file: Preview, key: str, item: str) -> ModelKeys:
    """The keys that make a file a model's own."""
    read = file.read.model_dump(exclude_defaults=True)
    keys = {"path": file.path, "key": None if key == item else key, "read": read}
    return {name: value for name, value in keys.items() if value}


def _version_column(file: Preview, key: str) -> str | None:
    """A column that tells apart several models' answers to the same items."""
    for name in filter(_VERSIONS.fullmatch, file.sample.columns):
        both = pl.DataFrame([file.whole_column(key), file.whole_column(name)]).drop_nulls()
        if both[name].n_unique() <= _MOST_VERSIONS and both.n_unique() > both[key].n_unique():
            return name
    return None


def _by_version(
    file: Preview, column: str, keys: ModelKeys, prefix: str = ""
) -> dict[str, ModelKeys]:
    values = as_key(file.whole_column(column), file.spelling).drop_nulls().cast(pl.String)
    literals = {x: x.replace("'", "''") for x in values.unique().sort()}
    return {prefix + x: keys | {"where": f"\"{column}\" = '{own}'"} for x, own in literals.items()}


def _model_names(files: Sequence[Preview]) -> dict[Preview, str]:
    """Each file's name without its ending or, where those clash, its whole path."""
    stems = [PurePath(file.path).name.partition(".")[0] for file in files]
    if len({*stems} - {"", "each", "previous"}) < len(files):
        stems = [file.path for file in files]
    return {
        file: re.sub(r"[^\w-]+", "_", x).strip("_") or "model"
        for file, x in zip(files, stems, strict=True)
    }
