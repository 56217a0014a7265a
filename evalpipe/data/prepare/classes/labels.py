"""The classes, their order, and which of them is positive."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

from evalpipe.config.models import ModelConfig
from evalpipe.data.parsing.spelling import choose_naming, fold, in_order, meaning, tidy
from evalpipe.data.parsing.vocabulary import (
    OPPOSITES,
    Vocabulary,
    find,
    listing,
    merging_notes,
    unaliased,
)
from evalpipe.data.prepare.classes.strays import (
    SHARED_BY,
    STRAY_CURE,
    may_be_classes,
    refuse_gaps,
    refuse_respellings,
)
from evalpipe.data.prepare.profile import Profile, ValueCounts
from evalpipe.data.row_set import RowSet
from evalpipe.data.tables import LABEL, Coding
from evalpipe.errors import InputError, some_of, suggest
from evalpipe.tasks import Task, choose_task

MOST_CLASSES = 1_000
_TARGET, _POSITIVE = ("dataset", "target"), ("dataset", "positive")
_FEW = 20


@dataclass(frozen=True)
class Classes:
    """A row set's task, with its classes' sizes and spellings."""

    task: Task
    counts: list[int]
    codes: dict[str, int]  # of each spelling in the target
    notes: list[str]
    declared: bool
    aliases: Mapping[str, str]  # other names for classes: from `recode`, and a file's value codes
    named: frozenset[str] = frozenset()  # those that the config or the labels speak of
    only_answered: Sequence[int] = ()  # those that nothing but a model's answers speaks of

    def is_named(self, code: int) -> bool:
        """Whether the config or the labels speak of this class, and not only a model's answers."""
        return self.names[code] in self.named

    @property
    def names(self) -> list[str]:
        """The classes, in the order of their codes."""
        return self.task.classes

    def find(self, written: str) -> str | None:
        """The class that this is a spelling or an alias of."""
        return find(unaliased(written, self.aliases, self.names), self.names)

    def listed(self) -> str:
        """The classes with their rows, for a message."""
        return listing(dict(zip(self.names, self.counts, strict=True)))


def find_classes(
    rows: RowSet,
    profile: Profile,
    target: str,
    order: Sequence[str],
    codes: Mapping[str, str],
    of_all_levels: Sequence[str] = (),
) -> Classes:
    """The row set's classes in their order, with the task and the code of each spelling.

    `order` is the source's own order of classes, and `codes` its value labels. One level of
    `for_each` that has fewer than three classes takes those `of_all_levels`.
    """
    keys, shared = rows.keys, rows.coding
    name_of = choose_naming([*profile.values[LABEL].counts, *(keys.classes or ()), *shared.classes])
    recode = {name_of(old): new for old, new in (keys.recode or {}).items()}
    recoded, values = recoded_values(profile.values[LABEL], recode)
    declared = [name_of(name) for name in keys.classes or ()]
    mapped = [name_of(name) for model in rows.models.values() for name in model.class_columns]
    vocabulary = label_vocabulary(values, target, declared + mapped, numbers_too=bool(declared))
    present, aliases = list(vocabulary.counts), {**codes, **recode}
    if not present:
        declared = list(shared.classes) or declared or _without_labels(rows, profile, mapped)
    if keys.ordered and not declared:
        declared = _grades([*shared.classes, *present], order)
    if declared:
        names = [unaliased(name, codes, present) for name in declared]
    elif all(find(name, shared.classes) for name in present):
        names = list(shared.classes)
    else:
        is_short = len(present) < 3 and of_all_levels
        names = (
            present + unknown_among(of_all_levels, present)
            if is_short
            else _found_in_data(rows, profile, target, vocabulary.counts, aliases)
        )
        names = [name for name in order if name in names] or in_order(names)
    positive = keys.positive and unaliased(keys.positive, aliases, names)
    positive = positive if present else shared.positive or positive
    if shared.classes:
        names = _coded_alike(shared, names, positive, keys.ordered)
    class_of = among_declared(vocabulary.counts, names, target)
    counts = dict.fromkeys(names, 0)
    for name, count in vocabulary.counts.items():
        counts[class_of[name]] += count
    absent = [name for name in names if not counts[name]]
    may_lack = keys.ordered or (rows.config.for_each and len(names) - len(absent) > 1)
    if absent and rows.trains and not may_lack:
        raise InputError(
            f"No usable row is of class {absent[0]!r}, and a model cannot be trained without it. "
            "Check the labels, and where and window if set.",
            _TARGET,
        )
    read_as = {spelled: class_of[vocabulary.names[new]] for spelled, new in recoded.items()}
    notes = merging_notes(read_as, target)
    if absent and rows.reads_labels:
        unseen = some_of(absent)
        notes.append(f"No row is of class {unseen}, so the metrics that need it are undefined.")
    position = {name: index for index, name in enumerate(names)}
    coded = {spelled: position[name] for spelled, name in read_as.items()}
    task = choose_task(names, _positive(positive, counts), keys.ordered)
    named = names if declared or len(names) == 2 else mapped
    renamed = [name for model in rows.models.values() for name in model.label_map.values()]
    known = {*named, *renamed, *of_all_levels, *shared.classes}
    answered = [position[name] for name in absent if find(name, known) is None]
    return Classes(
        task, [*counts.values()], coded, notes, bool(declared), aliases, frozenset(named), answered
    )


def _coded_alike(
    shared: Coding, names: list[str], positive: str | None, ordered: bool
) -> list[str]:
    """These classes in the places, and the spelling, that the earlier row sets gave them."""
    if not shared.positive:
        return [find(x, shared.classes) or x for x in names] if ordered else extended(shared, names)
    if len(names) != 2:
        raise InputError(
            f"These rows have the classes {some_of(names)}, and the others have only "
            f"{some_of(shared.classes)}. {STRAY_CURE}",
            _TARGET,
        )
    # Two classes may have other words here. The positive one has the same place.
    own = _positive(positive, dict.fromkeys(names, 0))
    other = next(name for name in names if name != own)
    aligned = [str(own) if name == shared.positive else other for name in shared.classes]
    return [find(name, shared.classes) or name for name in aligned]


def extended(shared: Coding, names: Iterable[str]) -> list[str]:
    """The classes of the earlier row sets, and after them those of `names` that are new."""
    return [*shared.classes, *(name for name in names if not find(name, shared.classes))]


def recoded_values(
    spellings: ValueCounts, recode: Mapping[str, str]
) -> tuple[dict[str, str], ValueCounts]:
    """What each spelling becomes, and the counts of those."""
    recoded = {spelled: unaliased(spelled, recode) for spelled in spellings.counts}
    values = ValueCounts(overflowed=spellings.overflowed)
    for spelled, count in spellings.counts.items():
        values.counts[recoded[spelled]] += count
    return recoded, values


def _without_labels(rows: RowSet, profile: Profile, mapped: list[str]) -> list[str]:
    """The classes that the models speak of, where no row has one."""
    given = [
        predicted_label(model, answer)
        for model in rows.models.values()
        if model.predictions
        for answer, times in profile.answers_of(model).fewest_items.items()
        if answer and times >= SHARED_BY and answer not in (model.abstain or ())
    ]
    names = unknown_among([*mapped, *in_order(given), *filter(None, [rows.keys.positive])], [])
    if len(names) == 1:
        pair = next((pair for pair in OPPOSITES if meaning(names[0]) in pair), ())
        names += [word for word in pair if word != meaning(names[0])] or [f"not {names[0]}"]
    return names or ["0", "1"]


def _grades(present: list[str], order: Sequence[str]) -> list[str]:
    """Every whole number from the lowest label to the highest. Other grades must be listed."""
    if len(present) > 1 and all(re.fullmatch(r"-?[1-9]\d{0,2}|0", name) for name in present):
        return list(map(str, range(min(map(int, present)), max(map(int, present)) + 1)))
    listed = ", ".join([name for name in order if name in present] or in_order(present)[:8])
    raise InputError(
        f"List the grades in dataset.classes, from lowest to highest. They include {listed}.",
        ("dataset", "ordered"),
    )


def among_declared(counts: Counter[str], declared: list[str], target: str) -> dict[str, str]:
    """The declared class that each label spells. Refuses a label that spells none."""
    at = ("dataset", "classes")
    if len(declared) > MOST_CLASSES or len(set(declared)) < len(declared):
        raise InputError(f"List each class once, and at most {MOST_CLASSES:,}.", at)
    class_of = {name: find(name, declared) for name in counts}
    if others := {name: counts[name] for name in counts if class_of[name] is None}:
        raise InputError(f"{target!r} also holds {listing(others)}. {STRAY_CURE}", at)
    return {name: str(found) for name, found in class_of.items()}


def _found_in_data(
    rows: RowSet, profile: Profile, target: str, counts: Counter[str], aliases: Mapping[str, str]
) -> list[str]:
    """The labels that occur, and those that only a model knows."""
    present, models = list(counts), rows.models.values()
    maps = [[unaliased(k, aliases, present) for k in m.class_columns] for m in models]
    maps = list(filter(None, maps))
    predicted = [
        _answers(model, profile, present, aliases) for model in models if model.predictions
    ]
    named = [name for each in maps for name in each]
    guessed = [name for each in predicted for name in each]
    if rows.keys.read.null_values is None:
        refuse_gaps({name: n for name, n in counts.items() if name not in named}, present, target)
    refuse_respellings(present, guessed, target)
    # No model can be trained on a class with no rows, so stray answers are then only wrong.
    absent = _absent(present, maps, [] if rows.trains else predicted)
    if len(present + absent) == 1:
        seen = [unaliased(name, aliases) for name in sorted(profile.labels_read)]
        absent = [_other_class(rows, present[0], target, [*named, *seen, *guessed])]
    return present + absent


def _answers(
    model: ModelConfig, profile: Profile, present: list[str], aliases: Mapping[str, str]
) -> list[str]:
    """The model's answers that are a class, or may be one which this batch lacks."""
    counts, declined = Counter[str](), {meaning(each) for each in model.abstain or ()}
    for spelled, rows in profile.answers_of(model).fewest_items.items():
        if spelled and meaning(spelled) not in declined:
            counts[unaliased(predicted_label(model, spelled), aliases, present)] += rows
    known = set(map(meaning, present))
    others = {each: rows for each, rows in counts.items() if meaning(each) not in known}
    kept = [] if model.abstains_on_others and present[1:] else may_be_classes(others, present)
    return [each for each in counts if each not in others] + kept


def predicted_label(model: ModelConfig, spelled: str) -> str:
    """An answer as the data's label, after the model's own `classes` map."""
    name_of = choose_naming(model.label_map)
    return unaliased(spelled, {name_of(old): new for old, new in model.label_map.items()})


def label_vocabulary(
    values: ValueCounts, target: str, apart: Sequence[str] = (), *, numbers_too: bool = False
) -> Vocabulary:
    """The target's classes, or a refusal if there are too many for it to be a label."""
    vocabulary = Vocabulary.of(values.counts, target, apart)
    count = len(vocabulary.counts)
    too_many = values.overflowed or count > MOST_CLASSES
    numeric = all(re.fullmatch(r"[-+\d.,e]*\d", name) for name in vocabulary.counts)
    fractions = numeric and any(re.search("[.,]", name) for name in vocabulary.counts)
    mostly_single = count > vocabulary.counts.total() / 2
    found = f"{target!r} has {'over ' if values.overflowed else ''}{count:,} distinct values"
    if (
        numeric
        and not numbers_too
        and (too_many or (count > _FEW and (fractions or mostly_single)))
    ):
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
    """The task of these classes. `written` is the positive one as the user spelt it, if at all."""
    return choose_task(list(counts), _positive(written, counts))


def _positive(written: str | None, counts: dict[str, int]) -> str | None:
    names = list(counts)
    if len(names) > 2:
        if written is None:
            return None
        raise InputError(
            f"A positive class needs two classes, but there are {len(names):,}: {listing(counts)}. "
            f"{STRAY_CURE} For a report on every class, remove positive.",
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


def _absent(present: list[str], maps: list[list[str]], predicted: list[list[str]]) -> list[str]:
    """Classes that a model knows and no row has.

    Only a model that also knows every class present is believed: any other has misspelt a class,
    or codes them in another way, and is told so later.
    """
    for known in maps or (predicted if len(present) > 2 else []):
        names = {*map(choose_naming([*known, *present]), known)}
        if all(find(name, names) for name in present):
            extra = unknown_among(known, present)
            if extra and len(present + extra) <= MOST_CLASSES:
                return extra
    return []


def unknown_among(spellings: Iterable[str], names: list[str]) -> list[str]:
    """The spellings that are of none of these names, one for each meaning."""
    extra: list[str] = []
    name_of = choose_naming([*names, *(spellings := list(spellings))])
    for spelled in spellings:
        if find(spelled, names + extra) is None:
            extra.append(name_of(spelled))
    return extra


def _other_class(rows: RowSet, only: str, target: str, elsewhere: list[str]) -> str:
    """The second class of a batch in which only one occurs."""
    written = rows.keys.positive
    if len(seen := unknown_among(elsewhere, [only])) == 1:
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
