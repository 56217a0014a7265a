"""Row keys: the `id` and the join key, and a cheap test of whether any of them repeats."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl
from numpy.typing import NDArray

from evalpipe.data.parsing.spelling import Spelling, as_key

MOST_HASHES = 20_000_000


def hash_column(key: Sequence[str]) -> str:
    """UInt64: the hash of a key's columns. It is null in a row that lacks any of them."""
    return f"__hash {', '.join(key)}"


def hashed(columns: Sequence[pl.Series], spellings: Sequence[Spelling]) -> pl.Series:
    """Each row's key in 8 bytes. Equal keys have equal hashes, whatever type a file gave them."""
    parts = [_hashed(*each, seed) for seed, each in enumerate(zip(columns, spellings, strict=True))]
    return sum(parts[1:], parts[0])


def _hashed(values: pl.Series, spelling: Spelling, seed: int) -> pl.Series:
    keys = values
    # Most keys need no tidying, which takes ten times as long as the hash.
    is_tidy = values.dtype.is_integer() and not spelling.null_values
    if values.dtype == pl.String and not values.str.contains(r"[^0-9A-Za-z_-]").any():
        is_tidy = not values.is_in(["", *spelling.missing]).any()
    if not is_tidy:
        keys = as_key(values, spelling)
    if not (whole := keys.cast(pl.Int64, strict=False)).has_nulls():
        return whole.hash(seed)
    keys = keys.cast(pl.String)
    return whole.hash(seed).zip_with(whole.is_not_null(), keys.hash(seed)).set(keys.is_null(), None)


@dataclass
class SeenKeys:
    """The hashes of one key in the pieces so far.

    Past MOST_HASHES, only those under a ceiling are kept. That is a random sample of the keys with
    all of their rows, so memory is bounded and any sizeable share of repeats is still seen.
    """

    pieces: list[NDArray[np.uint64]] = field(default_factory=list)
    ceiling: int = 2**64 - 1
    repeats_in_a_piece: bool = False

    @classmethod
    def of(cls, hashes: pl.Series) -> "SeenKeys":
        """The keys of one piece."""
        ordered = np.sort(hashes.drop_nulls().to_numpy())
        return cls(repeats_in_a_piece=True) if _has_repeats(ordered) else cls([ordered])

    def add(self, other: "SeenKeys") -> None:
        """Add another piece's keys to these."""
        self.repeats_in_a_piece |= other.repeats_in_a_piece
        self.pieces += [each[each <= self.ceiling] for each in other.pieces]
        while sum(map(len, self.pieces)) > MOST_HASHES:
            self.ceiling //= 2
            self.pieces = [each[each <= self.ceiling] for each in self.pieces]

    def may_repeat(self) -> bool:
        """Whether two rows have one hash. Only the keys themselves can confirm it."""
        if self.repeats_in_a_piece or len(self.pieces) < 2:
            return self.repeats_in_a_piece
        every = np.concatenate(self.pieces)
        every.sort()
        return _has_repeats(every)


def _has_repeats(ordered: NDArray[np.uint64]) -> bool:
    return bool((ordered[1:] == ordered[:-1]).any())
