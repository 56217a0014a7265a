"""The headline model's mistakes, in a sentence or two."""

import numpy as np

from evalpipe import numbers
from evalpipe.metrics.formula import COUNTS
from evalpipe.report.sentences import (
    as_sentence,
    cases_of,
    commonest_confusions,
    listed,
    ranking_sentence,
    share_of,
)
from evalpipe.report.view import View, joined
from evalpipe.results.figures import Confusion, Estimate

MANY_CLASSES = 10


def errors_sentence(view: View) -> str:
    if not view.document.has_labels:
        return "No row has a label, so nothing here is measured."
    if view.has_two_by_two:
        return _of_two_classes(view)
    if not view.task.exclusive:
        return _of_tags(view)
    matrix = view.confusion(view.headline)
    assert matrix
    if view.task.is_ordered:
        return joined(_unanswered(view, matrix), _of_grades(view, matrix))
    return joined(_unanswered(view, matrix), _of_classes(view, matrix), _weakest(view, "recall"))


def weakest_first(view: View, metric: str) -> list[Estimate]:
    """The classes that have rows. A small one's wide interval does not make it surely weak."""
    sizes = zip(view.classes, view.document.majority.class_counts, strict=True)
    found = [view.get(metric, class_=name) for name, rows in sizes if rows]
    defined = [each for each in found if each and each.value is not None]
    return sorted(defined, key=lambda each: (each.high or 0, each.value or 0))


def _weakest(view: View, metric: str) -> str:
    ranked = weakest_first(view, metric)
    if len(ranked) < 3 or ranked[0].value == 1:
        return ""
    best = max(ranked, key=lambda each: each.low or 0)
    # With few classes, one is singled out only if it is clearly behind another.
    if len(ranked) <= MANY_CLASSES and (ranked[0].high or 1) >= (best.low or 0):
        return ""
    named = [
        f"“{each.class_}”, {numbers.estimate(each)}" for each in ranked[: 1 + len(ranked) // 30][:3]
    ]
    return f"{view.name(metric)} is weakest for {'; '.join(named)}."


def _unanswered(view: View, matrix: Confusion) -> str:
    if not (none := sum(matrix.unanswered)):
        return ""
    total, rate = none + np.sum(matrix.counts), view.value("answer_rate")
    declined = 0 if rate is None else round((1 - rate) * total, 6)
    parts = {
        "left unanswered": declined,
        "given an answer that is no class": round(none - declined, 4),
    }
    return as_sentence(view, [share_of(view, x, total, "{}", how) for how, x in parts.items() if x])


def _of_classes(view: View, matrix: Confusion) -> str:
    mistakes, total = commonest_confusions(matrix.counts), np.sum(matrix.counts)
    if not total:
        return ""
    wrong, cases = (
        sum(count for count, _, _ in mistakes),
        "other {}" if any(matrix.unanswered) else "{}",
    )
    text = as_sentence(view, [share_of(view, wrong, total, cases, "misclassified")])
    if not mistakes:
        return text
    most, actual, predicted = mistakes[0]
    tied = len(mistakes) > 1 and mistakes[1][0] == most
    which = "one of the commonest mistakes" if tied else "the commonest mistake"
    columns = zip(view.classes, zip(*matrix.counts, strict=True), strict=True)
    never = [f"“{name}”" for name, column in columns if not any(column)]
    return (
        f"{text[:-1]}; {which} was to take “{view.classes[actual]}” "
        f"for “{view.classes[predicted]}”."
    ) + (f" Never predicted: {listed(never)}." if never else "")


def _of_grades(view: View, matrix: Confusion) -> str:
    counts = np.array(matrix.counts)
    high, low, total = np.triu(counts, 1).sum(), np.tril(counts, -1).sum(), counts.sum()
    far = np.triu(counts, 2).sum() + np.tril(counts, -2).sum()
    if not high + low:
        return (
            as_sentence(view, [share_of(view, total, total, "{}", "graded rightly")])
            if total
            else ""
        )
    sides = [
        share_of(view, high, total, "{}", "graded too high"),
        share_of(view, low, total, "{}", "graded too low"),
    ]
    by_far = share_of(view, far, high + low, "misgraded {}", "off by more than one grade")
    return joined(as_sentence(view, sides), as_sentence(view, [by_far]))


def _of_tags(view: View) -> str:
    tp, fp, fn = (
        sum(each.value or 0 for name in view.classes if (each := view.get(count, class_=name)))
        for count in COUNTS[:3]
    )
    if view.threshold is None:
        return "No threshold is set, so no errors are counted."
    sides = [(fn, tp + fn, "true", "missed"), (fp, tp + fp, "given", "wrong")]
    clauses = [
        share_of(view, part, whole, f"{which} {{}}", verb).replace(" case", " tag")
        if whole
        else f"no tag was {which}"
        for part, whole, which, verb in sides
    ]
    return joined(as_sentence(view, clauses), _weakest(view, "f1"))


def _of_two_classes(view: View) -> str:
    counts = view.counts()
    if counts is None:
        return f"No threshold is set, so no errors are counted. {ranking_sentence(view)}".strip()
    sides = [
        (counts["fn"], counts["tp"], view.positive, "missed"),
        (counts["fp"], counts["tn"], view.negative, "wrongly flagged"),
    ]
    clauses = [
        share_of(view, wrong, wrong + right, cases_of(view, name), verb)
        if wrong + right
        else f"there were no {cases_of(view, name).format('cases')}"
        for wrong, right, name, verb in sides
    ]
    return as_sentence(view, clauses)
