"""A model's classes and features among the data's, by name."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from evalpipe.config.schema import Config
from evalpipe.data.readers.pieces import is_unnamed
from evalpipe.data.tables import Uncleaned
from evalpipe.errors import InputError, KeyPath, some_of, suggest
from evalpipe.models.classes import find_class


def match_classes(
    config: Config, name: str, labels: list[Any], classes: list[str], notes: list[str]
) -> list[int]:
    """The place in `classes` of each of a model's `labels`. Adds to `notes` what it assumed."""
    renamed = config.models[name].label_map
    by_number = all(isinstance(label, int | np.integer) for label in labels)
    if config.dataset.builtin and by_number and not renamed:
        renamed = {str(number): label for number, label in enumerate(classes)}
        notes.append(f"Its classes were read as scikit-learn numbers them: {some_of(classes)}.")
    places = []
    for label in labels:
        key = find_class(label, list(renamed))
        meant = label if key is None else list(renamed.values())[key]
        place = find_class(meant, classes)
        if place is None or place in places:
            # A guessed pairing would be pasted, and may be backwards.
            example = ", ".join(f"{theirs}: CLASS" for theirs in labels[:4])
            raise InputError(
                f"The model's class {str(label)!r} has no class of its own among the data's "
                f"({some_of(classes)}). Say which is which, as in "
                f"classes: {{{example}}}.",
                ("models", name, "classes") if config.models[name].classes else ("models", name),
            )
        places.append(place)
    if unknown := [label for place, label in enumerate(classes) if place not in places]:
        notes.append(f"It does not know the class {some_of(unknown)}, so it never predicts it.")
    return places


def match_features(names: Sequence[str], written: Uncleaned, at: KeyPath) -> list[str]:
    """The data's column for each name, which may differ in case, spaces and underscores."""

    def plain(name: str) -> str:  # LightGBM stores spaces as underscores
        return re.sub(r"[\s_]+", "", name.casefold())

    alike: dict[str, list[str]] = {}
    for column in written.names:
        alike.setdefault(plain(column), []).append(column)
    for place, column in enumerate(written.header):
        if is_unnamed(column) and column in written.names:
            alike.setdefault(plain(f"Unnamed: {place}"), [column])  # as pandas calls it
    exact = set(written.names)
    matches = [[name] if name in exact else alike.get(plain(name), []) for name in names]
    if missing := [name for name, found in zip(names, matches, strict=True) if len(found) != 1]:
        raise InputError(
            f"The model needs {some_of(missing)}, not among the data's features. Check "
            f"dataset.features and dataset.exclude. {suggest(missing[0], written.names)}",
            at,
        )
    return [found[0] for found in matches]
