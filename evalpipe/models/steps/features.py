"""The feature table as an estimator's input. Nothing here is learnt from the rows' labels."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from evalpipe.config.models import Preprocess
from evalpipe.data.memory import memory_size
from evalpipe.data.parsing.dtypes import is_text
from evalpipe.data.parsing.identifiers import looks_like_identifier, looks_like_prose
from evalpipe.errors import InputError, KeyPath, some_of, suggest
from evalpipe.numbers import counted

MISSING_CATEGORY = -1
MAX_CATEGORIES = 50
UNEVEN_SPREAD = 10


@dataclass(frozen=True)
class Features:
    """A matrix of numbers, then category codes; or the table itself, for a model that wants it."""

    values: Any
    numbers: int = 0
    flags: list[int] = field(default_factory=list)  # the numbers that stand for true and false
    plain: bool = True  # all are numbers and none is missing
    # With native categories: the matrix's place of each feature, in the order of the features.
    places: dict[str, int] = field(default_factory=dict)
    is_prose: bool = False  # the table's one column is passed alone
    texts: pl.DataFrame | None = None  # prose, beside the matrix
    sources: list[str] = field(default_factory=list)  # the feature behind each column
    undeclared_text: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def encode(table: pl.DataFrame, labelled: pl.Series, settings: Preprocess, at: KeyPath) -> Features:
    """Sort columns into numbers and categories, by what they hold in the labelled rows.

    For native categories each feature stays one column, since parameters may refer to its place.
    """
    categorical, is_native = settings.categorical, settings.encode == "native"
    for key in ("categorical", "text"):
        for name in (name for name in getattr(settings, key) if name not in table):
            message = f"{name!r} is not a feature. {suggest(name, table.columns)}"
            raise InputError(message, (*at, "preprocess", key))
    texts = [table[name].cast(str).fill_null("") for name in dict.fromkeys(settings.text)]
    others = [column for column in table if column.name not in settings.text]
    prose = [c.name for c in others if c.name not in categorical and looks_like_prose(c)]
    numbers: list[pl.Series] = []
    categories: list[pl.Series] = []
    named: dict[str, list[str]] = {kind: [] for kind in _NOTES}
    named["text"] = [column.name for column in texts]
    for column in others:
        kind = _kind(column.filter(labelled), column.name in categorical)
        if kind == "date" and is_native:
            kind, column = "day count", _date_parts(column)[0]
        if kind in named:
            named[kind].append(column.name)
        if kind == "category":
            categories.append(column.cast(pl.String).rank("dense").cast(pl.Int64))
        elif kind == "date":
            numbers += _date_parts(column)
        elif kind in ("number", "number id", "day count"):
            numbers.append(column.to_physical() if column.dtype.is_temporal() else column)
        elif is_native:
            numbers.append(pl.zeros(len(column), eager=True).alias(column.name))
    if len(named["empty"] + named["text id"]) == table.width:
        cure = "Name the features in dataset.features."
        if prose:
            cure = f"To learn from prose, set preprocess: {{text: [{', '.join(prose)}]}}."
        raise InputError(
            "No feature is left to train on: every other column is excluded, empty or an "
            f"identifier. {cure}",
            at,
        )
    columns = numbers + [codes.fill_null(MISSING_CATEGORY) for codes in categories]
    values = np.empty((table.height, len(columns)))
    for place, column in enumerate(columns):
        values[:, place] = column.cast(pl.Float64).to_numpy()
    complete = not np.isnan(values)[labelled.to_numpy()].any()
    place_of = {column.name: place for place, column in enumerate(columns)}
    return Features(
        values,
        numbers=len(numbers),
        flags=[place for place, column in enumerate(numbers) if column.dtype == pl.Boolean],
        plain=complete and not (categories or named["date"] or texts),
        texts=pl.DataFrame(texts) if texts else None,
        sources=[column.name for column in columns],
        undeclared_text=prose,
        places={name: place_of[name] for name in table.columns if is_native},
        notes=[_NOTES[kind].format(some_of(names)) for kind, names in named.items() if names],
    )


def choose_scaling(settings: Preprocess, features: Features, needs_scaling: bool) -> Preprocess:
    """The settings with the automatic choice of scaling made."""
    if settings.scale != "auto":
        return settings
    scale = "standard" if needs_scaling and not features.plain else "none"
    return settings.model_copy(update={"scale": scale})


def with_notes(features: Features, asked: Preprocess, needs_scaling: bool) -> Features:
    """Add what preprocessing will do to these features, or would do well to."""
    numbers, codes = np.hsplit(features.values, [features.numbers])
    notes = []
    if (gaps := int(np.isnan(numbers).any(axis=0).sum())) and asked.impute != "none":
        fill = {"auto": "median", "most_frequent": "commonest value"}.get(asked.impute)
        marked = ", and marked as missing" if asked.impute == "auto" else ""
        notes.append(
            f"Missing numbers in {counted(gaps, 'column')} were filled in with the training "
            f"rows' {fill or asked.impute}{marked}."
        )
    if codes.size and asked.encode == "native":
        notes.append("Categories were passed as such, for the estimator to encode.")
    elif codes.size:
        how = "Categories were " + ("numbered" if asked.encode == "ordinal" else "one-hot encoded")
        if asked.encode == "auto" and codes.max() >= MAX_CATEGORIES:
            how += f", with all but a column's {MAX_CATEGORIES - 1} commonest pooled"
        notes.append(f"{how}; one that the training rows lack counts as none of them.")
    scale = choose_scaling(asked, features, needs_scaling).scale
    if scale != "none" and features.numbers:
        notes.append(f"Numbers were scaled ({scale}) on the training rows.")
    elif needs_scaling and asked.scale == "auto" and features.plain:
        spread = np.nanstd(numbers, axis=0)
        if spread.max() > UNEVEN_SPREAD * spread.min(where=spread > 0, initial=np.inf):
            notes.append(
                "The features reached the estimator unscaled, though their scales differ and it "
                "is sensitive to that. Try preprocess: {scale: standard}."
            )
    return replace(features, notes=features.notes + notes)


def check_one_hot_fits(features: Features, settings: Preprocess, at: KeyPath) -> None:
    """Refuses a one-hot encoding that would not fit in memory."""
    codes = features.values[:, features.numbers :]
    levels = codes.max(axis=0).clip(0) + (codes == MISSING_CATEGORY).any(axis=0)
    if settings.encode in ("ordinal", "native") or not levels.size:
        return
    width = int((levels.clip(max=MAX_CATEGORIES) if settings.encode == "auto" else levels).sum())
    # As the encoder gives it, joined to the numbers, and in the estimator's own copy.
    needed = 3 * 8 * width * len(features.values)
    if needed > memory_size():
        raise InputError(
            f"One-hot encoding would give {width:,} columns and take about {needed / 2**30:,.1f} "
            f"GiB, and the limit is this machine's {memory_size() / 2**30:,.1f} GiB. Set "
            "preprocess: {encode: ordinal}, or exclude the columns with the most categories.",
            at,
        )


_NOTES = {
    "text": "Prose became the TF-IDF of its words, learnt from the training rows: {}.",
    "text id": "Left out, as text that hardly ever repeats, like an identifier: {}.",
    "number id": "Used as a feature, though it looks like an identifier: {}. If it is one, add "
    "it to dataset.exclude.",
    "empty": "Left out, as empty: {}.",
    "day count": "Dates became a day count: {}.",
    "date": "Dates became a day count, month and weekday (and hour, with a time of day): {}.",
}


def _kind(column: pl.Series, categorical: bool) -> str:
    if column.null_count() == len(column):
        return "empty"
    if categorical:
        return "category"
    if looks_like_identifier(column):
        return "text id" if is_text(column) else "number id"
    if is_text(column):
        return "category"
    if column.dtype in (pl.Date, pl.Datetime):
        return "date"
    return "number"


def _date_parts(column: pl.Series) -> list[pl.Series]:
    parts = [column.dt.epoch("s") / 86_400, column.dt.month(), column.dt.weekday()]
    return [*parts, column.dt.hour()] if column.dtype == pl.Datetime else parts
