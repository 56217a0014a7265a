"""What the first pass shows of the models' own files: refusals, summaries and repeats."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from evalpipe.data.model_files.items import ModelFile
from evalpipe.data.model_files.reading import key_hint
from evalpipe.data.model_files.runs import EveryRun
from evalpipe.data.prepare.classes.labels import Classes
from evalpipe.data.prepare.classes.outputs import read_outputs
from evalpipe.data.prepare.profile import Profile
from evalpipe.data.prepare.rows import RowReader
from evalpipe.data.readers.pieces import SourceTable, matching
from evalpipe.data.readers.sources import Sources
from evalpipe.data.row_set import RowSet
from evalpipe.errors import InputError, Problem
from evalpipe.results.document import Candidate


def refuse_bad_matches(
    rows: RowSet, sources: Sources, readers: Sequence[RowReader], profile: Profile
) -> None:
    """Refuse a file that holds the labels, matches no row, or has runs that fit several rows."""
    problems, id = [], str(rows.keys.id)
    for file in readers[0].files if sum(profile.read) else ():
        matches, key = profile.matches[file.model], rows.models[file.model].key or id
        at = ("models", file.model, "path")
        if _reads_the_labels(rows, sources, file.model):
            message = (
                f"{file.description} takes in the file of labels, and the model's column is the "
                "target, so it would be handed the answer. Name only its own files."
            )
            problems.append(Problem(message, at, shared=message))
        elif file.items.is_empty():
            message = f"{file.description} has no line to read that has a {key!r}."
            problems.append(Problem(message, at, shared=message))
        elif not matches.times.any():
            lack = f"No {key!r} in {file.description} matches {id!r} in {sources.main.description}."
            theirs = _first(readers[0].file_readers[file.model][0], key)
            ours = _first(readers[0], id)
            cure = key_hint(sources.of_models[file.model], key) or "Check the model's `key`."
            message = f"{lack} They begin with {theirs!r} and with {ours!r}. {cure}"
            problems.append(Problem(message, at, shared=lack))
        elif matches.pairs_repeats_with_repeats(file):
            message = (
                f"An id repeats both in {sources.main.description} and in {file.description}, so "
                "its lines cannot be told apart. Give the dataset one row for each item."
            )
            problems.append(Problem(message, at, shared=message))
    if problems:
        raise InputError(problems)


def _reads_the_labels(rows: RowSet, sources: Sources, name: str) -> bool:
    def places(table: SourceTable) -> set[tuple[Path, str | None]]:
        return {(file.resolve(), table.sheet) for file in table.files}

    model, own = rows.config.models[name], places(sources.of_models[name])
    columns = [*model.score_columns, *filter(None, [model.predictions])]
    is_shared = any(own & places(table) for table in filter(None, [sources.main, sources.joined]))
    return is_shared and any(matching(each, rows.targets) for each in columns)


def _first(reader: RowReader, column: str) -> str:
    return str(reader.read({column: None})[column].drop_nulls().first())[:80]


def with_own_files(
    candidates: Sequence[Candidate], files: Sequence[ModelFile], profile: Profile
) -> list[Candidate]:
    """The candidates, each with the summary of its file if it has one."""
    own = {x.model: profile.matches[x.model].summary(x, profile.runs[x.model]) for x in files}
    return [each.model_copy(update={"own_file": own.get(each.model)}) for each in candidates]


def every_run_of(
    rows: RowSet, files: Sequence[ModelFile], profile: Profile, classes: Classes
) -> EveryRun | None:
    """What gives each run of an item a row. None with no repeats, or for monitored rows."""
    repeated = [file for file in files if max(profile.runs[file.model], default=1) > 1]
    if rows.is_monitored or not repeated:
        return None
    coded = []
    for file in repeated:
        alone = replace(rows, models={file.model: rows.models[file.model]})
        coded.append(pl.DataFrame(read_outputs(alone, profile, classes).columns(file.values)))
    return EveryRun(repeated, coded)
