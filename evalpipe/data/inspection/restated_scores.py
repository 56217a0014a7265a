"""Predicted labels that only restate a model's scores, which `init` must not take for a model."""

from collections.abc import Mapping, Sequence

import polars as pl

from evalpipe.data.inspection.recognition import ModelKeys
from evalpipe.data.parsing.vocabulary import find
from evalpipe.tasks import Task


def restating_scores(
    models: Mapping[str, ModelKeys], columns: Sequence[pl.Series], task: Task
) -> set[str]:
    """The models whose every answer is the class that one of the others scores highest."""
    by_name = {column.name: column for column in columns}
    scored = [_by_class(keys, by_name, task) for keys in models.values() if "scores" in keys]
    return {
        name
        for name, keys in models.items()
        if keys.get("predictions") in by_name
        if any(_follows(by_name[keys["predictions"]], keys, each) for each in scored if each)
    }


def _by_class(
    keys: ModelKeys, by_name: Mapping[str, pl.Series], task: Task
) -> dict[str, pl.Series]:
    """Each class's score; none if they lie inside a nested column."""
    scores = keys["scores"]
    if isinstance(scores, dict):
        return {label: by_name[name] for label, name in scores.items() if name in by_name}
    column = by_name[scores]
    if "classes" in keys:
        return {x: column.list.get(at, null_on_oob=True) for at, x in enumerate(keys["classes"])}
    opposite = -column if keys.get("logits") else 1 - column
    return {label: column if label == task.positive else opposite for label in task.classes}


def _follows(answers: pl.Series, keys: ModelKeys, scores: Mapping[str, pl.Series]) -> bool:
    written = answers.cast(pl.String).str.strip_suffix(".0")
    places, renamed = {label: at for at, label in enumerate(scores)}, keys.get("classes", {})
    meant = {x: find(renamed.get(x, x), places) for x in written.drop_nulls().unique()}
    known = {x: places.get(label or "") for x, label in meant.items()}
    place = written.replace_strict(known, default=None, return_dtype=pl.Int64)
    rows = pl.DataFrame(dict(scores)).select(scores=pl.concat_list(pl.all()))["scores"]
    # Libraries differ in which class a tie gets, so any of the highest will do.
    is_highest = rows.list.get(place) == rows.list.max()
    return bool(place.count() == written.count() and is_highest.any() and is_highest.all())
