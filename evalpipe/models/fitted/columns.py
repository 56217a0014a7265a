"""A model's columns as its author would have read them.

That is as pandas reads them, except that the model's own record settles what a file leaves open,
and that a column which it takes as numbers is parsed by evalpipe's rules.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from evalpipe import numbers
from evalpipe.data.parsing.identifiers import is_text
from evalpipe.data.parsing.like_pandas import inferred, with_gaps
from evalpipe.data.prepare.usable import is_plain
from evalpipe.data.tables import Dataset, Uncleaned, WrittenColumn
from evalpipe.errors import InputError, KeyPath
from evalpipe.models.anatomy.inputs import (
    InputRecord,
    Takes,
    own_names,
    own_width,
    record_of,
    takes_prose,
)
from evalpipe.models.fitted.matching import match_features
from evalpipe.models.steps.features import listed
from evalpipe.models.steps.native import listed_categories
from evalpipe.results.document import UnknownLevels

_MANY_UNKNOWN = 0.05
_SHARED = 5  # rows that must have a value before it is quoted


@dataclass(frozen=True)
class ModelColumns:
    """By position among the model's inputs. Those that it never reads are absent."""

    record: InputRecord
    is_named: bool
    is_prose: bool
    written: Uncleaned
    raw: dict[int, WrittenColumn]

    @property
    def data_names(self) -> list[str]:
        return [column.values.name for column in self.raw.values()]

    def table(self, *, parse_unknown: bool = False) -> pl.DataFrame:
        """Under the model's names. `parse_unknown` reads as numbers and dates all that can be."""
        height = len(next(iter(self.raw.values())).rows)
        return pl.DataFrame(
            (
                self._column(at, parse_unknown)
                if at in self.raw
                else pl.repeat(None, height, dtype=pl.Float64, eager=True)
            ).alias(name)
            for at, name in enumerate(self.record.names)
        )

    def all_levels(self, at: int) -> pl.Series:
        return with_gaps(self.raw[at].distinct, self.raw[at].spelling).drop_nulls().unique()

    def notes(self, table: pl.DataFrame) -> Iterator[str]:
        for at, takes in self.record.takes.items():
            if at not in self.raw or not takes.sure:
                continue
            name, values = self.raw[at].values.name, table.to_series(at)
            if takes.kind == "category" and takes.levels is None:
                yield (
                    f"It does not record the levels of {name!r}. Unless the data is a pandas frame "
                    "that does, they were numbered in sorted order."
                )
            elif takes.kind == "text" and (blank := int((values == "").sum())):
                yield f"{name!r} is blank in {numbers.counted(blank, 'row')}, given as empty text."

    def unknown_levels(self, table: pl.DataFrame) -> Iterator[UnknownLevels]:
        for at, takes in self.record.takes.items():
            if at in self.raw and takes.sure and takes.levels is not None:
                values = table.to_series(at).drop_nulls()
                yield from _unknown_levels(self.raw[at].values.name, values, takes.levels)

    def _column(self, at: int, parse_unknown: bool) -> pl.Series:
        column, takes = self.raw[at], self.record.takes.get(at)
        values, spelling = column.values, column.spelling
        if not is_plain(values):
            return values
        if takes and takes.sure and (takes.kind == "number" or _has_no_text(takes)):
            parsed = self.written.parsed(column)
            is_gappy_flag = takes.kind == "number" and parsed.dtype == pl.Boolean
            return parsed.cast(pl.Float64) if is_gappy_flag and parsed.has_nulls() else parsed
        if parse_unknown and not (takes and takes.sure):
            with suppress(InputError):
                if (parsed := self.written.parsed(column)).dtype != pl.String:
                    return parsed
        if not is_text(values):
            return self.written.parsed(column) if spelling.null_values else values
        if takes and takes.kind == "text" and takes.sure:
            return with_gaps(values, spelling).fill_null("")
        if values.dtype != pl.String:
            return _as_category(values, column.distinct)
        as_pandas = inferred(values, column.distinct, spelling)
        if not takes or takes.levels is None:
            return as_pandas
        known = [level for level in takes.levels if isinstance(level, str)]
        readings = [values, values.str.strip_chars_start(" ")][: 1 + spelling.padded]
        texts = [with_gaps(each, spelling, known) for each in readings]
        choices = texts if takes.sure else [as_pandas, *texts]
        return min(choices, key=lambda each: (~each.cast(pl.String).is_in(known)).sum())


def read_columns(estimator: Any, dataset: Dataset, rows: pl.Series, at: KeyPath) -> ModelColumns:
    written, features = dataset.written, dataset.summary.features
    assert written
    names, is_prose = own_names(estimator), takes_prose(estimator)
    if not names:
        first = written.read(features, rows.head(100), ())
        features = [name for name in features if is_plain(first[name].values)]
        if is_prose and len(features) > 1:
            features = wordy(column.values for column in first.values())
            if len(features) != 1:
                choices = f"; it could be {listed(features)}" * bool(features)
                message = "The model takes one column of text. Name it in dataset.features"
                raise InputError(f"{message}{choices}.", at)
        if (width := own_width(estimator) or len(features)) != len(features):
            raise InputError(
                f"The model takes {width:,} unnamed features, and the data has "
                f"{len(features):,}. List the model's in dataset.features, in its order.",
                at,
            )
    record = record_of(estimator, names or features)
    places = sorted(record.read) or list(range(len(record.names)))
    wanted = [record.names[place] for place in places]
    ours = dict(zip(places, match_features(wanted, written, at) if names else wanted, strict=True))
    settled = {at for at, takes in record.takes.items() if takes.kind in ("number", "text")}
    surveyed = [name for place, name in ours.items() if place not in settled]
    found = written.read(list(dict.fromkeys(ours.values())), rows, surveyed)
    raw = {place: found[name] for place, name in ours.items()}
    return ModelColumns(record, names is not None, is_prose, written, raw)


def for_training(
    estimator: Any, dataset: Dataset, rows: pl.Series, as_categories: bool, at: KeyPath
) -> tuple[pl.DataFrame, list[str], list[str]]:
    """For an estimator that prepares its own columns: those, their names in the data, and notes."""
    columns = read_columns(estimator, dataset, rows, at)
    table = columns.table(parse_unknown=True)
    notes = list(columns.notes(table))
    native = columns.written.native(columns.data_names)
    kinds = [str(kind) for kind in getattr(native, "dtypes", ())]
    was_category = {
        place for place, kind in zip(columns.raw, kinds, strict=False) if kind == "category"
    }
    declared = set(listed_categories(estimator, table.columns, at) if as_categories else ())
    table = table.with_columns(
        _as_category(text, text)
        for place, column in enumerate(table)
        if column.name in declared or (is_text(column) and (as_categories or place in was_category))
        for text in [column.cast(pl.String).fill_null("") if as_categories else column]
    )
    return table, columns.data_names, notes


def wordy(columns: Iterable[pl.Series]) -> list[str]:
    """The columns that hold several words or, failing that, any letters."""
    text = [column.cast(pl.String) for column in columns if is_text(column)]
    having = (
        [c.name for c in text if c.str.contains(sign).any()] for sign in (r"\p{L} \p{L}", r"\p{L}")
    )
    return next(filter(None, having), [])


def _has_no_text(takes: Takes) -> bool:
    levels = [level for level in takes.levels or () if level is not None and level == level]
    return bool(levels) and not any(isinstance(level, str) for level in levels)


def _as_category(values: pl.Series, distinct: pl.Series) -> pl.Series:
    if values.dtype == pl.Enum:
        return values
    levels = distinct.cast(pl.String).drop_nulls().unique().sort()
    return values.cast(pl.String).cast(pl.Enum(levels))


def _unknown_levels(name: str, values: pl.Series, levels: list[Any]) -> Iterator[UnknownLevels]:
    if values.dtype.is_temporal() or not is_plain(values):
        return
    known = {level.item() if isinstance(level, np.generic) else level for level in levels}
    counts = values.alias("value").value_counts().sort("count", "value", descending=True)
    unknown = {value: count for value, count in counts.rows() if value not in known}
    if (share := sum(unknown.values()) / max(len(values), 1)) >= _MANY_UNKNOWN:
        quoted = [str(value)[:40] for value, count in unknown.items() if count >= _SHARED]
        yield UnknownLevels(column=name, share=share, examples=quoted[:3])
