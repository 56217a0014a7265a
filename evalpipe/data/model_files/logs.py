"""What the logs of particular tools need, beyond their file format."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from evalpipe.data.prepare.rows import RowReader
from evalpipe.data.readers.columns import read_piece, stacked
from evalpipe.data.readers.pieces import Piece
from evalpipe.data.tables import KEY
from evalpipe.errors import InputError, KeyPath

USUAL_KEYS = ("custom_id", "doc_id")  # of an OpenAI batch, and of lm-evaluation-harness
_OPENAI_BATCH = {"custom_id", "response", "error"}
_HARNESS = {"doc_id", "filtered_resps"}


def has_only_failed_requests(piece: Piece) -> bool:
    """Whether it is part of an OpenAI batch's error file, in which no path to an answer exists."""
    if not _OPENAI_BATCH.issubset(piece.columns):
        return False
    try:
        status = read_piece(piece, {"response.status_code": None}).to_series()
    except InputError:
        return False
    return not (status.cast(pl.String) == "200").any()


def refuse_false_repeats(readers: Sequence[RowReader], key: str, at: KeyPath) -> None:
    """Refuse an lm-evaluation-harness log whose ids repeat by filter or task, and not by run."""
    piece, roles = readers[0].piece, readers[0].roles
    names = [name for name in ("filter", "doc_hash") if name in piece.columns]
    if not (_HARNESS.issubset(piece.columns) and names):
        return
    roles = replace(roles, exported=names)
    frame = stacked([replace(x, roles=roles, identify=True).rows().frame for x in readers])
    if "filter" in names and len(filters := frame[KEY + "filter"].drop_nulls().unique().sort()) > 1:
        raise InputError(
            f"{piece.origin} has each item once for each filter: {', '.join(filters.head(5))}. "
            f"Choose one, as in where: \"filter = '{filters[0]}'\".",
            (*at, "path"),
        )
    keys = frame.select(pl.col(KEY + key), doc=pl.col(KEY + names[-1]))
    if keys.n_unique() > keys.to_series().n_unique():
        raise InputError.shareable(
            f"One {key!r} stands for different documents, as it does in the files of several "
            "tasks. Match the items by doc_hash, in `dataset.id` and in `key`.",
            (*at, "path"),
        )
