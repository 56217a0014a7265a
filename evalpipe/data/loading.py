"""From a config to a Dataset.

A source is cut into pieces. A first pass profiles them; the profile decides the classes, levels and
groups; each piece is then cleaned by those decisions, now or, when streaming, on demand.
"""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial

import polars as pl

from evalpipe.config.schema import Config
from evalpipe.data import memory
from evalpipe.data.parsing.dates import day_comes_first
from evalpipe.data.parsing.spelling import meaning, text
from evalpipe.data.prepare.accounting import dropped_findings, exclusion_notes, no_rows
from evalpipe.data.prepare.cleaning import Cleaner, ordered_groups, streamed
from evalpipe.data.prepare.features import with_features
from evalpipe.data.prepare.joining import read_lookup
from evalpipe.data.prepare.labels import find_classes
from evalpipe.data.prepare.outputs import find_outputs
from evalpipe.data.prepare.profile import Passes, Profile, profile_rows
from evalpipe.data.prepare.roles import ColumnRoles, assign_roles, mentions
from evalpipe.data.prepare.rows import RowReader, UnsettledDates
from evalpipe.data.prepare.selection import window_span
from evalpipe.data.prepare.slicing import find_divisions, find_periods
from evalpipe.data.readers.fingerprint import combined, hashing
from evalpipe.data.readers.sources import Sources, blaming, open_sources
from evalpipe.data.tables import IS_TEST, LABEL, Dataset, Held, Partition
from evalpipe.errors import InputError, suggest
from evalpipe.results.document import DatasetSummary
from evalpipe.workers import Workers


def load_dataset(
    config: Config,
    *,
    as_of: datetime | None = None,
    streaming: bool = False,
    workers: Workers = Workers(),  # noqa: B008
    frame: pl.DataFrame | None = None,
    identify: bool = False,
) -> Dataset:
    """Read, check and clean the rows. `frame` stands in for the config's source.

    With `identify`, every partition has ROW and the join's keys.
    """
    sources = open_sources(config, frame, {name for name, _ in mentions(config)})
    roles, notes = assign_roles(config, sources)
    notes = [note for table in sources.tables for note in table.notes] + notes
    if streaming and roles.features:
        streaming = False
        notes.append("The rows were not streamed: a model that runs here needs them in memory.")
    files = [file for table in sources.tables for file in table.files]
    with blaming(("dataset",)), hashing(files) as file_digests:
        readers = _readers(config, sources, roles, identify)
        try:
            passes, profile = _first_pass(config, readers, as_of, streaming, workers)
        except UnsettledDates:
            if (day_first := _date_order(readers)) is None:
                raise
            readers = [replace(reader, day_first=day_first) for reader in readers]
            passes, profile = _first_pass(config, readers, as_of, streaming, workers)
        dataset = _assemble(config, sources, passes, profile, streaming, notes)
        digests = file_digests()
        if not all(table.files for table in sources.tables):
            where = workers if dataset.streaming else Workers()
            digests += where.map(RowReader.digest, readers, "Hashing the data")
    return replace(dataset, fingerprint=combined(digests))


def _readers(
    config: Config, sources: Sources, roles: ColumnRoles, identify: bool
) -> list[RowReader]:
    join, lookup = config.dataset.join, None
    if join and sources.joined:
        if join.unmatched is not None and roles.target not in roles.joined:
            raise InputError(
                f"This is a label, but {roles.target!r} is not in {sources.joined.description}.",
                ("dataset", "join", "unmatched"),
            )
        with blaming(("dataset", "join")):
            columns = [name for name in roles.columns if name in roles.joined]
            lookup = read_lookup(join, sources.joined, columns)
    sides = (
        [(sources.main, False), (sources.test, True)] if sources.test else [(sources.main, None)]
    )
    unmatched = join.unmatched if join else None
    return [
        RowReader(piece, roles, config.dataset.where, lookup, unmatched, is_test, identify)
        for table, is_test in sides
        for piece in table.pieces
    ]


def _first_pass(
    config: Config,
    readers: Sequence[RowReader],
    as_of: datetime | None,
    streaming: bool,
    workers: Workers,
) -> tuple[Passes, Profile]:
    dataset, roles = config.dataset, readers[0].roles
    rows = sum(reader.piece.rows for reader in readers)
    if roles.features and not (dataset.where or dataset.window):
        memory.check_fits(rows, len(roles.columns))
    hold = not streaming and rows <= _most_held(roles)
    if dataset.window:
        if not roles.time:
            raise InputError("A window needs dataset.time.", ("dataset", "window"))
        if as_of is None:
            latest = (Workers() if hold else workers).map(_latest, readers, "Finding the last date")
            as_of = max(filter(None, latest), default=None)
        if as_of is not None:
            span = window_span(dataset.window, as_of)
            readers = [replace(reader, span=span) for reader in readers]
    passes = Passes(readers, workers, hold=hold)
    profile = Profile()
    for part in passes.map(partial(profile_rows, config), "Reading the data"):
        profile.add(part)
        if streaming or sum(profile.kept) > memory.MOST_HELD_ROWS:
            memory.check_streamed_groups(len(profile.groups))
        if roles.features:
            memory.check_fits(sum(profile.kept), len(roles.columns))
    return passes, profile


def _most_held(roles: ColumnRoles) -> float:
    return memory.most_rows(len(roles.columns)) if roles.features else memory.MOST_HELD_ROWS


def _latest(reader: RowReader) -> datetime | None:
    latest = reader.times().max()
    return latest if isinstance(latest, datetime) else None


def _date_order(readers: Sequence[RowReader]) -> bool | None:
    """Whether the day comes first, if the pieces whose dates show it agree."""
    roles = readers[0].roles
    names = [*filter(None, [roles.time]), *roles.condition]
    orders = {
        day_comes_first(text(column.unique(maintain_order=True), reader.spelling(column.name)))
        for reader in readers
        for column in reader.read(dict.fromkeys(names))
    } - {None}
    return orders.pop() if len(orders) == 1 else None


def _assemble(
    config: Config,
    sources: Sources,
    passes: Passes,
    profile: Profile,
    streaming: bool,
    notes: list[str],
) -> Dataset:
    """All of the Dataset but its fingerprint."""
    roles, span = passes.readers[0].roles, passes.readers[0].span
    source = sources.main.description
    if sources.test:
        source += f", tested on {sources.test.description}"
    if sources.joined:
        notes += _join_notes(config, profile, sources.joined.description)
        source += f", joined with {sources.joined.description}"
    if not profile.values[LABEL].counts:
        raise no_rows(profile, sources.main.description, span)
    classes = find_classes(config, profile, roles.target, sources.main.class_order)
    outputs = find_outputs(config, profile, classes)
    divisions, slice_notes = find_divisions(config.slices, profile, passes)
    periods = find_periods(profile.days, config.dataset.period)
    marks = _test_marks(config, profile) if roles.split else frozenset()
    cleaner = Cleaner(classes.codes, outputs, divisions, periods, ordered_groups(profile), marks)
    notes += exclusion_notes(profile, span) + classes.notes + slice_notes

    features: list[str] = []
    partitions: Sequence[Partition]
    if streaming := streaming or sum(profile.kept) > _most_held(roles):
        partitions = streamed(cleaner, passes.readers, profile)
    else:
        remaining = zip(passes.drain(), profile.starts, strict=True)
        frames = [cleaner.clean(reader, rows, start) for (reader, rows), start in remaining]
        if roles.features:
            whole, features, more = with_features(config, frames, passes.readers, profile.starts)
            frames, notes = [whole], notes + more
        partitions = [Held(pl.concat(frames, how="vertical_relaxed"))]

    summary = DatasetSummary(
        source=source,
        target=roles.target,
        rows=sum(classes.counts),
        dropped=profile.dropped.total(),
        excluded=profile.excluded.total(),
        classes=classes.names,
        task=classes.task.name,
        positive=classes.task.positive,
        class_counts=classes.counts,
        features=features,
        weight=roles.weight,
        group=roles.group,
        groups=len(profile.groups) if roles.group else None,
        time=roles.time,
        first_time=_moment(min(profile.moments)) if profile.moments else None,
        last_time=_moment(max(profile.moments)) if profile.moments else None,
        notes=list(dict.fromkeys(notes)),
    )
    return Dataset(
        summary,
        "",
        partitions,
        streaming=streaming,
        candidates=outputs.candidates,
        slicings=[division.slicing for division in divisions],
        periods=periods,
        findings=dropped_findings(profile, summary.rows),
    )


def _join_notes(config: Config, profile: Profile, joined: str) -> list[str]:
    label = config.dataset.join.unmatched if config.dataset.join else None
    unmatched = sum(profile.read) - profile.matched
    if unmatched and not profile.matched and label is None:
        raise InputError(
            f"No row's key is in {joined}. Check that both files write the key in the same way.",
            ("dataset", "join", "key"),
        )
    if label is None or not unmatched:
        return []
    total = sum(profile.read)
    return [
        f"{unmatched:,} of {total:,} rows read have no match in {joined}, and count as {label!r}."
    ]


def _test_marks(config: Config, profile: Profile) -> frozenset[str]:
    """The spellings in the split column that mark a test row."""
    written, values = config.split.test or "", profile.values[IS_TEST].counts
    if marks := frozenset(value for value in values if meaning(value) == meaning(written)):
        return marks
    raise InputError(
        f"No usable row has {written!r} in {config.split.column!r}. {suggest(written, values)}",
        ("split", "test"),
    )


def _moment(moment: datetime) -> str:
    return moment.isoformat(timespec="seconds").removesuffix("T00:00:00")
