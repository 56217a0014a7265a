"""The levels that hold so few rows that their figures would be someone's own data."""

FEWEST_ROWS_SHOWN = 5
_SMALL_TABLE = 100  # under this, as in a worked example, hardly a level would be left

WITHHELD = "(withheld)"  # in place of a value that may not be quoted
WHY_WITHHELD = f"a level of fewer than {FEWEST_ROWS_SHOWN} rows shows only its size"


def is_withheld(rows: float, table_rows: int) -> bool:
    """Whether a level of so many rows, in a table of so many, may show only its size."""
    return table_rows >= _SMALL_TABLE and 0 < round(rows) < FEWEST_ROWS_SHOWN
