"""Results in plain words. They must stay true when counts are weighted, averaged or shared."""

import math
from collections.abc import Iterable, Sequence
from itertools import compress

from evalpipe import numbers
from evalpipe.numbers import listed
from evalpipe.report.text import capitalised, joined
from evalpipe.report.view import View
from evalpipe.results.curves import Curve, Gains
from evalpipe.results.figures import Threshold
from evalpipe.results.lookup import of

ESTIMATED_BY_FOLDS = (
    "The figures estimate how the models fitted in the folds do, on average, on new rows. A model "
    "refitted on all the rows, or on other rows, may differ."
)


def cutoff_text(threshold: Threshold | None) -> str:
    """`cutoff 0.5`, or what stands in for one."""
    return threshold.in_words if threshold else "no threshold"


def printed(threshold: Threshold | None) -> str:
    """A threshold's cutoff, in the fewest digits that still give the printed counts."""
    if threshold is None or threshold.cutoff is None:
        return "–"
    return numbers.exact(threshold.cutoff if threshold.printed is None else threshold.printed)


def printed_at(curve: Curve | Gains, at: int) -> str:
    """The same for one point of a curve."""
    return numbers.exact((curve.printed or curve.cutoff)[at])


def threshold_text(threshold: Threshold) -> str:
    """A fixed cutoff by its value, and any other by its name too."""
    if threshold.kind == "fixed":
        return cutoff_text(threshold)
    return f"threshold “{threshold.name}” ({cutoff_text(threshold)})"


def at_threshold(threshold: Threshold | None) -> str:
    """` at cutoff 0.5`, to follow a model's name; empty where there is no cutoff to speak of."""
    if threshold is None or threshold.kind == "label":
        return ""
    return f" at {threshold_text(threshold)}"


def _stop_for(cutoff: float | None, curve: Curve) -> float | None:
    """The curve's cutoff that stands for this one: its figures hold down to the next."""
    if cutoff is None:
        return None
    return min((each for each in curve.cutoff if each >= cutoff), default=max(curve.cutoff))


def not_on_curve(view: View, thresholds: Sequence[Threshold]) -> str:
    """The thresholds, by name, whose counts are not those of one cutoff applied to every row."""

    def strays(threshold: Threshold) -> bool:
        counts = view.counts(threshold)
        return counts is not None and any(
            not any(
                math.isclose(tp, counts["tp"]) and math.isclose(fp, counts["fp"])
                for cutoff, tp, fp in zip(curve.cutoff, curve.tp, curve.fp, strict=True)
                if cutoff == stop
            )
            for curve in of(threshold, view.document.curves)
            for stop in [_stop_for(threshold.cutoff, curve)]
        )

    names = (f"“{t.name}”" for t in thresholds if t.is_chosen and strays(t))
    return listed(list(dict.fromkeys(names)))


def counts_note(view: View, counts: Sequence[float] = ()) -> str:
    """Why the counts are not plain numbers of rows, if they are not."""
    if view.document.dataset.proxy:
        rates = "Rates also use the judge’s labels, and so differ from ratios of the counts."
        return joined("Counts rest on human labels alone.", _weighting_note(view, counts), rates)
    return _weighting_note(view, counts)


def _weighting_note(view: View, counts: Sequence[float]) -> str:
    document = view.document
    if document.dataset.inclusion:
        return "Counts are estimates for the whole pool, from the rows that were picked."
    if document.dataset.prevalence:
        return "Counts are weighted to the prevalence in use."
    if document.dataset.weight:
        return f"Counts are sums of the weights in “{document.dataset.weight}”."
    if document.split and document.split.repeats > 1:
        return f"Counts are means over {document.split.repeats} repeats of cross-validation."
    if document.dataset.has_repeats:
        return "Each item counts once, and its runs share that count."
    if not all(map(numbers.is_whole, counts)):
        return "Rows tied at the cutoff share the last places, so counts can be fractional."
    return ""


def share_of(
    view: View, part: float, whole: float, cases: str, verb: str, beside: Iterable[float] = ()
) -> str:
    """`4 of 63 malignant cases were missed`; a percentage where counts are not whole rows.

    `beside` are the sentence's other counts, so that all of its clauses take one form.
    """
    is_weighted, noun = view.document.dataset.is_weighted, cases.format("cases")
    # An average may be whole by chance, beside another model's that is not.
    if is_weighted or _averaging(view) or not all(map(numbers.is_whole, (part, whole, *beside))):
        share = numbers.percent(part / whole, int(0 < round(part / whole, 12) < 1))
        is_known = not is_weighted and numbers.is_whole(whole) and whole > 1
        return f"{share} of {f'the {whole:,.0f} ' if is_known else ''}{noun} were {verb}"
    noun = cases.format("case") if whole == 1 else noun
    be = "was" if 1 in (part, whole) else "were"
    return f"{numbers.count(part)} of {numbers.count(whole)} {noun} {be} {verb}"


def _is_adjective(name: str) -> bool:
    """Labels such as `1`, `yes` and `stayed` do not read as one."""
    word = name.isascii() and name.isalpha() and len(name) > 3 and not name.endswith("ed")
    return word and name.casefold() not in ("true", "false", "none")


def cases_of(view: View, name: str) -> str:
    """A pattern for `share_of`. If one class needs quotes, both get them."""
    term = name if all(map(_is_adjective, view.classes)) else view.task.term(name)
    return term.replace("{", "{{").replace("}", "}}") + " {}"


def _averaging(view: View) -> list[str]:
    """What the counts are averages over, if anything."""
    split = view.document.split
    repeats = [f"on average over {split.repeats} repeats"] if split and split.repeats > 1 else []
    if view.document.dataset.has_repeats:
        repeats.append("on average over the runs")
    return repeats


def counting(view: View) -> list[str]:
    """What has to be said before counts that are not plain numbers of rows."""
    repeats = _averaging(view)
    if view.document.dataset.inclusion:
        repeats.insert(0, "in the whole pool")
    if view.document.dataset.proxy:
        repeats.insert(0, "by human labels alone")
    if view.document.dataset.prevalence:
        return ["at the prevalence in use", *repeats]
    return ["by weight", *repeats] if view.document.dataset.weight else repeats


def as_sentence(view: View, clauses: Sequence[str]) -> str:
    """The clauses as one sentence, led by how the rows were counted."""
    return capitalised(", ".join([*counting(view), ", and ".join(clauses)])) + "."


def commonest_confusions(counts: list[list[float]]) -> list[tuple[float, int, int]]:
    """Count, actual class and predicted class of every kind of mistake, the commonest first."""
    mistakes = [
        (row[predicted], actual, predicted)
        for actual, row in enumerate(counts)
        for predicted in compress(range(len(row)), row)
        if actual != predicted
    ]
    return sorted(mistakes, key=lambda mistake: -mistake[0])


def ranking_sentence(view: View) -> str:
    """The headline's ROC AUC as the probability of ranking a pair rightly."""
    auc = view.value("roc_auc")
    if auc is None:
        return ""
    riskier, safer = (
        cases_of(view, name).format("case") for name in (view.positive, view.negative)
    )
    how_often = numbers.share(auc, view.digits("roc_auc"))
    return (
        f"{view.label(view.headline)} ranks a random {riskier} ahead of a random {safer} "
        f"{how_often} of the time, counting ties as half."
    )


def cost_sentence(view: View) -> str:
    """What the headline's expected cost is a mean of; empty where errors have no price."""
    priced = view.threshold
    if priced is None or view.value("expected_cost") is None:
        return ""
    abstaining = view.task.abstention_cost if view.task.abstains else None
    if priced.cost_fp is None or abstaining is not None:
        return _matrix_sentence(view, abstaining)
    return (
        f"Expected cost is per row, with a miss at {numbers.amount(priced.cost_fn or 0)} "
        f"and a false alarm at {numbers.amount(priced.cost_fp)}."
    )


def _matrix_sentence(view: View, abstaining: float | None) -> str:
    errors = [
        (price, f"{numbers.amount(price)} for taking “{actual}” for “{predicted}”")
        for actual, prices in zip(view.classes, view.task.prices or (), strict=True)
        for predicted, price in zip(view.classes, prices, strict=True)
        if actual != predicted
    ]
    named = [text for price, text in sorted(errors, key=lambda each: -each[0]) if price != 1]
    if len(named) > 3:
        named[2:] = ["the config’s price for each other error"]
    elif len(named) < len(errors):
        named.append("1 for any other error" if named else "1 for any error")
    if abstaining is not None:
        named.append(f"{numbers.amount(abstaining)} for abstaining")
    return f"Expected cost is per row, with {listed(named, 5)}."


def sampled_alike(view: View, slices: Iterable[str]) -> str:
    """Under a stated prevalence, says what the figures of these slices' levels assume."""
    names = list(slices)
    if view.document.dataset.prevalence is None or not names:
        return ""
    return (
        f"Precision and calibration by {numbers.listed(names)} hold only if each class was sampled "
        "at the same rate in every level."
    )


def fitted_at_the_same_places(view: View) -> str:
    """Says that a map's gain was not tried at a new place, unless places are held out as groups."""
    pooled = dict.fromkeys(each.slice for each in view.document.pooled)
    if not (names := [name for name in pooled if name != view.document.dataset.group]):
        return ""
    return f"Any gain is for the places that fitted the map, and may not hold at a new {names[0]}."
