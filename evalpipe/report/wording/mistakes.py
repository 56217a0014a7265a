"""The headline model's mistakes, in a sentence or two."""

from collections.abc import Mapping, Sequence

from evalpipe.metrics.formula import COUNTS
from evalpipe.metrics.groups import PREDICTIVE_VALUES
from evalpipe.numbers import listed
from evalpipe.report.text import capitalised, joined
from evalpipe.report.view import View
from evalpipe.report.wording.sentences import (
    as_sentence,
    cases_of,
    commonest_confusions,
    ranking_sentence,
    share_of,
)
from evalpipe.results.conclusions import GradeMisses
from evalpipe.results.figures import Confusion
from evalpipe.results.lookup import of


def errors_sentence(view: View) -> str:
    """Words the errors in whichever form the results hold them."""
    if not view.document.has_labels:
        return "No row has a label, so nothing here is measured."
    if view.threshold is None:
        return joined("No threshold is set, so no errors are counted.", ranking_sentence(view))
    if counts := view.two_by_two:
        return _of_two_classes(view, counts)
    if not (matrix := view.confusion(view.headline)):
        return joined(_of_tags(view), _weakest(view))
    if misses := of(view.headline, view.conclusions.grade_misses):
        return joined(_unanswered(view, matrix), _of_grades(view, matrix, misses))
    return joined(_unanswered(view, matrix), _of_classes(view, matrix), _weakest(view))


def answers_sentence(view: View) -> str:
    """How far the headline's answers can be trusted, where the summary has given its errors."""
    if counts := view.two_by_two:
        rates = rates_in_words(view, counts)
        return as_sentence(view, [rates[id] for id in PREDICTIVE_VALUES])
    if matrix := view.confusion(view.headline):
        right = sum(row[at] for at, row in enumerate(matrix.counts))
        total = matrix.answered + sum(matrix.unanswered)
        how = f"given the right {view.task.noun}"
        return joined(
            as_sentence(view, [share_of(view, right, total, "{}", how)]), abstaining(view)
        )
    tp, _, fn = _tag_totals(view)
    found = share_of(view, tp, tp + fn, "true {}", "found") if tp + fn else "no tag was true"
    return as_sentence(view, [found.replace(" case", " tag")])


def rates_in_words(view: View, counts: Mapping[str, float]) -> dict[str, str]:
    """A clause for each of the main rates of two classes, with the counts that it divides."""
    tp, fp, fn, tn = (counts[name] for name in COUNTS)
    shares = [
        ("recall", tp, tp + fn, cases_of(view, view.positive), "found"),
        ("precision", tp, tp + fp, "flagged {}", f"really {view.task.term(view.positive)}"),
        ("npv", tn, tn + fn, "unflagged {}", f"really {view.task.term(view.negative)}"),
        ("accuracy", tp + tn, tp + fp + fn + tn, "{}", "classified correctly"),
    ]
    return {
        metric: f"{share_of(view, part, whole, cases, verb, counts.values())} "
        f"({view.phrase(metric)})"
        if whole
        else f"there were no {cases.format('cases')}, so {view.phrase(metric)} is undefined"
        for metric, part, whole, cases, verb in shares
    }


def abstaining(view: View) -> str:
    """Says why accuracy is under the accuracy of the answers; empty if every row is answered."""
    rate = view.value("answer_rate")
    return "" if rate is None or rate == 1 else "Accuracy counts an unanswered case as wrong."


def _weakest(view: View) -> str:
    (ranking,) = of(view.headline, view.conclusions.class_rankings)
    weakest = view.weakest_first()[: ranking.singled_out]
    named = "; ".join(f"“{each.class_}”, at {view.spoken_with_interval(each)}" for each in weakest)
    return f"{view.name(ranking.metric)} is weakest for {named}." if weakest else ""


def _unanswered(view: View, matrix: Confusion) -> str:
    if not (none := sum(matrix.unanswered)):
        return ""
    total, found = none + matrix.answered, view.get("answer_rate")
    # The matrix counts human labels alone, so a rate that a judge corrected would not fit it.
    rate = None
    if found:
        rate = found.value if found.as_counted is None else found.as_counted
    declined = 0 if rate is None else min(round((1 - rate) * total, 6), none)
    # The finding on such answers also counts those that the cutoff withholds.
    sure = "confidently " if view.threshold and view.threshold.on_confidence else ""
    parts = {
        "left unanswered": declined,
        f"{sure}given an answer that is not a class": round(none - declined, 4),
    }
    clauses = [share_of(view, x, total, "{}", how, parts.values()) for how, x in parts.items() if x]
    return as_sentence(view, clauses)


def _answered(matrix: Confusion) -> str:
    """What to call the cases that got a class, after a sentence on those that did not."""
    return "remaining {}" if any(matrix.unanswered) else "{}"


def _of_classes(view: View, matrix: Confusion) -> str:
    mistakes, total = commonest_confusions(matrix.counts), matrix.answered
    if not total:
        return ""
    wrong = sum(count for count, _, _ in mistakes)
    text = as_sentence(view, [share_of(view, wrong, total, _answered(matrix), "misclassified")])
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


def _of_grades(view: View, matrix: Confusion, misses: Sequence[GradeMisses]) -> str:
    if not (total := matrix.answered):
        return ""
    high, low = sum(x.too_high for x in misses), sum(x.too_low for x in misses)
    far = sum(x.too_high + x.too_low for x in misses if x.steps > 1)
    cases = _answered(matrix)
    if not high + low:
        return as_sentence(view, [share_of(view, total, total, cases, "graded rightly")])
    sides = [
        share_of(view, high, total, cases, "graded too high", [low]),
        share_of(view, low, total, cases, "graded too low", [high]),
    ]
    by_far = share_of(view, far, high + low, "misgraded {}", "off by more than one grade")
    return joined(as_sentence(view, sides), f"{capitalised(by_far)}.")


def _tag_totals(view: View) -> list[float]:
    """TP, FP and FN, over all the tags."""
    return [
        sum(each.value or 0 for name in view.classes if (each := view.get(count, class_=name)))
        for count in COUNTS[:3]
    ]


def _of_tags(view: View) -> str:
    tp, fp, fn = _tag_totals(view)
    sides = [(fn, tp + fn, "true", "missed"), (fp, tp + fp, "given", "wrong")]
    clauses = [
        share_of(view, part, whole, f"{which} {{}}", verb, (fp, fn)).replace(" case", " tag")
        if whole
        else f"no tag was {which}"
        for part, whole, which, verb in sides
    ]
    return as_sentence(view, clauses)


def _of_two_classes(view: View, counts: Mapping[str, float]) -> str:
    sides = [
        (counts["fn"], counts["tp"], view.positive, "missed"),
        (counts["fp"], counts["tn"], view.negative, "wrongly flagged"),
    ]
    clauses = [
        share_of(view, wrong, wrong + right, cases_of(view, name), verb, counts.values())
        if wrong + right
        else f"there were no {cases_of(view, name).format('cases')}"
        for wrong, right, name, verb in sides
    ]
    return as_sentence(view, clauses)
