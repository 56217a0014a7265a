"""Finding the levels of `for_each`, in one pass over their column."""

from collections.abc import Collection, Iterable, Mapping

import polars as pl

from evalpipe.config.schema import Config
from evalpipe.data.for_each import OneLevel, ReadCache
from evalpipe.data.parsing.spelling import in_order, meaning, tidy
from evalpipe.data.parsing.vocabulary import Vocabulary
from evalpipe.data.passes import make_readers, opened_once
from evalpipe.data.prepare.classes.labels import recoded_values
from evalpipe.data.prepare.profile import ValueCounts
from evalpipe.data.prepare.roles import assign_roles
from evalpipe.data.prepare.slicing import MISSING_LEVEL, MOST_LEVELS
from evalpipe.data.row_set import RowSet
from evalpipe.errors import InputError, default_key, suggest


def find_levels(
    config: Config, frame: pl.DataFrame | None, known: Collection[str], expected: Iterable[str]
) -> list[OneLevel]:
    """The levels of `for_each` among the rows that meet `where`, and the `expected` that are not.

    A level that is one of the `known` takes its name.
    """
    column, shared, at = str(config.for_each), ReadCache(), ("for_each",)
    sources = opened_once(RowSet.of_dataset(config), frame, shared)
    # A level that lacks some of three or more classes must not pass for a task of two.
    keys = config.dataset
    finds_classes = bool(keys.targets) and not (keys.positive or keys.classes or keys.has_tags)
    rows = RowSet(config, keys, models={}, reads_labels=finds_classes)
    roles = assign_roles(rows, sources)[0]
    if not roles.level:
        cure = suggest(column, sources.main.columns)
        raise InputError(f"There is no column {column!r} in {sources.main.description}. {cure}", at)
    values, labels = ValueCounts(), ValueCounts()
    with default_key(("dataset",)):
        for reader in make_readers(rows, sources, roles, False):
            levels, own_labels = reader.selected_levels()
            values.add(ValueCounts.of(levels))
            labels.add(ValueCounts.of(own_labels))
    names = Vocabulary.of(values.counts, column).names
    spellings: dict[str, set[str | None]] = {name: set() for name in in_order({*names.values()})}
    for spelled, name in names.items():
        spellings[name].add(spelled)
    spellings |= {MISSING_LEVEL: {None}} if values.missing else {}
    if not 0 < len(spellings) <= MOST_LEVELS:
        raise InputError(
            f"{column!r} must have from 1 to {MOST_LEVELS:,} levels. Name another.", at
        )
    earlier, present = {meaning(name): name for name in known}, set(map(meaning, spellings))
    spellings |= {name: set() for name in expected if meaning(name) not in present}
    classes = _classes(labels, keys.recode or {})
    return [
        OneLevel(
            column,
            name if name in known else earlier.get(meaning(name), name),
            frozenset(own),
            shared,
            classes,
        )
        for name, own in spellings.items()
    ]


def _classes(labels: ValueCounts, recode: Mapping[str, str]) -> tuple[str, ...]:
    """The whole table's classes, if there are three or more."""
    recoded = recoded_values(labels, {tidy(old): new for old, new in recode.items()})[1]
    names = in_order(Vocabulary.of(recoded.counts, "").counts)
    return tuple(names) if len(names) > 2 else ()
