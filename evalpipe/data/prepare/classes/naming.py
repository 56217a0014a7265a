"""`dataset.names`: words for labels such as 0 and 1, put on once no label remains to be read."""

from dataclasses import replace

from evalpipe.config.dataset import DatasetConfig
from evalpipe.config.gates import Gate
from evalpipe.data.parsing.spelling import tidy
from evalpipe.data.parsing.vocabulary import find
from evalpipe.data.tables import Dataset
from evalpipe.errors import InputError, suggest

_NAMES = ("dataset", "names")


def with_class_names(keys: DatasetConfig, dataset: Dataset) -> Dataset:
    """The dataset with its classes under the names that `keys` give them."""
    if not keys.names:
        return dataset
    summary = dataset.summary
    labels = {written: find(written, summary.classes) for written in keys.names}
    given: dict[str | None, str] = {}
    for written, name in keys.names.items():
        label = labels[written]
        if label is None:
            if set(labels.values()) > set(summary.classes):
                continue  # no slip, since every class has its name: this batch lacks one
            cure = suggest(written, summary.classes)
            raise InputError(f"No label is {written!r}. {cure}", (*_NAMES, written))
        if label in given or not tidy(name):
            raise InputError(f"Give the label {label!r} one name.", (*_NAMES, written))
        given[label] = tidy(name)
    classes = [given.get(label, label) for label in summary.classes]
    if len(set(classes)) < len(classes):
        raise InputError("Two classes would share a name. Give each its own.", _NAMES)
    key = ", ".join(f"“{name}” is “{label}”" for label, name in given.items())
    renamed = {
        "classes": classes,
        "positive": given.get(summary.positive, summary.positive),
        "notes": [*summary.notes, f"In the data, {key}."],
    }
    return replace(dataset, summary=summary.model_copy(update=renamed))


def named_classes(gate: Gate, classes: list[str]) -> list[str]:
    """The classes that the gate names, as the data spells them."""
    if gate.class_ == "each":
        return classes
    written = [gate.class_] if isinstance(gate.class_, str) else gate.class_ or []
    return [find(name, classes) or name for name in written]
