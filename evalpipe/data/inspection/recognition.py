"""Which columns of a table are a model's output, for `init`. It goes by names and values."""

import re
from collections import defaultdict
from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import Any

import numpy as np
import polars as pl

from evalpipe.data.inspection.questions import Unanswered
from evalpipe.data.parsing.spelling import meaning
from evalpipe.data.parsing.vocabulary import find
from evalpipe.data.prepare.cells import ROUNDING
from evalpipe.errors import InputError
from evalpipe.tasks import Task

ModelKeys = dict[str, Any]

_SCORE = re.compile(r"(?i)score|prob|pred|risk|propensity|conf(idence)?\b|^p$|^p[_.]|_p$|hat$")
_ANY_SCALE = re.compile(r"(?i)(.*\.|y_|model_)?(score|logit)s?(_?v?\d+)?")
_LOGIT = re.compile(r"(?i)logit|log_?prob|^l_?$")
_LIST = re.compile(r"(?i)score|prob|pred|logit|softmax|output|^p$")
_PREDICTION = re.compile(r"(?i)pred|hat$|guess|answer|llm|gpt|\.label$")
# Names that say so only as a whole, or as the end of a path.
OUTPUT = re.compile(
    r"(?i)(.*[._])?(output|response|completion|generation|predict(ion|ed))s?(_?v?\d+)?"
)
_VERSION = re.compile(r"(?i)old|new|baseline|candidate|champion|challenger|model_\w+")
_YES_OR_NO = {"yes", "no", "y", "n", "t", "f"}
_MEASURES = {
    "cost": re.compile(r"(?i)(.*[._])?cost(_usd)?|usd"),
    "latency": re.compile(r"(?i)(.*[._])?(latency|elapsed)(_\w+)?|(.*[._])?ms"),
    "tokens": re.compile(r"(?i)(.*\.)?(total_)?tokens"),
}
_CONFIDENCE = re.compile(r"(?i)conf(idence)?(\b|_)|certainty")
_MOST_ANSWERS = 1000
_NUMBERED = re.compile(r"(?i)(?:label_|class_?)?(\d+)")


def recognise(
    columns: Sequence[pl.Series], truth: pl.Series, task: Task, order: Sequence[str]
) -> dict[str, ModelKeys]:
    """Each model's keys, by a name for it. `order` is that in which the models number classes."""
    numbering = _Numbering(truth, task.classes, order)
    plain = [column for column in columns if column.dtype != pl.List and column.count()]
    has_tags = truth.dtype == pl.List
    # Any feature may hold 0 and 1, or yes and no. Other words for the classes give a model away.
    has_words = not any(
        x in _YES_OR_NO or not re.search("[a-z]", x) for x in map(meaning, task.classes)
    )
    labelling: dict[str, ModelKeys] = {}
    for column in () if has_tags else plain:
        has_partner = any(_is_about(other.name, column.name) for other in plain)
        is_named = _PREDICTION.search(column.name) or OUTPUT.fullmatch(column.name)
        if is_named or has_partner or not columns[1:]:
            labelling |= _predictions(column, numbering)
        elif holds_answers(column, truth, task) and (has_words or _VERSION.fullmatch(column.name)):
            labelling[column.name] = {"predictions": column.name}
    numeric = [c for c in plain if c.dtype.is_numeric() and c.name not in labelling]
    shares = [
        c for c in numeric if c.dtype.is_float() and c.is_between(-ROUNDING, 1 + ROUNDING).all()
    ]
    models, in_families = _families(numeric, shares, task, numbering)
    for column in (c for c in columns if c.dtype == pl.List and _LIST.search(c.name)):
        models |= _listed(column, numbering)
    named = [c for c in shares if _SCORE.search(c.name) and c.name not in in_families]
    for column in named:
        if not has_tags and _is_confidence(column, task, bool(labelling)):
            _pair(column, labelling)
            in_families.add(column.name)
    if len(task.scored) == 1:
        lone = [*named, *(c for c in numeric if _ANY_SCALE.fullmatch(c.name) or len(columns) == 1)]
        for name in (column.name for column in lone if column.name not in in_families):
            # A lone log probability ranks, but its sigmoid is not the probability.
            models[name] = {"scores": name} | ({"logits": True} if "logit" in name.lower() else {})
    return models | labelling


def holds_answers(column: pl.Series, truth: pl.Series, task: Task) -> bool:
    """Whether most of its values are classes, and it is no copy of the labels."""
    if pl.List in (column.dtype, truth.dtype):
        return False
    written = column.cast(pl.String).str.strip_suffix(".0")
    commonest = written.drop_nulls().value_counts(sort=True).head(_MOST_ANSWERS).to_series()
    known = {meaning(name): name for name in task.classes}
    classes = {value: known.get(meaning(value)) for value in commonest}
    answers = written.replace_strict(classes, default=None, return_dtype=pl.String)
    return answers.count() > written.count() / 2 and bool((answers != truth).any())


def measures_among(columns: Sequence[pl.Series]) -> dict[str, str]:
    """The cost, latency and tokens, of those that exactly one column of numbers is named for."""
    numeric = [column.name for column in columns if column.dtype.is_numeric()]
    found = {name: list(filter(sign.fullmatch, numeric)) for name, sign in _MEASURES.items()}
    return {name: own[0] for name, own in found.items() if len(own) == 1}


def _is_about(confidence: str, answers: str) -> bool:
    return (
        confidence != answers
        and confidence.startswith(answers)
        and bool(_CONFIDENCE.search(confidence))
    )


class _Numbering:
    """Which class each of a model's numbers or positions stands for."""

    def __init__(self, truth: pl.Series, classes: list[str], order: Sequence[str]) -> None:
        self.truth, self.classes = truth, classes
        self.given = [find(name, classes) or name.strip() for name in order]
        if order and not set(classes) <= set(self.given):
            raise Unanswered({"classes": f"Name every class: {', '.join(classes[:12])}."})

    def order(self, column: str, chosen: pl.Series) -> list[str]:
        """The classes by number: as given or else sorted, if no other order fits better."""
        from scipy.optimize import linear_sum_assignment

        if self.given:
            return self.given
        if self.truth.dtype == pl.List:
            raise self.question(column)
        count = len(self.classes)
        codes = self.truth.replace_strict(self.classes, range(count), default=None)
        pairs = pl.DataFrame({"chosen": chosen, "true": codes}).drop_nulls().to_numpy()
        agreed = np.zeros((count, count))
        np.add.at(agreed, tuple(pairs.astype(int).T), 1)
        agreed /= np.maximum(agreed.sum(axis=0), 1)  # so that a rare class counts as much
        best = linear_sum_assignment(agreed, maximize=True)
        if agreed.trace() < agreed[best].sum() or agreed.trace() <= 1:
            raise self.question(column)
        return self.classes

    def question(self, column: str) -> Unanswered:
        """The error that asks for the order of the classes."""
        text = (
            f"{column!r} numbers the classes, and the rows do not show in which order. Give the "
            f"model's own, as in {','.join(self.classes[:6])}."
        )
        return Unanswered({"classes": text})


def _predictions(column: pl.Series, numbering: _Numbering) -> dict[str, ModelKeys]:
    classes, keys = numbering.classes, {"predictions": column.name}
    written = column.cast(pl.String).str.strip_suffix(".0")
    values = sorted(written.drop_nulls().unique())
    known = set(map(meaning, classes))
    is_class = [value for value in values if meaning(value) in known]
    is_free_text = column.dtype == pl.String and written.is_in(is_class).sum() > len(written) / 10
    if is_class == values or is_free_text:
        return {column.name: keys}
    if len(values) > 2 * len(classes):
        return {}
    numbers = {value: int(found[1]) for value in values if (found := _NUMBERED.fullmatch(value))}
    if len(numbers) < len(values) or max(numbers.values()) >= len(numbering.given or classes):
        return {}
    order = numbering.order(column.name, written.replace_strict(numbers, default=None))
    prefix = values[0].rstrip("0123456789")
    return {column.name: keys | {"classes": {f"{prefix}{k}": c for k, c in enumerate(order)}}}


def _listed(column: pl.Series, numbering: _Numbering) -> dict[str, ModelKeys]:
    lengths, count = column.list.len().drop_nulls().unique(), len(numbering.classes)
    is_margin = column.name == "rawPrediction"  # Spark's, beside `probability`
    if len(lengths) != 1 or lengths[0] < count or is_margin:
        return {}
    if lengths[0] != len(numbering.given or numbering.classes):
        raise numbering.question(column.name)
    keys = {"scores": column.name, "classes": numbering.order(column.name, column.list.arg_max())}
    is_logit = _LOGIT.search(column.name) or (column.list.min() < -ROUNDING).any()
    return {column.name: keys | ({"logits": True} if is_logit else {})}


def _families(
    numeric: Sequence[pl.Series], shares: Sequence[pl.Series], task: Task, numbering: _Numbering
) -> tuple[dict[str, ModelKeys], set[str]]:
    """Models with a column for each class, by name or number, and the columns to pass over."""
    by_name: dict[str, dict[str, pl.Series]] = defaultdict(dict)
    by_number: dict[str, dict[int, pl.Series]] = defaultdict(dict)
    classes, are_shares = task.classes, {column.name for column in shares}
    for column in numeric:
        for label in classes:
            parts = re.fullmatch(
                rf"(?i)(.*[\W_]|probs?|logits?|p|l|){re.escape(label)}", column.name
            )
            if parts and (column.name in are_shares or _LOGIT.search(parts[1])):
                by_name[parts[1]][label] = column
        parts = re.fullmatch(r"(?i)((?:prob\w*?|logits?|p|l)_?)(\d+)", column.name)
        if parts and (column.name in are_shares or _LOGIT.search(parts[1])):
            by_number[parts[1]][int(parts[2])] = column
    for prefix, numbered in by_number.items():
        if sorted(numbered) == list(range(len(classes))) and prefix not in by_name:
            own = [numbered[k] for k in range(len(classes))]
            chosen = pl.DataFrame(own).select(pl.concat_list(pl.all()).list.arg_max()).to_series()
            by_name[prefix] = dict(zip(numbering.order(own[0].name, chosen), own, strict=False))
    models, positive = {}, classes[task.scored[0]]
    for prefix, found in by_name.items():
        if len(found) < len(classes):
            continue
        names = {label: found[label].name for label in classes}
        if _LOGIT.search(prefix):
            models[prefix.strip("._ ")] = {"scores": names, "logits": True}
        elif len(task.scored) > 1:
            models[prefix.strip("._ ") or "model"] = {"scores": names}
        else:
            models[names[positive] if prefix else "model"] = {"scores": names[positive]}
    # A column named after another class is that class's probability, whatever else it is called.
    return models, {
        column.name
        for found in by_name.values()
        for label, column in found.items()
        if label != positive or len(found) == len(classes)
    }


def _is_confidence(column: pl.Series, task: Task, beside_labels: bool) -> bool:
    """Whether a score is the confidence in a predicted label, and not one class's probability."""
    if len(task.classes) > 2:
        return beside_labels
    return bool((column >= 0.5).all() or (beside_labels and _CONFIDENCE.search(column.name)))


def _pair(confidence: pl.Series, labelling: dict[str, ModelKeys]) -> None:
    """Gives the confidence to the predicted labels whose name is most like its own."""
    if not labelling:
        raise InputError(
            f"No value of {confidence.name!r} is under 0.5, so it looks like a model's confidence "
            "in its predicted label, but no column of those was found. Name that column "
            "`predicted`, or write the config yourself with `predictions` and `confidence`."
        )
    nearest = max(labelling, key=lambda name: SequenceMatcher(None, name, confidence.name).ratio())
    labelling[nearest].setdefault("confidence", confidence.name)
