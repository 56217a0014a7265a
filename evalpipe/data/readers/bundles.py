"""Many small files as few pieces, since every piece costs milliseconds in each pass."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from evalpipe.data.readers import pieces
from evalpipe.data.readers.pieces import Piece, Wanted

MANY_PIECES = 24
_MOST_CELLS = 20_000_000


@dataclass(frozen=True, kw_only=True)
class Bundle(Piece):
    """Consecutive pieces that are read in one call."""

    parts: Sequence[Piece]

    def read(self, wanted: Wanted) -> pl.DataFrame:
        return self.parts[0].read_with(self.parts[1:], wanted)

    def locate(self, index: int) -> str:
        for part in self.parts:
            if index < (rows := part.read({self.columns[0]: None}).height):
                break
            index -= rows
        return part.locate(index)


def bundled(every: Sequence[Piece]) -> Sequence[Piece]:
    """The same rows in fewer pieces, if there are many and neighbours are alike."""
    if len(every) < MANY_PIECES:
        return every
    runs: list[list[Piece]] = []
    rows, most = 0, min(pieces.PIECE_ROWS // 2, _MOST_CELLS // len(every[0].columns))
    for piece in every:
        if runs and _are_alike(runs[-1][0], piece) and (rows := rows + piece.rows) <= most:
            runs[-1].append(piece)
        else:
            runs.append([piece])
            rows = piece.rows
    return [_as_one(run) if run[1:] else run[0] for run in runs]


def _are_alike(first: Piece, other: Piece) -> bool:
    own, theirs = ((type(x), x.likeness, x.columns, x.spelling) for x in (first, other))
    return first.likeness is not None and own == theirs


def _as_one(run: list[Piece]) -> Bundle:
    first, rows = run[0], sum(each.rows for each in run)
    return Bundle(
        origin=first.origin, columns=first.columns, rows=rows, spelling=first.spelling, parts=run
    )
