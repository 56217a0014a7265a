"""How the whole table writes dates and numbers, for the pieces whose own values do not say."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from evalpipe.data.parsing.dates import day_comes_first
from evalpipe.data.parsing.numbers import try_numbers, uses_decimal_comma
from evalpipe.data.parsing.spelling import Spelling, text
from evalpipe.data.prepare.rows import Conventions, RowReader


def with_conventions(readers: Sequence[RowReader]) -> list[RowReader]:
    """The readers, told the day order and decimal marks that the whole table shows.

    A column's own files decide its decimal mark. If they cannot, the other numbers in use do.
    """
    roles = readers[0].roles
    amounts = [*roles.numeric, *roles.features]
    dated = [*filter(None, [roles.time]), *roles.condition]
    orders: set[bool | None] = set()
    marks: dict[str, set[bool]] = defaultdict(set)
    for reader in readers:
        for column in reader.read(dict.fromkeys([*amounts, *dated, *roles.slices])):
            if column.dtype != pl.String:
                continue
            spelling = reader.spelling(column.name)
            written = text(column.unique(maintain_order=True), spelling)
            if column.name in dated:
                orders.add(day_comes_first(written))
            mark = uses_decimal_comma(written)
            if mark is not None and not try_numbers(written, Spelling(decimal_comma=mark))[1].any():
                marks[column.name].add(mark)
    in_use = set().union(*(marks[name] for name in amounts))
    conventions = Conventions(
        day_first=_agreed(orders),
        likely_comma={name: _agreed({*(marks[name] or in_use)}) for name in roles.columns},
        seen_comma=any(True in each for each in marks.values()),
    )
    return [replace(reader, conventions=conventions) for reader in readers]


def _agreed(votes: set[bool | None]) -> bool | None:
    return (votes - {None}).pop() if len(votes - {None}) == 1 else None
