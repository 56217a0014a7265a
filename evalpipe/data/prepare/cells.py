"""A piece's cells, parsed as their roles require. One that cannot be raises BadValue."""

from collections.abc import Callable
from functools import partial

import polars as pl

from evalpipe.data.parsing.dtypes import is_plain, is_text
from evalpipe.data.parsing.inference import typed
from evalpipe.data.parsing.nested import LIST_CURE
from evalpipe.data.parsing.numbers import numbers, refuse_infinite
from evalpipe.data.parsing.spelling import BadValue, Spelling, text
from evalpipe.data.parsing.tags import tag_lists
from evalpipe.data.prepare.keys import hash_column, hashed
from evalpipe.data.prepare.roles import ColumnRoles
from evalpipe.data.prepare.usable import amount_column, predicted_column, score_column, slice_column
from evalpipe.data.tables import (
    GROUP,
    WEIGHT,
    confidence_column,
    watched_column,
)

ROUNDING = 1e-3  # how far outside 0 to 1 a probability may lie


def parse_columns(
    frame: pl.DataFrame, roles: ColumnRoles, spelling: Callable[[str], Spelling]
) -> list[pl.Series]:
    """The models' outputs and the other columns with a role, under their internal names."""

    def parsed(parse: Callable[[pl.Series, Spelling], pl.Series], name: str) -> pl.Series:
        return parse(frame[name], spelling(name))

    columns = [parsed(with_nulls, x).alias(ours) for ours, x in roles.labellers.items()]
    columns += [parsed(finite_numbers, x).alias(score_column(x)) for x in roles.scores]
    columns += [parsed(_confidences, x).alias(confidence_column(x)) for x in roles.confidences]
    columns += [parsed(finite_numbers, x).alias(amount_column(x)) for x in roles.measures]
    if roles.weight:
        columns.append(parsed(_weights, roles.weight).alias(WEIGHT))
    answers, monitored = partial(_answers, roles), partial(_monitored, roles)
    columns += [parsed(answers, x).alias(predicted_column(x)) for x in roles.predictions]
    columns += [parsed(_levels, x).alias(slice_column(x)) for x in roles.slices]
    if roles.group:
        columns.append(parsed(with_nulls, roles.group).alias(GROUP))
    for key in roles.keys:
        hashes = hashed([frame[name] for name in key], [*map(spelling, key)])
        columns.append(hashes.alias(hash_column(key)))
    return columns + [parsed(monitored, x).alias(watched_column(x)) for x in roles.looked_at]


def missing_markers(values: pl.Series, spelling: Spelling) -> pl.Series:
    """The distinct values that stand for a missing one."""
    if values.dtype == pl.Null or not (spelling.missing or is_text(values)):
        return values.clear()
    distinct = values.drop_nulls().unique()
    return distinct.filter(text(distinct, spelling).is_null())


def with_nulls(values: pl.Series, spelling: Spelling) -> pl.Series:
    """The values in their own type, with null for NaN and for each marker of a missing one."""
    markers = missing_markers(values, spelling)
    if values.dtype.is_float() and values.is_nan().any():
        values = values.fill_nan(None)
    if markers.is_empty():
        return values.shrink_dtype() if values.dtype.is_integer() else values
    return pl.select(pl.when(~values.is_in(markers.implode())).then(values)).to_series()


def finite_numbers(values: pl.Series, spelling: Spelling) -> pl.Series:
    """Float64, with null for a missing value. Refuses text, lists, records and infinity."""
    try:
        parsed = numbers(values, spelling)
    except BadValue as bad:
        if not str(values[bad.index]).lstrip().startswith(("[", "{")):
            raise
        wrong = pl.int_range(len(values), eager=True) == bad.index
        cure = f"{LIST_CURE.format(values.name)} For a record, write {values.name}.FIELD."
        raise BadValue(values, wrong, f"which is not one number. {cure}") from None
    refuse_infinite(parsed, values)
    return parsed


def _confidences(values: pl.Series, spelling: Spelling) -> pl.Series:
    parsed = finite_numbers(values, spelling)
    if (outside := ~parsed.is_between(-ROUNDING, 1 + ROUNDING)).any():
        raise BadValue(values, outside, "but a confidence is from 0 to 1. Scale it to that.")
    return parsed.clip(0, 1)


def _weights(values: pl.Series, spelling: Spelling) -> pl.Series:
    weights = finite_numbers(values, spelling)
    if (negative := weights < 0).any():
        raise BadValue(weights, negative, "but a weight cannot be negative. Correct it.")
    return weights


def _answers(roles: ColumnRoles, values: pl.Series, spelling: Spelling) -> pl.Series:
    if roles.tags:
        return tag_lists(values, spelling, roles.separator)
    given = with_nulls(values, spelling)
    return given.cast(pl.String).fill_null("") if values.name in roles.may_be_blank else given


def _levels(values: pl.Series, spelling: Spelling) -> pl.Series:
    values = with_nulls(values, spelling)
    # Levels are found from text, where a stored 1.234 must not pass for thousands.
    if (spelling.decimal_comma or spelling.likely_comma) and values.dtype.is_numeric():
        return text(values, spelling).str.replace(".", ",", literal=True)
    return values


def _monitored(roles: ColumnRoles, values: pl.Series, spelling: Spelling) -> pl.Series:
    """A monitored feature. Monitoring reports unreadable values, so only the reference refuses."""
    if not is_plain(values):
        return pl.Series(dtype=pl.String).clear(len(values))
    if values.dtype.is_numeric() and not values.dtype.is_decimal() and not spelling.missing:
        return values
    try:
        return typed(values, spelling)
    except BadValue:
        if roles.is_reference and values.name in (roles.watched or ()):
            raise
        return text(values, spelling)
