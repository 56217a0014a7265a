"""The columns that a config names, and the errors for those that the data lacks."""

import re
from collections.abc import Iterator, Sequence

from evalpipe.data.parsing.nested import parse_path
from evalpipe.data.prepare.selection import condition_columns
from evalpipe.data.readers.columns import resolve
from evalpipe.data.readers.pieces import matching
from evalpipe.data.readers.sources import Sources
from evalpipe.data.row_set import RowSet
from evalpipe.errors import InputError, KeyPath, NoLabels, Problem, at_key, suggest

OUTPUT_KEYS = ("scores", "predictions", "confidence")
_LABEL_KEYS = ("dataset", "target"), ("dataset", "raters")
_OF_LABELS = *_LABEL_KEYS, ("dataset", "inclusion"), ("dataset", "proxy")


def mentions(rows: RowSet) -> Iterator[tuple[str, KeyPath]]:
    """Every column that these rows must have, with the config key that names it."""
    keys = rows.keys
    yield from ((name, ("dataset", "raters" if keys.raters else "target")) for name in rows.targets)
    for key in ("weight", "group", "time"):
        if name := getattr(keys, key):
            yield name, ("dataset", key)
    for key in ("inclusion", "proxy") if rows.is_judged else ():
        if name := getattr(keys, key):
            yield name, ("dataset", key)
    if keys.id and (rows.is_reported or rows.is_picked_from or rows.models_with_files):
        yield keys.id, ("dataset", "id")
    if rows.split_method == "column":
        yield rows.config.split.column or "", ("split", "column")
    for label, model in rows.models_in_table.items():
        for class_name, name in model.class_columns.items():
            at = ("models", label, "scores")
            yield name, at if model.classes else (*at, class_name)
        for key in ("predictions", "confidence") if model.class_columns else OUTPUT_KEYS:
            if name := getattr(model, key):
                yield name, ("models", label, key)
        if model.input:
            yield model.input, ("models", label, "input")
    for (label, measure), name in rows.measures.items():
        if label in rows.models_in_table:
            yield name, ("models", label, "measures", measure)
    for place, division in rows.divisions.items():
        yield from ((name, place) for name in division.columns if name not in rows.derived)
    for where, place in rows.derived.values():
        with at_key(place):
            columns = condition_columns(where)
        yield from ((name, place) for name in columns)
    if (keeps := rows.is_reported or rows.is_picked_from) or rows.runs_a_model:
        for key in ("features", "exclude", "keep") if keeps else ("features", "exclude"):
            for position, name in enumerate(getattr(keys, key) or []):
                yield name, ("dataset", key, position)
    yield from ((name, ("dataset", "where")) for name in condition_columns(keys.where))
    if keys.join:
        yield from ((name, ("dataset", "join", "key")) for name in keys.join.key)


def expected_columns(rows: RowSet) -> set[str]:
    """The names that a header may hold: each that is mentioned, and the roots of paths."""
    names = [name for name, _ in mentions(rows)] + (
        [str(rows.keys.id)] if rows.is_model_file else []
    )
    return {root for name in names for root, _ in parse_path(name)}


def find_columns(rows: RowSet, sources: Sources, available: Sequence[str]) -> dict[str, str]:
    """The table's column for each name. Refuses names that are absent, ambiguous or misused."""
    found: dict[str, str] = {}
    problems = [
        Problem(f"The data has a column {name!r}. Give this condition's column another name.", at)
        for name, (_, at) in rows.derived.items()
        if matching(name, available)
    ]
    for name, at in mentions(rows):
        matches, steps = resolve(name, available)
        if not matches and f"{name} [2]" in available:
            matches = [column for column in available if column.startswith(f"{name} [")]
        if len(matches) == 1:
            found[name] = name if steps else matches[0]
        elif matches:
            choices = " or ".join(map(repr, matches))
            problems.append(Problem(f"{name!r} could be {choices}. Write the one you mean.", at))
        else:
            name = name.rpartition("[")[0] if _is_listed(rows, at) else name
            problems.append(_not_found(name, at, sources, available))
    if problems:
        only_labels = problems[0].at in _LABEL_KEYS and all(
            problem.at in _OF_LABELS for problem in problems
        )
        raise (NoLabels if only_labels else InputError)(dict.fromkeys(problems))
    if rows.reads_labels and not rows.targets:
        raise NoLabels("Name the column that holds the labels.", ("dataset", "target"))
    _check_target_is_apart(rows, found)
    _check_inclusion_is_declared(rows, available)
    return found


def _is_listed(rows: RowSet, at: KeyPath) -> bool:
    return at[::2] == ("models", "scores") and bool(rows.models[str(at[1])].classes)


def _not_found(name: str, at: KeyPath, sources: Sources, available: Sequence[str]) -> Problem:
    tables = [table for table in (sources.main, sources.joined) if table]
    where = " or ".join(table.description for table in tables)
    sentences = [f"There is no column {name!r} in {where}.", suggest(name, available)]
    sentences += [table.hint for table in tables]
    if any(re.fullmatch(r"-?[\d.,]+", column) for column in available):
        sentences.append("If the file has no header, name its columns in read.columns.")
    if at[-1] == "where":
        sentences.append("In SQL, text goes in single quotes and column names in double quotes.")
    # In a file with no header, the names that it suggests are the first row's values.
    return Problem(" ".join(filter(None, sentences)), at, shared=sentences[0])


def _check_target_is_apart(rows: RowSet, found: dict[str, str]) -> None:
    problems = [
        Problem(f"{name!r} is the target, so the model would be handed the answer. Remove it.", at)
        for name, at in mentions(rows)
        if found[name] in map(found.get, rows.targets)
        and (at[0] == "models" or at[1] == "features")
    ]
    if (proxy := rows.keys.proxy) in found and found[proxy] in map(found.get, rows.targets):
        message = f"{proxy!r} holds the labels that correct the judge's. Name the judge's column."
        problems.append(Problem(message, ("dataset", "proxy")))
    if problems:
        raise InputError(problems)


def _check_inclusion_is_declared(rows: RowSet, available: Sequence[str]) -> None:
    """Refuse a sample that seems picked as the dataset was, and would be read as random."""
    column, is_unset = rows.config.dataset.inclusion, rows.is_judged and not rows.keys.inclusion
    if rows.sample and is_unset and column and matching(column, available):
        raise InputError.shareable(
            f"It has a column {column!r} too. If its rows were picked with those probabilities, "
            f"give it `inclusion: {column}`. Otherwise remove that column.",
            ("samples", rows.sample),
        )
