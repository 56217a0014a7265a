"""Which columns of a LightGBM model were categories in pandas.

It stores their levels in the order of the columns, but not which columns they were. An ordered
category counts among its numbers, and a column of numbers may count among its categories.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import polars as pl

from evalpipe.data.parsing.spelling import meaning, text
from evalpipe.data.tables import WrittenColumn
from evalpipe.errors import InputError, KeyPath
from evalpipe.models.anatomy.inputs import NUMBER, InputType, input_chain
from evalpipe.models.anatomy.parts import booster_of


def with_categories(
    estimator: Any,
    types: dict[str, InputType],
    cells: Mapping[str, WrittenColumn],
    typed: Collection[str],
    at: KeyPath,
) -> dict[str, InputType]:
    """`types`, with each list of levels given to the column whose values it fits.

    `typed` are the columns that the data itself stores as categories, which settle a doubt.
    """
    *_, first = input_chain(estimator)
    booster = getattr(first, "booster_", None) if booster_of(first) == "lightgbm" else None
    if booster is None or not (stored := booster.pandas_categorical):
        return types
    names, ranges = list(types), booster.dump_model(num_iteration=1)["feature_infos"]
    spans = [ranges.get(name, {}) for name in booster.feature_name()]
    counts = [_counts(cells[name]) for name in names]
    fitting = [
        [place for place, span in enumerate(spans) if _fits(levels, span, counts[place])]
        for levels in stored
    ]
    recorded = [at for at, name in enumerate(names) if types[name].levels is not None]
    if recorded and all(at in fit for at, fit in zip(recorded, fitting, strict=True)):
        return types
    places = [place for place, name in enumerate(names) if name in typed]
    if len(places) == len(stored) and all(x in fit for x, fit in zip(places, fitting, strict=True)):
        fitting = [[place] for place in places]
    earliest = _increasing_choice(fitting)
    latest = [-at for at in _increasing_choice([-at for at in fit] for fit in reversed(fitting))][
        ::-1
    ]
    if len(earliest) < len(stored):
        return types
    for one, other, levels in zip(earliest, latest, stored, strict=True):
        # Levels 0, 1, 2, … are their own codes, so either column gives the same input.
        if one != other and levels != list(range(len(levels))):
            raise InputError(
                f"The model does not record whether {names[one]!r} or {names[other]!r} was a "
                "category, and both fit. Pass evalpipe.run the pandas frame with its "
                "categories, or save that frame with to_feather.",
                at,
            )
    known = {names[at]: InputType("category", x) for at, x in zip(earliest, stored, strict=True)}
    return dict.fromkeys(names, NUMBER) | known


def _counts(column: WrittenColumn) -> pl.DataFrame:
    """Each value as text, with its number of rows."""
    return text(column.values, column.spelling).drop_nulls().alias("value").value_counts()


def _fits(levels: Sequence[Any], span: Mapping[str, Any], counts: pl.DataFrame) -> bool:
    """Whether the model saw only these levels' codes in a column, and most rows hold a level."""
    if span.get("min_value", 0) < -1 or span.get("max_value", 0) >= len(levels):
        return False
    known = {meaning(str(level)) for level in levels}
    commonest = counts.top_k(2 * len(levels), by="count")
    held = sum(rows for value, rows in commonest.rows() if meaning(value) in known)
    return bool(2 * held >= counts["count"].sum())


def _increasing_choice(choices: Iterable[Sequence[int]]) -> list[int]:
    """From each list in turn, the least that is above the one before. It stops if none is."""
    chosen: list[int] = []
    for each in choices:
        if not (later := [at for at in each if not chosen or at > chosen[-1]]):
            break
        chosen.append(min(later))
    return chosen
