"""Predicted labels among the classes. An answer that is none is kept as such, never guessed at."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property

from evalpipe.config.models import ModelConfig
from evalpipe.data.parsing.spelling import is_another_code, meaning, tidy, trimmed
from evalpipe.data.parsing.vocabulary import find
from evalpipe.data.prepare.classes.labels import Classes, predicted_label
from evalpipe.data.prepare.classes.strays import SHARED_BY
from evalpipe.data.prepare.profile import ValueCounts
from evalpipe.errors import InputError, KeyPath, first_few, suggest
from evalpipe.metrics.answers import ABSTAINED, NO_CLASS
from evalpipe.numbers import as_map
from evalpipe.results.document import UnknownAnswer

_LISTED = 12
_LONGEST = 80


@dataclass(frozen=True)
class AnswerCoder:
    """Gives an answer its code, even if it was too rare for the first pass to keep."""

    known: Mapping[str, int]  # by spelling
    classes: Sequence[str]
    otherwise: int

    @cached_property
    def _by_meaning(self) -> dict[str, int]:
        meanings = [meaning(name) for name in self.classes]
        times = Counter(meanings)
        return {each: at for at, each in enumerate(meanings) if times[each] == 1}

    def __call__(self, spelled: str) -> int:
        if spelled in self.known:
            return self.known[spelled]
        code = self._by_meaning.get(meaning(spelled))
        if code is None or is_another_code(spelled, self.classes[code]):
            return self.otherwise
        return code


@dataclass(frozen=True)
class CodedAnswers:
    """How a column of predicted labels is coded, and what in it is no class."""

    coder: AnswerCoder
    notes: list[str]
    unknown: list[UnknownAnswer]
    unknown_rows: int
    strays: Counter[str]  # every answer that is no class


def read_answers(
    name: str, model: ModelConfig, values: ValueCounts, classes: Classes, rows: int | None
) -> CodedAnswers:
    """Code a model's answers among the classes, and list those that are no class.

    `rows` is how many answers there are in all, if `values` has only the commonest.
    """
    counts = values.counts
    column, at, size = str(model.predictions), ("models", name, "predictions"), len(classes.names)
    said = {spelled: predicted_label(model, spelled) for spelled in counts}
    if not model.label_map and classes.aliases:
        said = _recoded(said, classes, column, at)
    declined = {meaning(each) for each in model.abstain or () if not model.abstains_on_others}
    otherwise = size + (ABSTAINED if model.abstains_on_others else NO_CLASS)
    plain = AnswerCoder(
        {label: k for k, label in enumerate(classes.names)}, classes.names, otherwise
    )
    codes, notes, strays = {}, set(), Counter[str]()
    for spelled, meant in said.items():
        code = plain.known.get(trimmed(meant), plain.known.get(tidy(meant), plain(meant)))
        if code >= size and classes.aliases and (label := classes.find(meant)):
            code = classes.names.index(label)
        if declined & {meaning(spelled), meaning(meant)} or (not spelled and model.abstain):
            code = size + ABSTAINED
        elif code >= size and meant != spelled:
            cure = suggest(meant, classes.names)
            message = f"{column!r} predicts {meant!r}, which is not a label in the target. {cure}"
            raise InputError(message, (*at[:2], "classes"))
        elif code >= size or not (classes.counts[code] or classes.is_named(code)):
            strays[tidy(spelled)] += counts[spelled]
        elif classes.names[code] not in (trimmed(spelled), tidy(spelled)):
            notes.add(f"{tidy(spelled)!r} was read as {classes.names[code]!r}")
        codes[spelled] = code
    ranked = sorted(strays.items(), key=lambda each: (-each[1], each[0]))
    unknown = [
        UnknownAnswer(answer=answer, rows=times, near=_near(answer, classes))
        for answer, times in ranked[:_LISTED]
        if times > (SHARED_BY - 1) * values.runs and len(answer) <= _LONGEST
    ]
    said_once = [f"The prediction {first_few(sorted(notes), _LISTED, '; ')}."] if notes else []
    unknown_rows = strays.total() + (rows - counts.total() if rows else 0)
    coder = AnswerCoder(codes, classes.names, otherwise)
    if not model.abstains_on_others:
        return CodedAnswers(coder, said_once, unknown, unknown_rows, strays)
    if near := {each.answer: each.near for each in unknown if each.near}:
        said_once.append(f"To count near misses as answers, set classes: {as_map(near)}.")
    return CodedAnswers(coder, said_once, [], 0, strays)


def _near(answer: str, classes: Classes) -> str | None:
    """The one class that it nearly spells, or names among other words."""

    def words(text: str) -> str:
        return " ".join(re.findall(r"[^\W_]+", text.casefold()))

    pairs = zip(classes.names, classes.counts, strict=True)
    names = {
        words(name): name for name, rows in pairs if name != answer and (rows or classes.declared)
    }
    own = words(answer)
    named = [name for name in names if name and f" {name} " in f" {own} "]
    if re.search(r"\b(no|not|non|never|cannot)\b", own) and own not in names:
        return None
    found = [own] if own in names else named or get_close_matches(own, names, 2, 0.8)
    return names[found[0]] if len(found) == 1 else None


def refuse_non_labels(name: str, column: str, read: CodedAnswers, classes: Classes) -> None:
    """Refuse a column of scores, or of labels in another coding altogether."""
    codes, strays, at = read.coder.known, read.strays, ("models", name, "predictions")
    fractions = [each for each in strays if re.fullmatch(r"-?\d*[.,]\d+(e-?\d+)?", each)]
    if len(fractions) > max(len(codes) / 2, len(classes.names)):
        raise InputError(
            f"{column!r} predicts {fractions[0]!r}, which is not a label in the target. If the "
            "column holds scores, use scores instead of predictions.",
            at,
        )
    if codes and min(codes.values()) >= len(classes.names):
        commonest = [answer for answer, _ in strays.most_common(_LISTED) if answer]
        if not commonest:
            raise InputError(f"Every answer in {column!r} is an abstention. Check `abstain`.", at)
        if field := re.match(r'\{\s*"(\w+)"\s*:', commonest[0]):
            raise InputError(
                f"{column!r} holds JSON, such as {commonest[0]}. Add the field that holds the "
                f"label to the column's name, as in .{field[1]}",
                at,
            )
        pairs = {answer: _near(answer, classes) or "CLASS" for answer in commonest}
        raise InputError(
            f"{column!r} predicts {commonest[0]!r}, which is not a label in the target, and nor is "
            f"any other answer. {suggest(commonest[0], classes.names)} Say which is which in "
            f"`classes`, as in {as_map(pairs)}.",
            at,
        )


def _recoded(said: dict[str, str], classes: Classes, column: str, at: KeyPath) -> dict[str, str]:
    """The answers after `recode`. Refuses one that fits either coding, as 1 in {1: 0, 2: 1}."""
    old = {spelled: key for spelled in said if (key := find(spelled, classes.aliases))}
    if not all(find(spelled, classes.names) for spelled in old):
        return said | {spelled: classes.aliases[key] for spelled, key in old.items()}
    for spelled, key in old.items():
        if (now := classes.find(classes.aliases[key])) != (was := classes.find(spelled)):
            raise InputError(
                f"{column!r} predicts {spelled!r}, which is a class, and which dataset.recode "
                f"turns into {now!r}. Say which is meant in the model's `classes`, as in "
                f"{{{spelled}: {was}}} or {{{spelled}: {now}}}.",
                at,
            )
    return said
