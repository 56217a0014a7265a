"""Class labels as others write them, matched to the data's by name."""

from collections.abc import Mapping, Sequence
from typing import Any

from evalpipe.errors import InputError, KeyPath, suggest


def find_class(label: object, classes: Sequence[str]) -> int | None:
    """The place of the class that an estimator's label names.

    Unlike `vocabulary.find`, it compares numbers by value, since pandas read 01 as 1 for the model.
    """
    if str(label) in classes:
        return classes.index(str(label))
    places = [place for place, name in enumerate(classes) if _plain(name) == _plain(str(label))]
    return places[0] if len(places) == 1 else None


def by_code(by_name: Mapping[Any, Any], classes: Sequence[str], at: KeyPath) -> dict[int, Any]:
    """A setting for each class, keyed by the numbers that estimators are given as labels."""
    coded = {}
    for label, value in by_name.items():
        if (code := find_class(label, classes)) is None:
            raise InputError(f"{str(label)!r} is not a class. {suggest(str(label), classes)}", at)
        coded[code] = value
    return coded


def _plain(label: str) -> str | float:
    text = label.strip().casefold()
    try:
        return float({"false": "0", "true": "1"}.get(text, text))
    except ValueError:
        return text
