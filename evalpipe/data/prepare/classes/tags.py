"""The tags, where a row may have several."""

import re
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np
import polars as pl

from evalpipe.config.schema import Config
from evalpipe.data.parsing.distinct import recode
from evalpipe.data.parsing.spelling import in_order, tidy
from evalpipe.data.parsing.vocabulary import find
from evalpipe.data.prepare.classes.labels import (
    Classes,
    among_declared,
    label_vocabulary,
    recoded_values,
    unknown_among,
)
from evalpipe.data.prepare.classes.strays import SHARED_BY
from evalpipe.data.prepare.profile import Profile
from evalpipe.data.prepare.rows import TAGS
from evalpipe.data.prepare.usable import predicted_column
from evalpipe.errors import InputError
from evalpipe.tasks import Multilabel

_AT = ("dataset", "tags")


def find_tags(config: Config, profile: Profile, target: str) -> Classes:
    dataset, models = config.dataset, config.models.values()
    aliases = {tidy(old): new for old, new in (dataset.recode or {}).items()}
    recoded, values = recoded_values(profile.values[TAGS], aliases)
    declared = [tidy(name) for name in dataset.classes or ()]
    scored = [tidy(name) for model in models for name in model.class_columns]
    if isinstance(dataset.target, list):
        marks = [recoded.get(name, name) for name in dataset.target]
        names, read_as = declared or marks, recoded
        if declared:
            read_as = among_declared(
                Counter(dict.fromkeys(marks, 0)) | values.counts, names, target
            )
            read_as = {old: read_as[new] for old, new in recoded.items()}
        notes = []
    else:
        vocabulary = label_vocabulary(values, target, declared + scored, numbers_too=True)
        names = declared or _found(config, profile, vocabulary.counts, scored)
        tag_of = among_declared(vocabulary.counts, names, target)
        read_as = {old: tag_of[vocabulary.names[new]] for old, new in recoded.items()}
        notes = vocabulary.notes
    if len(names) < 2:
        raise InputError(f"{target!r} has fewer than two tags. Check the separator.", _AT)
    counts = dict.fromkeys(names, 0)
    for spelled, name in read_as.items():
        counts[name] += profile.values[TAGS].counts[spelled]
    if absent := [repr(name) for name in names if not counts[name]]:
        listed = ", ".join(absent[:12]) + ", …" * (len(absent) > 12)
        notes = [*notes, f"No row has the tag {listed}, so it is in no macro or weighted average."]
    codes = {spelled: names.index(name) for spelled, name in read_as.items()}
    task, named = Multilabel(names, None), frozenset([*declared, *scored, *_marks(config)])
    return Classes(task, list(counts.values()), codes, notes, bool(declared), aliases, named)


def _marks(config: Config) -> list[str]:
    return config.dataset.target if isinstance(config.dataset.target, list) else []


def _found(config: Config, profile: Profile, counts: Counter[str], scored: list[str]) -> list[str]:
    """Those that rows have, that have a score, or that a model gives to several rows."""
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
        for model in config.models.values()
        if model.predictions and not model.label_map
        for tag, rows in profile.values[predicted_column(model.predictions)].counts.items()
        if rows >= SHARED_BY
    ]
    return in_order(present + unknown_among([*scored, *given[: 2 * len(present)]], present))


def as_marks(
    tags: pl.Series, code: Callable[[str], int | None], names: Sequence[str]
) -> list[pl.Series]:
    """A column for each tag. A tag that has none is passed over."""
    pairs = tags.alias("tag").to_frame().with_row_index().explode("tag").drop_nulls()
    codes = recode(pairs["tag"], code).fill_null(len(names)).clip(0, len(names)).to_numpy()
    marks = np.zeros((len(names) + 1, len(tags)), bool)
    marks[codes, pairs["index"].to_numpy()] = True
    return [pl.Series(name, marks[k]) for k, name in enumerate(names)]
