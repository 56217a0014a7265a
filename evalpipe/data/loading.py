"""From a row set to a Dataset.

A source is cut into pieces. A first pass profiles them; the profile decides the classes, levels and
groups; each piece is then cleaned by those decisions, now or, when streaming, on demand.
"""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from typing import Any

import polars as pl

from evalpipe.config.schema import Config
from evalpipe.config.values import on_wall_clock
from evalpipe.data.for_each import OneLevel, ReadCache
from evalpipe.data.model_files.outcome import every_run_of, refuse_bad_matches, with_own_files
from evalpipe.data.parsing.spelling import meaning
from evalpipe.data.passes import (
    first_pass,
    is_held,
    make_readers,
    most_held,
    opened_once,
    span_of,
)
from evalpipe.data.prepare.accounting import exclusion_notes, no_rows, why_dropped
from evalpipe.data.prepare.classes.labellers import code_labellers
from evalpipe.data.prepare.classes.labels import Classes, find_classes
from evalpipe.data.prepare.classes.outputs import read_outputs
from evalpipe.data.prepare.classes.prevalence import at_prevalence
from evalpipe.data.prepare.classes.prices import price_matrix
from evalpipe.data.prepare.classes.probabilities import refuse_stray_scores
from evalpipe.data.prepare.classes.tags import find_tags
from evalpipe.data.prepare.cleaning import Cleaner, ordered_groups, streamed
from evalpipe.data.prepare.conventions import with_conventions
from evalpipe.data.prepare.features import with_features
from evalpipe.data.prepare.left_out import find_left_out, with_typed_features
from evalpipe.data.prepare.profile import TYPICAL_WEIGHT, Passes, Profile
from evalpipe.data.prepare.roles import assign_roles
from evalpipe.data.prepare.rows import AmbiguousFormat, RowReader
from evalpipe.data.prepare.slicing import Division, find_crossings, find_divisions, find_periods
from evalpipe.data.prepare.usable import TIE
from evalpipe.data.readers.bundles import MANY_PIECES
from evalpipe.data.readers.columns import stacked
from evalpipe.data.readers.fingerprint import combined, hashing
from evalpipe.data.readers.pieces import matching
from evalpipe.data.readers.sources import Sources
from evalpipe.data.row_set import RowSet
from evalpipe.data.tables import IS_TEST, LABEL, WEIGHT, Dataset, Held, LeftOut, Partition
from evalpipe.data.units import repeated_keys, with_units
from evalpipe.data.windows import Arrivals
from evalpipe.data.written import WrittenTable
from evalpipe.errors import FewRows, InputError, NoLabels, default_key, suggest
from evalpipe.numbers import counted
from evalpipe.results.document import DatasetSummary
from evalpipe.results.privacy import WHY_WITHHELD, is_withheld
from evalpipe.workers import Workers

MOST_WEIGHT_RATIO = 1e8


def load_rows(
    rows: RowSet,
    *,
    as_of: datetime | None = None,
    clock: datetime | None = None,
    streaming: bool = False,
    workers: Workers = Workers(),  # noqa: B008
    frame: pl.DataFrame | None = None,
    given: Any = None,
    identify: bool = False,
    preprocesses: bool = True,
    only: OneLevel | None = None,
) -> Dataset:
    """Read, check and clean the rows. `frame` stands in for the dataset's source.

    With `identify`, every partition has ROW and the columns to export. `given` is `frame` as the
    caller had it. `preprocesses` says whether any model is trained with evalpipe's preprocessing.
    """
    shared, zone = only.shared if only else ReadCache(), rows.keys.timezone
    as_of, clock = as_of and on_wall_clock(as_of, zone), clock or datetime.now(UTC)
    today = as_of or on_wall_clock(clock, zone)
    if rows.has_own_source:
        frame = given = None
    sources = opened_once(rows, frame, shared)
    roles, notes = assign_roles(rows, sources)
    notes = [note for table in sources.tables for note in table.notes] + notes
    if streaming and roles.features:
        streaming = False
        notes.append("The rows were not streamed: a model that runs here needs them in memory.")

    def read(readers: Sequence[RowReader]) -> Dataset:
        where = Workers() if is_held(readers, streaming) else workers
        span = span_of(rows, readers, as_of, clock, where)
        readers = [replace(reader, span=span) for reader in readers]
        passes, profile = first_pass(rows, readers, streaming, workers)
        window = rows.keys.window
        arrivals = Arrivals(profile.arrivals, today, window, zone) if window else None
        repeated = repeated_keys(readers, profile, where)
        found = _assemble(rows, sources, passes, profile, streaming, notes, preprocesses, arrivals)
        found = at_prevalence(with_units(found, repeated), rows.keys.prevalence)
        return replace(found, written=WrittenTable(readers, profile.read, given))

    def attempt(bundle: bool) -> tuple[Dataset, list[RowReader]]:
        """Read the pieces, and again by the whole table's conventions if one is ambiguous."""
        key = id(sources), repr(roles), rows.keys.where, zone, bundle
        plain = shared.once(key, partial(make_readers, rows, sources, roles, identify, bundle))
        own = only
        if only and not is_held(plain, streaming):
            own = replace(only, shared=ReadCache(keeps=False))
        readers = [replace(reader, only=own) for reader in plain]
        try:
            return read(readers), readers
        except AmbiguousFormat:
            return read(with_conventions(readers)), readers

    # Local files are hashed while they are read. Other rows are hashed piece by piece, afterwards.
    are_local = all(table.files for table in sources.tables)
    digests: list[str] = shared.once(("digests", id(sources)), list)
    is_hashed = rows.is_reported or rows.runs_to_now
    files = [file for table in sources.tables for file in table.files if is_hashed and not digests]
    with default_key(("dataset",)), hashing(files) as file_digests:
        bundles = are_local and len(sources.main.pieces) >= MANY_PIECES
        try:
            dataset, readers = attempt(bundles)
        except InputError as error:
            if not bundles or isinstance(error, NoLabels):
                raise
            # Each file may spell dates or numbers in its own way, and an error must name the file.
            dataset, readers = attempt(False)
        if is_hashed and not digests:
            digests += file_digests()
            if not are_local:
                where = workers if dataset.streaming else Workers()
                digests += where.map(RowReader.digest, readers, "Hashing the data")
    return replace(dataset, fingerprint=combined(digests)) if is_hashed else dataset


def _assemble(
    rows: RowSet,
    sources: Sources,
    passes: Passes,
    profile: Profile,
    streaming: bool,
    notes: list[str],
    preprocesses: bool,
    arrivals: Arrivals | None,
) -> Dataset:
    """The Dataset, from the first pass's profile. It lacks only its fingerprint."""
    config, first = rows.config, passes.readers[0]
    roles, span, picks = first.roles, first.span, profile.picks
    source = sources.main.description
    if sources.test:
        source += f", tested on {sources.test.description}"
    if sources.joined and not rows.is_monitored:
        notes = notes + _join_notes(rows, profile, sources.joined.description)
        _refuse_stray_picks(first, profile, sources.main.description)
        source += f", joined with {sources.joined.description}"
    refuse_bad_matches(rows, sources, passes.readers, profile)
    if picks.blank:
        profile.dropped[f"no label {roles.where_labelled}, though picked"] = picks.blank
    if not (sum(profile.kept) if rows.is_monitored else profile.values[LABEL].counts):
        raise no_rows(profile, sources.main.description, span, arrivals)
    if first.only and roles.level and not (rows.sample and rows.is_monitored):
        _refuse_small_level(profile)
    if roles.weight:
        _check_weights(profile)

    classes = _classes(rows, sources, first, profile)
    refuse_stray_scores(rows, profile, passes.readers, len(classes.names))
    outputs, scored = read_outputs(rows, profile, classes), len(classes.task.scored)
    every_run = every_run_of(rows, first.files, profile, classes)
    slices, grades, slice_notes = _divisions(rows, profile, passes, scored)
    divisions = slices + grades
    period = rows.keys.period or (rows.coding.period if rows.runs_to_now else None)
    periods = find_periods(profile.days, period, scored)
    marks = _test_marks(config, profile) if roles.split else frozenset()
    groups = ordered_groups(profile)
    labellers, labeller_notes = code_labellers(rows, profile, classes)
    cleaner = Cleaner(classes.codes, outputs, divisions, periods, groups, marks, picks, labellers)
    task = classes.task.configured(config, partial(price_matrix, rows, classes))
    notes = notes + exclusion_notes(profile, span) + classes.notes + labeller_notes + slice_notes

    left_out = LeftOut()
    if rows.is_reported:
        left_out = find_left_out(config, passes, profile, cleaner, classes)
    features = roles.features
    partitions: Sequence[Partition]
    if streaming := streaming or sum(profile.kept) > most_held(roles):
        partitions = streamed(cleaner, passes.readers, profile)
    else:
        remaining = zip(passes.drain(), profile.starts, strict=True)
        frames = [cleaner.clean(reader, usable, start) for (reader, usable), start in remaining]
        if roles.carried:
            whole, features, more = with_features(
                config, frames, passes.readers, profile.starts, preprocesses
            )
            left_out = with_typed_features(left_out, frames, whole.select(features), passes.readers)
            frames, notes = [whole], notes + more
        partitions = [Held(stacked(frames))]

    holds_pool = picks.holds_pool if roles.inclusion else roles.has_pool
    summary = DatasetSummary(
        source=source,
        target=", ".join(rows.keys.targets),
        rows=profile.values[LABEL].counts.total(),
        dropped=profile.dropped.total(),
        excluded=profile.excluded.total(),
        excluded_by=dict(sorted((+profile.excluded).items())),
        classes=classes.names,
        task=classes.task.name,
        positive=classes.task.positive,
        class_counts=classes.counts,
        features=features,
        weight=roles.weight,
        inclusion=roles.inclusion,
        pool=sum(profile.kept) if holds_pool else None,
        blank=picks.blank or (profile.dropped[TIE] if roles.has_pool else 0),
        proxy=roles.proxy,
        raters=roles.raters,
        ties=profile.dropped[TIE],
        group=roles.group,
        groups=len(profile.groups) if roles.group else None,
        has_repeats=every_run is not None,
        time=roles.time,
        first_time=_moment(min(profile.moments)) if profile.moments else None,
        last_time=_moment(max(profile.moments)) if profile.moments else None,
        prices=task.prices,
        abstention_cost=task.abstention_cost,
        abstains=task.abstains,
        unanswered=task.abstains or outputs.unanswered,
        top_k=list(task.top_k),
        measures=rows.config.measures,
        notes=list(dict.fromkeys(notes)),
    )
    return Dataset(
        summary,
        "",
        partitions,
        size=sum(profile.kept),
        streaming=streaming,
        candidates=with_own_files(outputs.candidates, first.files, profile),
        measures=list(rows.measures),
        slicings=[division.slicing for division in slices],
        grades=grades[0].slicing if grades else None,
        diagnoses=config.diagnose if rows.is_reported else (),
        examined=roles.examined,
        quotable_columns=config.quotable_columns,
        periods=periods,
        only_answered=classes.only_answered,
        why_dropped=why_dropped(profile, [roles.target, *roles.predictions]),
        unused_keys=sources.unused_keys(rows),
        left_out=left_out,
        watched=roles.watched or [],
        as_of=span.as_of if span else None,
        arrivals=arrivals,
        every_run=every_run,
        repeated_keys=() if roles.keys else None,
    )


def _classes(rows: RowSet, sources: Sources, reader: RowReader, profile: Profile) -> Classes:
    roles, target = reader.roles, ", ".join(rows.keys.targets)
    if roles.tags:
        return find_tags(rows, profile, target)
    table = (sources.joined if roles.target in roles.joined else None) or sources.main
    codes = [table.value_labels[name] for name in matching(roles.target, table.value_labels)]
    of_all_levels = reader.only.classes if reader.only else ()
    return find_classes(rows, profile, target, table.class_order, dict(*codes[:1]), of_all_levels)


def _divisions(
    rows: RowSet, profile: Profile, passes: Passes, scored: int
) -> tuple[list[Division], list[Division], list[str]]:
    """The slices with their crossings, the rating grades if there are any, and notes."""
    divisions, notes = find_divisions(rows, profile, passes, scored)
    count = len(rows.divisions if rows.is_picked_from else rows.config.sliced)
    slices, grades = divisions[:count], [replace(x, name="__grade") for x in divisions[count:]]
    if not rows.is_reported:
        return slices, grades, notes
    crossings, uncrossed = find_crossings(rows.config, slices, scored)
    return slices + crossings, grades, notes + uncrossed


def _refuse_small_level(profile: Profile) -> None:
    size = profile.values[LABEL].counts.total() or sum(profile.kept)
    if is_withheld(size, sum(profile.read)):
        message = f"This level has {counted(size, 'row')} to evaluate, and {WHY_WITHHELD}."
        raise FewRows.shareable(message, ("for_each",))


def _check_weights(profile: Profile) -> None:
    """Refuse weights so uneven that the lighter rows would be lost in rounding."""
    heaviest, typical = (profile.ranges[name][1] for name in (WEIGHT, TYPICAL_WEIGHT))
    if heaviest > MOST_WEIGHT_RATIO * typical or not 1e-50 <= heaviest <= 1e50:
        raise InputError(
            f"The largest weight is {heaviest:g} and the median is {typical:g}. It may be at most "
            f"{MOST_WEIGHT_RATIO:g} times the median, and from 1e-50 to 1e50. Correct, cap or "
            "rescale the weights.",
            ("dataset", "weight"),
        )


def _join_notes(rows: RowSet, profile: Profile, joined: str) -> list[str]:
    """A note on the rows that `join.unmatched` labels. Refuses a join that matches no row."""
    label = rows.keys.join.unmatched if rows.keys.join else None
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


def _refuse_stray_picks(reader: RowReader, profile: Profile, pool: str) -> None:
    """Refuse picked rows that match no row of the pool, and so would silently leave the sample."""
    sheet, roles = reader.lookup, reader.roles
    if (
        sheet
        and roles.inclusion in roles.joined
        and (lost := sheet.keys.height - profile.matched) > 0
    ):
        raise InputError.shareable(
            f"The key of {counted(lost, 'row')} in {sheet.description} is not in {pool}. Restore "
            "any id that was changed, or remove the rows that have left the pool.",
            ("dataset", "join", "key"),
        )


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
