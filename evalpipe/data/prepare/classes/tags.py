"""The tags, where a row may have several."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence

import numpy as np
import polars as pl

from evalpipe.data.parsing.distinct import recode
from evalpipe.data.parsing.spelling import choose_naming, in_order
from evalpipe.data.parsing.vocabulary import find
from evalpipe.data.prepare.classes.labels import (
    Classes,
    among_declared,
    extended,
    label_vocabulary,
    recoded_values,
    unknown_among,
)
from evalpipe.data.prepare.classes.strays import SHARED_BY, refuse_gaps, refuse_respellings
from evalpipe.data.prepare.profile import Profile
from evalpipe.data.prepare.usable import TAGS
from evalpipe.data.row_set import RowSet
from evalpipe.errors import InputError, some_of
from evalpipe.tasks import Multilabel

_AT = ("dataset", "tags")


def find_tags(rows: RowSet, profile: Profile, target: str) -> Classes:
    """The tags, with the rows that have each and the code of each spelling."""
    dataset, models = rows.keys, rows.models.values()
    name_of = choose_naming([*profile.values[TAGS].counts, *(dataset.classes or ())])
    aliases = {name_of(old): new for old, new in (dataset.recode or {}).items()}
    recoded, values = recoded_values(profile.values[TAGS], aliases)
    declared = [name_of(name) for name in dataset.classes or ()]
    scored = [name_of(name) for model in models for name in model.class_columns]
    marks = dataset.target if isinstance(dataset.target, list) else []
    if marks:
        own = [recoded.get(name, name) for name in marks]
        names, read_as, notes = declared or own, {name: name for name in own}, []
        counted = Counter(dict.fromkeys(own, 0))
    else:
        vocabulary = label_vocabulary(values, target, declared + scored, numbers_too=True)
        counted, read_as, notes = vocabulary.counts, vocabulary.names, vocabulary.notes
        names = declared or _found(rows, profile, target, counted, scored, aliases)
    names = extended(rows.coding, names if counted or not rows.coding.classes else [])
    tag_of = among_declared(counted, names, target)
    read_as = {old: tag_of[read_as[new]] for old, new in recoded.items()}
    if len(names) < 2:
        raise InputError(f"{target!r} has fewer than two tags. Check the separator.", _AT)
    counts = dict.fromkeys(names, 0)
    for spelled, name in read_as.items():
        counts[name] += profile.values[TAGS].counts[spelled]
    if rows.reads_labels and (absent := [name for name in names if not counts[name]]):
        notes.append(
            f"No row has the tag {some_of(absent)}, so it is in no macro or weighted average."
        )
    codes = {spelled: names.index(name) for spelled, name in read_as.items()}
    task, named = Multilabel(names, None), frozenset([*declared, *scored, *marks])
    return Classes(task, list(counts.values()), codes, notes, bool(declared), aliases, named)


def _found(
    rows: RowSet,
    profile: Profile,
    target: str,
    counts: Counter[str],
    scored: list[str],
    aliases: Mapping[str, str],
) -> list[str]:
    """The tags that rows have, that have a score, or that a model gives to several rows."""
    present = list(counts)
    for name in present:
        parts = [part.strip() for part in re.split("[|;,]", name)]
        if parts[1:] and all(find(part, present) for part in parts):
            raise InputError(
                f"The tag {name!r} looks like several. Check the separator or, if it is one, list "
                "the tags in dataset.classes.",
                _AT,
            )
    given = [
        tag
        for model in rows.models.values()
        if model.predictions and not model.label_map
        for tag, times in profile.answers_of(model).fewest_items.items()
        if times >= SHARED_BY and not find(tag, aliases)
    ]
    given = given[: 2 * len(present)] if present else given
    names = present + unknown_among([*scored, *given], present)
    if rows.keys.read.null_values is None:
        refuse_gaps({name: n for name, n in counts.items() if name not in scored}, present, target)
    refuse_respellings(names, [], target)
    return in_order(names)


def as_marks(
    tags: pl.Series, code: Callable[[str], int | None], names: Sequence[str]
) -> list[pl.Series]:
    """A column for each tag. A tag that has none is passed over."""
    pairs = tags.alias("tag").to_frame().with_row_index().explode("tag").drop_nulls()
    codes = recode(pairs["tag"], code).fill_null(len(names)).clip(0, len(names)).to_numpy()
    marks = np.zeros((len(names) + 1, len(tags)), bool)
    marks[codes, pairs["index"].to_numpy()] = True
    return [pl.Series(name, marks[k]) for k, name in enumerate(names)]
