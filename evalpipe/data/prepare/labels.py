"""The classes, their order, and which of them is positive."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

from evalpipe.config.schema import Config
from evalpipe.data.parsing.spelling import GAPS, fold, in_order, meaning, tidy
from evalpipe.data.parsing.vocabulary import OPPOSITES, Vocabulary, find
from evalpipe.data.prepare.profile import Profile, Values
from evalpipe.data.prepare.rows import predicted_column
from evalpipe.data.tables import LABEL
from evalpipe.errors import InputError, suggest
from evalpipe.tasks import Task, choose_task

MOST_CLASSES = 1_000
_TARGET, _POSITIVE = ("dataset", "target"), ("dataset", "positive")
_FEW = 20


@dataclass(frozen=True)
class Classes:
    task: Task
    counts: list[int]
    codes: dict[str, int]  # of each spelling in the target
    notes: list[str]

    @property
    def names(self) -> list[str]:
        return self.task.classes

    def listed(self) -> str:
        return listing(dict(zip(self.names, self.counts, strict=True)))


def find_classes(config: Config, profile: Profile, target: str, order: Sequence[str]) -> Classes:
    maps = [list(m.scores) for m in config.models.values() if isinstance(m.scores, dict)]
    mapped = [tidy(name) for keys in maps for name in keys]
    vocabulary = label_vocabulary(profile.values[LABEL], target, mapped)
    if config.dataset.read.null_values is None:
        _refuse_gaps(vocabulary.counts, target)
    present = list(vocabulary.counts)
    predicted = [
        list(profile.values[predicted_column(model.predictions)].counts)
        for model in config.models.values()
        if model.predictions
    ]
    absent = _absent(present, maps, predicted)
    if len(present + absent) == 1:
        elsewhere = [*sorted(profile.labels_read), *(name for each in predicted for name in each)]
        absent = [_other_class(config, present[0], target, [*mapped, *elsewhere])]
    if absent and any(model.estimator for model in config.models.values()):
        raise InputError(
            f"No usable row is of class {absent[0]!r}, and a model cannot be trained without it. "
            "Check the labels, and where and window if set.",
            _TARGET,
        )
    names = [name for name in order if name in present + absent] or in_order(present + absent)
    counts = [vocabulary.counts[name] for name in names]
    notes = vocabulary.notes + [
        f"No row is of class {name!r}, so the metrics that need it are undefined."
        for name in absent
    ]
    position = {name: index for index, name in enumerate(names)}
    codes = {spelled: position[name] for spelled, name in vocabulary.names.items()}
    task = find_task(config.dataset.positive, dict(zip(names, counts, strict=True)))
    return Classes(task, counts, codes, notes)


def label_vocabulary(values: Values, target: str, apart: Sequence[str] = ()) -> Vocabulary:
    """The target's classes, or a refusal if there are too many for it to be a label."""
    vocabulary = Vocabulary.of(values.counts, target, apart)
    count = len(vocabulary.counts)
    too_many = values.overflowed or count > MOST_CLASSES
    numeric = all(re.fullmatch(r"[-+\d.,e]*\d", name) for name in vocabulary.counts)
    fractions = numeric and any(re.search("[.,]", name) for name in vocabulary.counts)
    mostly_single = count > vocabulary.counts.total() / 2
    found = f"{target!r} has {'over ' * values.overflowed}{count:,} distinct values"
    if numeric and (too_many or (count > _FEW and (fractions or mostly_single))):
        raise InputError(
            f"{found}, all numbers, which looks like regression. evalpipe evaluates classifiers, "
            f"of at most {MOST_CLASSES:,} classes: name the label column, or bin this one.",
            _TARGET,
        )
    if too_many:
        raise InputError(
            f"{found}; the limit is {MOST_CLASSES:,} classes. Check that it is the label column.",
            _TARGET,
        )
    return vocabulary


def find_task(written: str | None, counts: dict[str, int]) -> Task:
    """`written` is the positive class as the user spelt it, if they named one."""
    return choose_task(list(counts), _positive(written, counts))


def _positive(written: str | None, counts: dict[str, int]) -> str | None:
    names = list(counts)
    if len(names) > 2:
        if written is None:
            return None
        raise InputError(
            f"A positive class needs two classes, but there are {len(names):,}: {listing(counts)}. "
            "Correct any stray label or add it to read.null_values; for a report on every class, "
            "remove positive.",
            _POSITIVE,
        )
    if written is None:
        if {meaning(name) for name in names} == {"0", "1"}:
            return find("1", names)
        raise InputError(
            f"Say which class is positive, the one that the model is to detect: {listing(counts)}.",
            _POSITIVE,
        )
    if positive := find(written, names):
        return positive
    raise InputError(f"No label is {written!r}. {suggest(written, names)}", _POSITIVE)


def listing(counts: dict[str, int], shown: int = 8) -> str:
    """Classes with their rows. The rarest are kept in view, since strays are among them."""
    ordered = [f"{name!r} ({count:,})" for name, count in Counter(counts).most_common()]
    if len(ordered) > shown:
        ordered = [*ordered[: shown // 2], "…", *ordered[-(shown // 2) :]]
    return ", ".join(ordered)


def _refuse_gaps(counts: Counter[str], target: str) -> None:
    gaps = [name for name in counts if name.lower() in GAPS]
    others = {meaning(name) for name in counts if name not in gaps}
    if gaps and others in map(set, OPPOSITES):
        raise InputError(
            f"{target!r} holds {listing(counts)}. If {gaps[0]!r} means that there is no label, add "
            "it to read.null_values; if it is a class, set read.null_values to [].",
            _TARGET,
        )


def _absent(present: list[str], maps: list[list[str]], predicted: list[list[str]]) -> list[str]:
    """Classes that a model knows and no row has.

    Only a model that also knows every class present is believed: any other has misspelt a class,
    or codes them in another way, and is told so later.
    """
    for known in maps or (predicted if len(present) > 2 else []):
        if all(find(name, {*map(tidy, known)}) for name in present):
            extra = _unknown(known, present)
            if extra and len(present + extra) <= MOST_CLASSES:
                return extra
    return []


def _unknown(spellings: Iterable[str], names: list[str]) -> list[str]:
    extra: list[str] = []
    for spelled in spellings:
        if find(spelled, names + extra) is None:
            extra.append(tidy(spelled))
    return extra


def _other_class(config: Config, only: str, target: str, elsewhere: list[str]) -> str:
    """The second class of a batch in which only one occurs."""
    written = config.dataset.positive
    if len(seen := _unknown(elsewhere, [only])) == 1:
        return seen[0]
    pair = next((pair for pair in OPPOSITES if meaning(only) in pair), None)
    if written is not None and find(written, [only]) is None:
        fits = meaning(written) in pair if pair else not _resembles(written, only)
        if not fits and find(written, seen) is None:
            raise InputError(
                f"Every label is {only!r}, and none is {written!r}. Did you mean {only!r}?",
                _POSITIVE,
            )
        return tidy(written)
    if pair:
        pair = ("false", "true") if fold(only) in ("false", "true") else pair
        other = pair[0] if meaning(pair[1]) == meaning(only) else pair[1]
        return other.upper() if only.isupper() else other.title() if only.istitle() else other
    if written is None:
        raise InputError(
            f"Every label in {target!r} is {only!r}. Name the positive class, or check the column.",
            _POSITIVE,
        )
    return f"not {only}"


def _resembles(written: str, label: str) -> bool:
    """Whether one may be a slip for the other, unlike normal and abnormal, or class1 and class2."""
    short, long = sorted((fold(written), fold(label)), key=len)
    if re.fullmatch(rf"(no[nt]?|un|ab|in|ir)[-_]?{re.escape(short)}", long):
        return False
    if re.sub(r"\d", "#", short) == re.sub(r"\d", "#", long):
        return False
    return long.startswith(short) or SequenceMatcher(None, short, long).ratio() >= 0.6
