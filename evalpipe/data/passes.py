"""From sources to readers of their pieces, and the first pass over them."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial

import polars as pl

from evalpipe.config.values import on_wall_clock
from evalpipe.data import memory
from evalpipe.data.for_each import ReadCache
from evalpipe.data.model_files.reading import read_model_file
from evalpipe.data.prepare.joining import read_lookup, row_starts
from evalpipe.data.prepare.named_columns import expected_columns
from evalpipe.data.prepare.profile import Passes, Profile, profile_rows
from evalpipe.data.prepare.roles import ColumnRoles
from evalpipe.data.prepare.rows import Conventions, RowReader
from evalpipe.data.readers.bundles import bundled
from evalpipe.data.readers.files import open_files
from evalpipe.data.readers.sources import Sources, open_sources
from evalpipe.data.row_set import RowSet
from evalpipe.data.windows import Span, window_span
from evalpipe.errors import InputError, default_key
from evalpipe.workers import Workers


def opened_once(rows: RowSet, frame: pl.DataFrame | None, shared: ReadCache) -> Sources:
    """The row set's tables, which the reports of one `for_each` open only once."""
    options = rows.keys.model_dump_json(include={"join", "read"})
    key = rows.keys.source, options, rows.split_method == "file", id(frame)
    return shared.once(key, partial(_open, rows, frame))


def _open(rows: RowSet, frame: pl.DataFrame | None) -> Sources:
    sources, tables = open_sources(rows, frame, expected_columns(rows)), {}
    for name in rows.models_with_files:
        own, model = rows.of_model_file(name), rows.models[name]
        with default_key(("models", name, "path")):
            tables[name] = open_files(
                str(model.path), rows.config.path(""), model.read, expected_columns(own), own.tagged
            )
    return replace(sources, of_models=tables)


def make_readers(
    rows: RowSet, sources: Sources, roles: ColumnRoles, identify: bool, bundle: bool = False
) -> list[RowReader]:
    """A reader for each piece. With `bundle`, neighbouring small files are read as one."""
    join, lookup = rows.keys.join, None
    if join and sources.joined and (roles.target or roles.joined):
        if join.unmatched is not None and roles.target and roles.target not in roles.joined:
            raise InputError(
                f"This is a label, but {roles.target!r} is not in {sources.joined.description}.",
                ("dataset", "join", "unmatched"),
            )
        with default_key(("dataset", "join")):
            columns = [name for name in roles.columns if name in roles.joined]
            zone, is_sheet = rows.keys.timezone, roles.inclusion in roles.joined
            lookup = read_lookup(join, sources.joined, columns, roles.in_both, zone, is_sheet)
    # A join by position counts the rows of each file.
    main = (
        bundled(sources.main.pieces)
        if bundle and not (join and join.by_position)
        else sources.main.pieces
    )
    pieces = [(piece, False if sources.test else None) for piece in main]
    pieces += [(piece, True) for piece in sources.test.pieces] if sources.test else []
    starts = [0] * len(pieces)
    if lookup and sources.joined and not lookup.key:
        starts = row_starts(sources.main, sources.joined, lookup)
    # Until the other pieces have been looked at, any of them may have a decimal comma.
    conventions = Conventions(seen_comma=bool(sources.main.pieces[1:] or sources.test or lookup))
    own = {x: read_model_file(rows, x, sources.of_models[x]) for x in rows.models_with_files}
    unmatched, where = join.unmatched if join else None, rows.keys.where
    return [
        RowReader(
            piece,
            roles,
            where,
            conventions,
            lookup,
            unmatched,
            is_test,
            identify,
            start,
            zone=rows.keys.timezone,
            files=[file for file, _ in own.values()],
            file_readers={name: readers for name, (_, readers) in own.items()},
        )
        for (piece, is_test), start in zip(pieces, starts, strict=True)
    ]


def span_of(
    rows: RowSet,
    readers: Sequence[RowReader],
    as_of: datetime | None,
    clock: datetime,
    workers: Workers,
) -> Span | None:
    """The times to read. With no `as_of`, a window ends at the last row that is not yet to come."""
    window, zone = rows.keys.window, rows.keys.timezone
    if not window:
        return Span(None, as_of, as_of, zone, is_window=False) if as_of else None
    if not readers[0].roles.time:
        raise InputError("A window needs dataset.time.", ("dataset", "window"))
    if as_of is None:
        shared = readers[0].only.shared if readers[0].only else ReadCache()
        found = partial(workers.map, partial(_latest, clock), readers, "Finding the last date")
        key = id(readers[0].piece), readers[0].roles.time, zone
        last = shared.once(key, lambda: max(filter(None, found()), default=clock))
        as_of = on_wall_clock(last, zone)
    span = window_span(window, as_of, zone)
    return replace(span, end=as_of) if rows.runs_to_now else span


def is_held(readers: Sequence[RowReader], streaming: bool) -> bool:
    """Whether the pieces stay in memory between passes."""
    return not streaming and sum(each.piece.rows for each in readers) <= most_held(readers[0].roles)


def first_pass(
    rows: RowSet, readers: Sequence[RowReader], streaming: bool, workers: Workers
) -> tuple[Passes, Profile]:
    """Profile every piece, and stop as soon as the rows outgrow memory."""
    dataset, roles = rows.keys, readers[0].roles
    if roles.features and not (dataset.where or dataset.window or roles.level):
        memory.check_fits(sum(reader.piece.rows for reader in readers), len(roles.columns))
    hold = is_held(readers, streaming)
    passes = Passes(readers, workers, hold=hold)
    profile = Profile()
    for part in passes.map(partial(profile_rows, rows.models), "Reading the data"):
        profile.add(part)
        if streaming or sum(profile.kept) > memory.MOST_HELD_ROWS:
            memory.check_streamed_groups(len(profile.groups))
        if roles.features:
            memory.check_fits(sum(profile.kept), len(roles.columns))
    return passes, profile


def most_held(roles: ColumnRoles) -> float:
    """The most rows with these columns that are held in memory."""
    if roles.features:
        return memory.most_rows(len(roles.columns))
    return memory.MOST_HELD_ROWS / (1 + len(roles.looked_at) / 3)


def _latest(clock: datetime, reader: RowReader) -> datetime | None:
    times = reader.times()
    latest = times.filter(times <= on_wall_clock(clock, None)).max()
    return latest.replace(tzinfo=UTC) if isinstance(latest, datetime) else None
