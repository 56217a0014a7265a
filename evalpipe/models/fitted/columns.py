"""A model's input: one frame, as pandas reads it.

The model's own record settles the types that a file leaves open, and a column that it takes as
numbers is parsed by evalpipe's rules.
"""

import json
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
import polars as pl

from evalpipe import numbers
from evalpipe.data.parsing.dtypes import is_plain, is_text
from evalpipe.data.tables import Dataset, Uncleaned, WrittenColumn
from evalpipe.errors import InputError, KeyPath, some_of
from evalpipe.models.anatomy.inputs import (
    UNKNOWN,
    InputType,
    feature_count,
    feature_names,
    input_types,
    takes_prose,
)
from evalpipe.models.fitted.categories import with_categories
from evalpipe.models.fitted.matching import match_features
from evalpipe.models.fitted.text import read_with_pandas
from evalpipe.results.document import UnknownLevels

Form = Literal["frame", "array", "series"]
_MANY_UNKNOWN = 0.05
_SHARED = 5  # rows that must have a value before it is quoted


@dataclass(frozen=True)
class ModelInput:
    """Some rows under the model's names. A column that it never reads is left empty."""

    frame: Any  # in pandas, unless the caller's own polars frame goes to the caller's own code
    form: Form
    sources: dict[str, str]  # the data's name for each column that it reads
    notes: list[str]
    encoded: list[str]  # the columns whose levels it records
    unknown_levels: list[UnknownLevels]

    def passed(self, frame: Any) -> Any:
        """Rows of `frame` in the form in which the model takes them."""
        if self.form == "series":
            return frame.iloc[:, 0]
        if self.form == "frame":
            return frame
        return frame.to_numpy(float if is_numeric(frame) else object, na_value=np.nan)


def is_numeric(frame: Any) -> bool:
    """Whether every column of a pandas frame holds numbers or booleans."""
    return all(map(pd.api.types.is_numeric_dtype, frame.dtypes))


def read_input(
    estimator: Any, dataset: Dataset, rows: pl.Series, at: KeyPath, *, is_trained_here: bool = False
) -> ModelInput:
    """What to give an estimator for these values of ROW.

    One that is trained here has no author's reading to match, so it gets numbers and dates
    wherever they parse.
    """
    written = dataset.written
    assert written
    named = feature_names(estimator)
    names, is_prose = (named, False) if named else _unnamed(estimator, dataset, rows, at)
    types = input_types(estimator, names) or dict.fromkeys(names, UNKNOWN)
    matched = match_features(list(types), written, at) if named else list(types)
    sources = dict(zip(types, matched, strict=True))
    surveyed = [sources[name] for name in types if types[name].kind not in ("number", "text")]
    cells = written.read(list(dict.fromkeys(matched)), rows, surveyed)
    native = written.native(list(cells), rows)
    if not is_trained_here:
        stored = native.select_dtypes("category") if isinstance(native, pd.DataFrame) else ()
        typed = [name for name in types if sources[name] in stored]
        types = with_categories(estimator, types, {x: cells[sources[x]] for x in types}, typed, at)
    is_array = not named and feature_count(estimator) is not None
    form: Form = "series" if is_prose else "array" if is_array else "frame"
    notes = []
    if not named and not is_prose and not is_trained_here:
        notes.append(f"It knows no feature names, so it got them in this order: {some_of(names)}.")

    given = _as_frame(dataset, sources, types, cells, native, is_trained_here)
    frame = given.frame.reindex(columns=names)
    frame.index = getattr(native, "index", frame.index)
    has_own_code = not is_trained_here and any(each.kind == "unknown" for each in types.values())
    if isinstance(native, pl.DataFrame) and has_own_code and form == "frame":
        frame = native.select(
            (native[sources[name]] if name in sources else pl.lit(np.nan)).alias(name)
            for name in names
        )
    return replace(given, frame=frame, form=form, notes=[*notes, *given.notes])


def read_columns(
    dataset: Dataset, rows: pl.Series, sources: dict[str, str], types: dict[str, InputType]
) -> ModelInput:
    """A pandas frame for a callable. `sources` has the data's column for each of its inputs."""
    assert dataset.written
    cells = dataset.written.read(list(dict.fromkeys(sources.values())), rows, sources.values())
    native = dataset.written.native(list(cells), rows)
    given = _as_frame(dataset, sources, types, cells, native, parse=False)
    for name, source in sources.items():
        values = cells[source].values
        # The reader of JSON keeps lists and records as their text, and pandas does not.
        is_json = cells[source].spelling.medium == "json" and values.dtype == pl.String
        if is_json and values.count() and values.str.contains(r"^[\[{]").all():
            with suppress(ValueError):
                given.frame[name] = [each and json.loads(each) for each in values]
                given.notes.append(f"It got {source!r} as lists or records, not as text.")
    return given


def _as_frame(
    dataset: Dataset,
    sources: dict[str, str],
    types: dict[str, InputType],
    cells: dict[str, WrittenColumn],
    native: Any,
    parse: bool,
) -> ModelInput:
    assert dataset.written
    notes: list[str] = []
    columns, encoded, unknown = {}, [], []
    for name, source in sources.items():
        own = native[source] if isinstance(native, pd.DataFrame) else None
        values = _typed(cells[source], own, types[name], dataset.written, parse)
        if values is not own:
            values = _with_expected_gaps(values, types[name])
        columns[name] = _as_taken(values, cells[source], types[name], notes).reset_index(drop=True)
        if types[name].levels is not None and types[name].kind != "unknown":
            encoded.append(source)
            unknown += _unknown_levels(source, values, types[name], dataset.may_quote(source))
    return ModelInput(pd.DataFrame(columns), "frame", sources, notes, encoded, unknown)


def _unnamed(
    estimator: Any, dataset: Dataset, rows: pl.Series, at: KeyPath
) -> tuple[list[str], bool]:
    """The features for a model that knows no names, and whether it takes one as prose."""
    assert dataset.written
    first = dataset.written.read(dataset.summary.features, rows.head(100), ())
    features = [name for name, column in first.items() if is_plain(column.values)]
    wordy = _wordy(column.values for column in first.values())
    is_prose = takes_prose(estimator, len(features) == len(wordy) == 1)
    if is_prose and len(features) > 1:
        features = wordy
        if len(features) != 1:
            choices = f"; it could be {some_of(features)}" if features else ""
            message = "The model takes one column of text. Name it in dataset.features"
            raise InputError(f"{message}{choices}.", at)
    check_feature_count(feature_count(estimator) or len(features), len(features), at)
    return features, is_prose


def check_feature_count(taken: int, offered: int, at: KeyPath) -> None:
    """Refuse data that has another number of features than a model with no names takes."""
    if taken != offered:
        raise InputError(
            f"The model takes {taken:,} unnamed features, and the data has {offered:,}. List the "
            "model's in dataset.features, in its order.",
            at,
        )


def with_blanks_as_text(values: Any, name: str, notes: list[str]) -> Any:
    """A pandas column with empty text for each missing value. If there is any, `notes` says so."""
    if blank := int(values.isna().sum()):
        notes.append(f"{name!r} is blank in {numbers.counted(blank, 'row')}, given as empty text.")
    return values.astype(object).fillna("")


def _wordy(columns: Iterable[pl.Series]) -> list[str]:
    """The columns that hold several words or, failing that, any letters."""
    text = [column.cast(pl.String) for column in columns if is_text(column)]
    phrases = [column.name for column in text if column.str.contains(r"\p{L} \p{L}").any()]
    return phrases or [column.name for column in text if column.str.contains(r"\p{L}").any()]


def _typed(
    column: WrittenColumn, native: Any, taken: InputType, written: Uncleaned, parse: bool
) -> Any:
    """A column in pandas. `native` is the same column as pandas stored it, if it did."""
    values, levels = column.values, pd.Series(taken.levels, dtype=object).dropna()
    has_no_text = len(levels) > 0 and not any(isinstance(level, str) for level in levels)
    if native is not None and not is_text(values):
        return native
    if not is_plain(values):
        return values.to_pandas()
    if taken.kind == "number" or (has_no_text and taken.kind != "unknown"):
        parsed = written.parsed(column)
        return _as_numbers(parsed) if taken.kind == "number" else parsed.to_pandas()
    if parse and taken.kind == "unknown":
        with suppress(InputError):
            if (parsed := written.parsed(column)).dtype != pl.String:
                return _as_numbers(parsed)
    if native is not None:
        return native
    if not is_text(values):
        return (written.parsed(column) if column.spelling.null_values else values).to_pandas()
    return _best_reading(column, taken)


def _as_numbers(parsed: pl.Series) -> Any:
    is_gappy_flag = parsed.dtype == pl.Boolean and parsed.has_nulls()
    return (parsed.cast(pl.Float64) if is_gappy_flag else parsed).to_pandas()


def _best_reading(column: WrittenColumn, taken: InputType) -> Any:
    """pandas' default reading of text or, if the model knows its levels, the one that fits them."""
    known = [x for x in (*(taken.levels or ()), *taken.missing_markers) if isinstance(x, str)]
    if taken.levels is None or not known:
        return read_with_pandas(column, as_text=taken.kind == "text")
    # A step before the encoder may have made the text itself, from what pandas gave it.
    readings = [read_with_pandas(column)] if taken.kind == "unknown" else []
    readings.append(read_with_pandas(column, as_text=True, known=known))
    if column.spelling.padded:
        readings.append(read_with_pandas(column, as_text=True, known=known, skip_spaces=True))
    return max(readings, key=lambda each: each.dropna().astype(str).isin(known).sum())


def _as_taken(values: Any, column: WrittenColumn, taken: InputType, notes: list[str]) -> Any:
    """The column as categories, or as text with no gap, where the model needs that."""
    name = column.values.name
    if taken.kind == "text":
        return with_blanks_as_text(values, name, notes)
    is_category = taken.kind == "category" or (
        taken.kind == "number or category" and not pd.api.types.is_numeric_dtype(values)
    )
    if is_category and values.dtype != "category":
        every = values
        if taken.levels is None and is_text(column.values):
            # Their codes then depend on all the levels that the file holds.
            every = read_with_pandas(replace(column, values=column.distinct))
        if taken.kind == "category" and taken.levels is None:
            notes.append(f"It does not record the levels of {name!r}, so they were sorted.")
        return values.astype(every.astype("category").dtype)
    return values


def _with_expected_gaps(values: Any, taken: InputType) -> Any:
    """The column with None for a missing value if the model knows only that, and otherwise NaN."""
    levels = taken.levels or []
    knows_only_none = any(x is None for x in levels) and all(x == x for x in levels)
    if knows_only_none or None in taken.missing_markers:
        return values.astype(object).where(values.notna(), None)
    if values.dtype == object and taken.kind != "unknown":
        return values.where(values.notna(), np.nan)  # an imputer does not take None for missing
    return values


def _unknown_levels(
    name: str, values: Any, taken: InputType, may_quote: bool
) -> list[UnknownLevels]:
    known, counts = {*pd.Index(taken.levels), *taken.missing_markers}, values.value_counts()
    unknown = [(count, str(value)) for value, count in counts.items() if value not in known]
    share = sum(count for count, _ in unknown) / max(counts.sum(), 1)
    quoted = [value[:40] for count, value in sorted(unknown, reverse=True) if count >= _SHARED]
    found = UnknownLevels(column=name, share=share, examples=quoted[:3] if may_quote else [])
    return [found] if share >= _MANY_UNKNOWN else []
