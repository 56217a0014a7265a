"""Labels that are probably not classes of their own. `dataset.classes` overrules these doubts."""

import re
from collections.abc import Mapping, Sequence

from evalpipe.data.parsing.spelling import GAPS, meaning
from evalpipe.data.parsing.vocabulary import OPPOSITES, listing
from evalpipe.data.prepare.usable import SEVERAL_TAGS
from evalpipe.errors import InputError

STRAY_CURE = (
    "If a label means that there is none, add it to read.null_values; if it is another spelling "
    "of a class, map it in dataset.recode."
)
SHARED_BY = 3  # an answer can echo a customer's words, so one of fewer rows is never quoted
_FEW = 4
_TARGET = ("dataset", "target")
_MAY_BE_CLASSES = {"na", "none", "missing"}


def refuse_gaps(counts: Mapping[str, int], labels: Sequence[str], target: str) -> None:
    """Refuse a label such as `?` or `unknown`, which more likely means that there is none."""
    gaps = [name for name in counts if name.lower() in GAPS]
    others = {meaning(name) for name in labels if name not in gaps}
    if others not in map(set, OPPOSITES):
        signs = {"-", "--", "–"} if "+" in labels else set()
        gaps = [name for name in gaps if name.lower() not in _MAY_BE_CLASSES | signs]
    if gaps:
        raise InputError(
            f"{target!r} holds {listing(counts)}. If {gaps[0]!r} means that there is no label, add "
            "it to read.null_values; if it is a class, list the classes in dataset.classes.",
            _TARGET,
        )


def refuse_respellings(labels: Sequence[str], predicted: Sequence[str], target: str) -> None:
    """Refuse two spellings of one class, which would split its rows and turn hits into misses."""
    for name in labels:
        if name.endswith(".") and name[:-1] in labels:
            raise InputError(
                f"{target!r} holds both {name[:-1]!r} and {name!r}. If they are one class, set "
                f'dataset.recode: {{"{name}": "{name[:-1]}"}}; if not, list dataset.classes.',
                _TARGET,
            )
    seen: dict[frozenset[str], str] = {}
    for name in (name for name in [*labels, *predicted] if re.search("[|;,]", name)):
        tags = frozenset(meaning(tag.strip(" []")) for tag in re.split("[|;,]", name))
        other = seen.setdefault(tags, name)
        if meaning(other) != meaning(name) and other in labels:
            raise InputError(
                f"{other!r} and {name!r} look like the same tags in another order. {SEVERAL_TAGS} "
                "To judge each whole set as a class, sort its tags or use dataset.recode.",
                _TARGET,
            )


def may_be_classes(answers: Mapping[str, int], labels: Sequence[str]) -> list[str]:
    """Those answers that no row has as its label, and that look like classes and not free text."""
    if len({*map(meaning, answers)}) > max(_FEW, len(labels) // 2):
        return []

    def shape(text: str) -> tuple[int, int, int]:
        return len(text), len(text.split()), len(re.findall(r"[\d@]", text))

    length, words, digits = map(max, zip(*map(shape, labels), strict=True))
    limits = max(length + 4, 12), words, digits + bool(digits)
    return [
        answer
        for answer, rows in answers.items()
        if rows >= SHARED_BY or all(a <= b for a, b in zip(shape(answer), limits, strict=True))
    ]
