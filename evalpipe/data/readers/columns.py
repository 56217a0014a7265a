"""The columns that a config names, read from one piece: found by name or path, in plain types."""

from collections.abc import Mapping, Sequence

import polars as pl

from evalpipe.data.parsing.dates import in_utc, in_zone, periods_as_dates
from evalpipe.data.parsing.nested import LENGTH, Step, follow, parse_path, unpacked
from evalpipe.data.parsing.spelling import BadValue
from evalpipe.data.readers.files import reading
from evalpipe.data.readers.pieces import MOST_CELL_BYTES, Piece, Wanted, matching, too_long
from evalpipe.errors import InputError, Problem, suggest


def resolve(name: str, columns: Sequence[str] | dict[str, int]) -> tuple[list[str], list[Step]]:
    """The columns that could be meant, and the steps to take inside. A whole name wins."""
    for root, steps in parse_path(name):
        if found := matching(root, columns):
            return found, steps
    return [], []


def read_piece(piece: Piece, wanted: Wanted, zone: str | None = None) -> pl.DataFrame:
    """The wanted columns under the wanted names, however this piece's header spells them."""
    own = {name: resolve(name, piece.positions) for name in wanted}
    if missing := [name for name, (matches, _) in own.items() if len(matches) != 1]:
        lacks = {name: f"{piece.origin} has no column {name!r}." for name in missing[:10]}
        raise InputError(
            Problem(f"{lack} {suggest(name, piece.columns)}", shared=lack)
            for name, lack in lacks.items()
        )
    in_lists = _in_lists(own, wanted)
    with reading(piece.origin):
        ready: dict[str, pl.Series] = {}
        for root, at in in_lists.items():
            ready |= unpacked(piece.lists_in_blocks(root, len(at)), piece.rows, at)
        kinds: dict[str, type[pl.DataType] | None] = {}
        for name, ([root], steps) in own.items():
            if name not in ready:
                kind = None if steps else wanted[name]
                kinds[root] = kind if kinds.get(root, kind) == kind else None
        frame = piece.read(kinds)
        for root, at in in_lists.items():
            if ready.keys().isdisjoint(at):
                ready |= unpacked([frame[root]], frame.height, at)
        decoded: dict[str, pl.Series] = {}
        keys = {str(step) for _, steps in own.values() for step in steps}
        try:
            columns = [
                ready[name]
                if name in ready
                else _plain(follow(frame[root], steps, keys, decoded).alias(name), piece, zone)
                for name, ([root], steps) in own.items()
            ]
        except BadValue as bad:
            raise InputError([bad.problem(piece.locate(bad.index))]) from None
    return pl.DataFrame(columns)


def _in_lists(
    own: Mapping[str, tuple[list[str], list[Step]]], wanted: Wanted
) -> dict[str, dict[str, Step]]:
    """Of each column whose positions are wanted as numbers: those, and its length if wanted."""
    found: dict[str, dict[str, Step]] = {}
    for name, ([root], steps) in own.items():
        is_position = len(steps) == 1 and isinstance(steps[0], int)
        if (is_position and wanted[name] == pl.Float64) or steps == [LENGTH]:
            found.setdefault(root, {})[name] = steps[0]
    return {root: at for root, at in found.items() if {*at.values()} != {LENGTH}}


def stacked(frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """Pieces end to end. A column that has dates or lists in only some of them becomes text."""
    schemas = [frame.schema for frame in frames]
    mixed = [
        name
        for name in schemas[0]
        if len({schema[name].is_temporal() for schema in schemas if schema[name] != pl.Null}) > 1
    ]
    as_text = dict.fromkeys(mixed, pl.String)
    return pl.concat([frame.cast(as_text) for frame in frames], how="vertical_relaxed")  # type: ignore[arg-type]


def _plain(values: pl.Series, piece: Piece, zone: str | None) -> pl.Series:
    """The column with times in one zone and durations in seconds, so that files agree."""
    kind = values.dtype
    if isinstance(kind, pl.Extension):
        is_period = kind.ext_name() == "pandas.period"
        return periods_as_dates(values, kind) if is_period else values.ext.storage()
    if kind == pl.Datetime:
        return in_zone(in_utc(values, zone), zone) if zone else in_utc(values)
    if kind == pl.Duration:
        return values.dt.total_microseconds() / 1e6
    if kind in (pl.String, pl.Categorical):
        lengths = (values.str if kind == pl.String else values.cat).len_bytes()
        if (long := lengths > MOST_CELL_BYTES).any():
            raise too_long(f"{piece.locate(long.arg_true()[0])}: the value of {values.name!r}")
    return values
