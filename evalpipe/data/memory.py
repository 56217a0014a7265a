"""The limits on what is held in memory."""

import os
from contextlib import suppress
from pathlib import Path

from evalpipe.errors import InputError

MOST_HELD_ROWS = 20_000_000
MOST_STREAMED_GROUPS = 5_000_000
# A value is held as read, as typed, in the training rows and in the estimator's own matrix.
_BYTES_PER_VALUE = 40
_VALUES_PER_KEY = 4  # a key as text, its hash and its code take as much room as these
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def memory_size() -> float:
    """Bytes of memory that this process may use; infinite where the system does not say."""
    limits = [float("inf")]
    with suppress(AttributeError, ValueError):
        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    for file in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):
            limits.append(int(Path(file).read_text()))
    return min(limits)


def most_rows(columns: int) -> float:
    """How many rows with features fit."""
    return memory_size() / (columns * _BYTES_PER_VALUE)


def check_fits(rows: int, columns: int) -> None:
    """Refuse rows with features that would not fit in memory."""
    if rows > most_rows(columns):
        needed = rows * columns * _BYTES_PER_VALUE / 2**30
        raise InputError(
            f"A model that is trained or loaded here needs its rows in memory. {rows:,} rows of "
            f"{columns:,} columns would take about {needed:,.1f} GiB, and the limit is this "
            f"machine's {memory_size() / 2**30:,.1f} GiB, or {most_rows(columns):,.0f} rows. "
            "Choose fewer with where, window or features, or score the rows elsewhere and "
            "evaluate the scores, which stream.",
            ("dataset",),
        )


def check_repeated_keys(rows: int, key: str) -> None:
    """Refuse more rows with a key that repeats than can be matched with each other."""
    if rows > (most := most_rows(_VALUES_PER_KEY)):
        raise InputError(
            f"Some rows share their {key!r}, and matching them needs every row's key in memory. "
            f"There are {rows:,} rows, and the limit is {most:,.0f}. Remove the repeats, or "
            "evaluate a shorter window.",
            ("dataset",),
        )


def check_streamed_groups(groups: int) -> None:
    """Refuse more groups than a streamed run can keep codes for."""
    if groups > MOST_STREAMED_GROUPS:
        raise InputError(
            f"There are more than {MOST_STREAMED_GROUPS:,} groups, the limit for rows that are "
            "streamed. Evaluate a shorter window, or remove group if rows rarely share one.",
            ("dataset", "group"),
        )
