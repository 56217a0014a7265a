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
from evalpipe.errors import InputError, some_of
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
# What may stand before and after a class in the name of its column of scores.
_BEFORE_CLASS = r".*[\W_]|probs?|logits?|p|l|"
_AFTER_CLASS = r"[\W_]+(?:prob[a-z]*|pred[a-z]*|score|logit|p)\)?"
_TAG = r"""[^|;,\[\]{}'"]+"""
_BEYOND_CHANCE = 3  # standard errors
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
        if _is_named_for_answers(column) or has_partner or not columns[1:]:
            labelling |= _predictions(column, numbering)
        elif holds_answers(column, truth, task) and (has_words or _VERSION.fullmatch(column.name)):
            labelling[column.name] = {"predictions": column.name}
    for column in columns if has_tags else ():
        if _is_named_for_answers(column) and _holds_tags(column, task):
            labelling[column.name] = {"predictions": column.name}
    numeric = [c for c in plain if c.dtype.is_numeric() and c.name not in labelling]
    shares = list(filter(_holds_shares, numeric))
    models, in_families = _families(numeric, shares, task, numbering)
    for column in (c for c in columns if c.dtype == pl.List(pl.Float64) and _LIST.search(c.name)):
        models |= _listed(column, numbering)
    named = [c for c in shares if _SCORE.search(c.name) and c.name not in in_families]
    for column in named:
        if not has_tags and _is_confidence(column, task, bool(labelling)):
            _pair(column, labelling)
            in_families.add(column.name)
    if len(task.scored) == 1:
        lone = [*named, *(c for c in numeric if _ANY_SCALE.fullmatch(c.name) or len(columns) == 1)]
        models |= {c.name: _lone(c, truth, task) for c in lone if c.name not in in_families}
    return models | labelling


def recognise_named(
    columns: Sequence[pl.Series], truth: pl.Series, task: Task, order: Sequence[str]
) -> dict[str, ModelKeys]:
    """The models in columns that the user named, in that order. Several may make up one."""
    numbering, models = _Numbering(truth, task.classes, order), dict[str, ModelKeys]()
    numeric = [column for column in columns if column.dtype.is_numeric()]
    if len(task.scored) > 1:
        models = _families(numeric, numeric, task, numbering)[0]
        taken = {name for keys in models.values() for name in keys["scores"].values()}
        columns = [column for column in columns if column.name not in taken]
    fractions = [c for c in columns if c.dtype.is_float() and (c != c.round()).any()]
    for column in columns:
        if found := recognise([column], truth, task, order):
            models |= found
        elif column.name not in (each.name for each in fractions):
            models[column.name] = {"predictions": column.name}
        elif len(task.scored) == 1:
            models[column.name] = _lone(column, truth, task)
        elif len(fractions) == len(task.classes):
            by_class = numbering.of_columns(fractions)
            models["model"] = {"scores": {label: own.name for label, own in by_class.items()}}
        else:
            lead = f"{column.name!r} holds scores, so name one column for each of the classes"
            raise Unanswered({"predictions": f"{lead}: {some_of(task.classes)}."})
    return models


def may_be_scores(columns: Sequence[pl.Series]) -> list[str]:
    """The columns of numbers that are named like scores, as features often are too."""
    return [c.name for c in columns if c.dtype.is_numeric() and _SCORE.search(c.name)]


def _is_named_for_answers(column: pl.Series) -> bool:
    return bool(_PREDICTION.search(column.name) or OUTPUT.fullmatch(column.name))


def _holds_shares(column: pl.Series) -> bool:
    return column.dtype.is_float() and column.is_between(-ROUNDING, 1 + ROUNDING).all()


def _holds_tags(column: pl.Series, task: Task) -> bool:
    """Whether most of the items in its lists, or in its delimited text, are tags."""
    if column.dtype not in (pl.String, pl.List(pl.String)):
        return False
    written = column.list.join(",") if column.dtype == pl.List else column
    items = written.head(_MOST_ANSWERS).drop_nulls().str.extract_all(_TAG)
    meant = [meaning(item) for row in items.to_list() for item in row if item.strip()]
    known = set(map(meaning, task.classes))
    return sum(item in known for item in meant) > len(meant) / 2


def _lone(column: pl.Series, truth: pl.Series, task: Task) -> ModelKeys:
    """The keys of the positive class's score. Only points may run the other way.

    Probabilities or margins that do so are a fault, which the report must show.
    """
    keys = {"scores": column.name}
    # A lone log probability ranks, but its sigmoid is not the probability.
    if "logit" in column.name.lower():
        return keys | {"logits": True}
    if _holds_shares(column) or (column < 0).any():
        return keys
    rows = pl.DataFrame({"score": column, "is_positive": truth == task.positive}).drop_nulls()
    correlation = rows.select(pl.corr("score", "is_positive", method="spearman")).item() or 0
    is_reversed = correlation * len(rows) ** 0.5 < -_BEYOND_CHANCE
    return keys | ({"higher": "negative"} if is_reversed else {})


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

    def of_columns(self, columns: Sequence[pl.Series]) -> dict[str, pl.Series]:
        """Each class's column, of columns that stand in the model's order."""
        chosen = pl.DataFrame(columns).select(pl.concat_list(pl.all()).list.arg_max()).to_series()
        return dict(zip(self.order(columns[0].name, chosen), columns, strict=False))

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
    patterns = {label: _column_of(label, task) for label in classes}
    for column in numeric:
        for label, pattern in patterns.items():
            if parts := pattern.fullmatch(column.name):
                around = parts[1] + parts[2].lstrip("_ " if parts[1] else "")
                if column.name in are_shares or _LOGIT.search(around):
                    by_name[around][label] = column
        parts = re.fullmatch(r"(?i)((?:prob\w*?|logits?|p|l)_?|)(\d+)", column.name)
        if parts and (column.name in are_shares or _LOGIT.search(parts[1])):
            by_number[parts[1]][int(parts[2])] = column
    for prefix, numbered in by_number.items():
        if sorted(numbered) == list(range(len(classes))) and len(by_name[prefix]) < len(classes):
            own = [numbered[k] for k in range(len(classes))]
            # Bare numbers may name features too.
            if prefix or pl.DataFrame(own).sum_horizontal().is_between(0.9, 1.1).all():
                by_name[prefix] = numbering.of_columns(own)
    models, positive = {}, classes[task.scored[0]]
    for around, found in by_name.items():
        if len(found) < len(classes):
            continue
        names = {label: found[label].name for label in classes}
        name = around.strip("._-: ()[]") or "model"
        if _LOGIT.search(around):
            models[name] = {"scores": names, "logits": True}
        elif len(task.scored) > 1:
            models[name] = {"scores": names}
        else:
            models[names[positive] if around else name] = {"scores": names[positive]}
    # A column named after another class is that class's probability, whatever else it is called.
    return models, {
        column.name
        for found in by_name.values()
        for label, column in found.items()
        if label != positive or len(found) == len(classes)
    }


def _column_of(label: str, task: Task) -> re.Pattern[str]:
    """Matches a name such as p_cat, P(cat) or cat_prob, with a group for each side of the class."""
    spelt = "[ _-]".join(map(re.escape, re.split("[ _-]", label)))
    # With two classes, model_0_score and model_1_score are two models.
    after = "" if label.isdigit() and len(task.scored) == 1 else _AFTER_CLASS
    return re.compile(rf"(?i)({_BEFORE_CLASS}){spelt}([)\]]|{after}|)")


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
