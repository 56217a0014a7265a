"""Which of the first rows of a text file or sheet is its header."""

from collections.abc import Collection, Sequence
from functools import lru_cache

from evalpipe.config.dataset import Read
from evalpipe.data.parsing.spelling import fold
from evalpipe.data.readers.pieces import column_names, empty_file, matching

Row = Sequence[str]
HEAD_ROWS = 100
_BLANK_IS_A_ROW = "Any row of blank cells counts as a row with no tag. Delete any that are padding."


def find_header(
    rows: Sequence[Row], expected: Collection[str], read: Read, origin: str
) -> tuple[list[str], int]:
    """The column names, and how many of the rows come before the data.

    `rows` start after `read.skip_rows`. The header is the row with the most of the `expected`
    names or, where none has any, the first that is about as full as the table below it.
    """
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    if not any(filled):
        below = " below the rows that read.skip_rows skips" if read.skip_rows else ""
        raise empty_file(origin, below)
    first = next(index for index, count in enumerate(filled) if count)
    if read.columns is not None:
        restated = list(map(fold, rows[first])) == list(map(fold, read.columns))
        return column_names(read.columns), first + restated
    if read.skip_rows is None:
        full = next(index for index, count in enumerate(filled) if count > max(filled) / 2)
        first = max([full, *range(len(rows))], key=lambda index: named(rows[index], expected))
    return column_names(rows[first]), first + 1


def named(row: Row, expected: Collection[str]) -> int:
    """How many of the expected names the row holds."""
    return len(_folded(*expected).intersection(map(fold, row)))


def most_named(rows: Sequence[Row], expected: Collection[str]) -> int:
    """The most of the expected names that any one row holds."""
    return max((named(row, expected) for row in rows), default=0)


@lru_cache(maxsize=4)
def _folded(*names: str) -> frozenset[str]:
    return frozenset(map(fold, names))


def blank_is_a_row(columns: Sequence[str], rows: Sequence[Row], tagged: Collection[str]) -> bool:
    """Whether a row of blank cells is one with no tag, and not an empty row.

    It is empty if it lacks something that all of these first rows have, such as an id or a score.
    """
    own = {column for name in tagged for column in matching(name, columns)}
    filled = [row for row in rows if "".join(row).strip()]
    others = (at for at, column in enumerate(columns) if column not in own)
    return bool(own) and not any(
        all("".join(row[at : at + 1]).strip() for row in filled) for at in others
    )


def header_notes(rows: Sequence[Row], above: int, keeps_blank_rows: bool, origin: str) -> list[str]:
    """Notes on filled rows above the header, and on blank rows. `above` is from `find_header`."""
    count = sum(any(cell.strip() for cell in row) for row in rows[: max(above - 1, 0)])
    skipped = "row" if count == 1 else f"{count} rows"
    notes = [f"Skipped the {skipped} above the header of {origin}."] if count else []
    return [*notes, _BLANK_IS_A_ROW] if keeps_blank_rows else notes
