"""A compact line on each question that a reviewer must have seen answered before signing."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from evalpipe.numbers import listed
from evalpipe.report.first_page.line import SummaryLine
from evalpipe.report.first_page.names import featured, whose
from evalpipe.report.sections.change.trends import history
from evalpipe.report.sections.failures.groups import fairness_sentence, grades_sentence
from evalpipe.report.text import joined, uncapitalised
from evalpipe.report.view import View
from evalpipe.report.wording import weaknesses
from evalpipe.report.wording.latest import lead_sentences
from evalpipe.report.wording.mistakes import errors_sentence
from evalpipe.report.wording.sentences import at_threshold
from evalpipe.results.document import Candidate
from evalpipe.results.lookup import grouped, of, on_primary
from evalpipe.verdict.standing import random_training_caveat, standing

_CALIBRATION = {
    "too high": "The probabilities of {} run too high on average.",
    "too low": "The probabilities of {} run too low on average.",
    "within tolerance": "Over all rows, the probabilities of {} are close to the rates observed.",
    "inconclusive": "These rows cannot tell if the probabilities of {} can be taken at face value.",
    "miscalibrated": "The probabilities of {} are off.",
    "untested": "The probabilities of {} were not tested.",
}


def has_a_choice(view: View) -> bool:
    """Whether a verdict could be about another than the headline, whose figures are then hidden."""
    judged = {view.headline.who, view.champion.who, *(gate.who for gate in view.document.gates)}
    return view.document.has_labels and len(view.models) + len(judged) > 2


def _sign(view: View, *codes: str) -> str:
    found = (each for each in view.document.findings if each.severity != "info")
    return "warning" if any(each.code in codes for each in found) else ""


def _for_each_model(first: SummaryLine, texts: Sequence[str]) -> Iterator[SummaryLine]:
    """A line for each text. On a crowded page, the brief wording of `first` stands for them all."""
    for at, text in enumerate(filter(None, texts)):
        yield replace(first, text=text, brief="" if at else first.brief)


def errors(view: View) -> Iterator[SummaryLine]:
    """Each model's mistakes in plain counts. With one model they stand under its figures."""
    texts = []
    for who in featured(view) if has_a_choice(view) else ():
        own = view.headed_by(who)
        subject = view.label(who) + at_threshold(own.threshold)
        texts.append(f"{subject}: {uncapitalised(errors_sentence(own))}")
    yield from _for_each_model(SummaryLine("Errors", "", "errors"), texts)


def unmet_constraints(view: View) -> Iterator[SummaryLine]:
    """What a threshold's rule asked for, and no cutoff could give."""
    noted = [each for each in map(view.threshold_of, view.leaders) if each and each.note]
    if noted:
        others = whose(view, (each.model for each in noted[1:]))
        note = view.attributed(str(noted[0].note), noted[0])
        text = joined(note, others and f"The same holds for {others}.")
        yield SummaryLine("Threshold", text, "thresholds", "warning")


def direction(view: View) -> Iterator[SummaryLine]:
    """Says which side of its cutoff a scorecard flags, since that is not the usual side."""
    cut = (x for x in view.leaders if (own := view.threshold_of(x)) and own.cutoff is not None)
    if models := whose(view, (each.model for each in cut if each.higher == "negative")):
        text = f"For {models}, a higher score is safer, so scores below the cutoff are flagged."
        yield SummaryLine("Cutoff", text, "thresholds")


def groups(view: View) -> Iterator[SummaryLine]:
    """Each model's worst group and the size of its gap, with its other weak places."""
    document, shown = view.document, [each.model for each in featured(view)]
    behind = [name for name in view.models if weaknesses.has_weak_groups(view, name)]

    def also(models: Sequence[str]) -> str:
        return weaknesses.have_weak_groups(whose(view, models)) if models else ""

    first = weaknesses.worst_group(view, shown[0]) or weaknesses.in_words(view, shown[0])
    line = SummaryLine(
        "Groups",
        "",
        "slices" if document.slices else "segments",
        "warning" if behind else _sign(view, "weak-slice", "weak-segment"),
        joined(first, also([name for name in behind if name != shown[0]])),
    )
    texts = [weaknesses.in_words(view, name) for name in shown]
    yield from _for_each_model(line, [*texts, also([x for x in behind if x not in shown])])


def _by_column(view: View, models: Sequence[str]) -> str:
    """For which of these models each protected column and crossing shows a difference."""
    own = [each for each in view.document.disparities if each.model in models]
    differing = {
        column: whose(view, (each.model for each in records if each.outcome == "differs"))
        for column, records in grouped(own, lambda each: each.slice).items()
        if any(each.outcome != "undefined" for each in records)
    }
    columns = grouped(differing, differing.__getitem__)
    alike = columns.pop("", [])
    clauses = [f"by {listed(names, 12)} for {who}" for who, names in columns.items()]
    return joined(
        f"Groups are treated differently {'; '.join(clauses)}." if clauses else "",
        f"The checks found no unequal treatment by {listed(alike, 12, 'or')} for "
        f"{whose(view, (each.model for each in own))}."
        if alike
        else "",
    )


def fairness(view: View) -> Iterator[SummaryLine]:
    """Every model in every protected column, and in their crossings."""
    document = view.document
    if not (document.config.get("fairness") and document.has_labels):
        return
    compared = {each.model for each in document.disparities if each.outcome != "undefined"}
    left = whose(view, set(view.models) - compared)
    uncompared = left and f"The protected groups could not be compared for {left}."
    shown = [each.model for each in featured(view) if each.model in compared]
    brief = joined(
        *(fairness_sentence(view, name, is_brief=True) for name in shown[:1]),
        _by_column(view, view.models),
        uncompared,
    )
    texts = [fairness_sentence(view, name) for name in shown]
    texts.append(joined(_by_column(view, [x for x in view.models if x not in shown]), uncompared))
    line = SummaryLine("Fairness", "", "fairness", _sign(view, "disparity"), brief)
    yield from _for_each_model(line, texts)


def _exceptions(view: View, calibrated: Sequence[str]) -> str:
    """Where a model that is calibrated overall is not, since other lines say so."""
    document = view.document
    off = {each.model for each in document.segments}
    off |= {each.model for each in document.grades if each.understated}
    models = whose(view, off.intersection(calibrated))
    return models and f"For {models}, that does not hold in every part of the data."


def calibration(view: View) -> Iterator[SummaryLine]:
    """Whether each model's probabilities mean what they say."""
    whom = [view.headline, *(x for x in view.leaders if x.model != view.headline.model)]
    concluded = [each for who in whom for each in of(who, view.conclusions.calibration)]
    if not concluded:
        return

    def text(in_full: Sequence[Candidate]) -> str:
        said, rest = [], []
        for each in concluded:
            who = view.candidate(each)
            if who in in_full and (off := weaknesses.worst_miscalibration(view, who)):
                said.append(off)
            else:
                rest.append(each)
        for outcome, own in grouped(rest, lambda each: each.outcome).items():
            said.append(_CALIBRATION[outcome].format(whose(view, (each.model for each in own))))
        # A finding on what resampling does to them would otherwise seem to say the opposite.
        is_plain = all(each.resampling == "none" for each in concluded)
        is_hurt = view.document.status_of("resampling-hurts-calibration") == "raised"
        return joined(
            *said,
            "That is without resampling." if is_plain and is_hurt else "",
            _exceptions(view, [x.model for x in rest if x.outcome == "within tolerance"]),
        )

    sign, brief = _sign(view, "miscalibrated"), text([view.candidate(concluded[0])])
    yield SummaryLine("Calibration", text(featured(view)), "calibration", sign, brief)


def grades(view: View) -> Iterator[SummaryLine]:
    """Whether any model's rating grades understate their risk, or are out of order."""
    by_model = grouped(view.document.grades, lambda each: each.model)
    shown = [each.model for each in featured(view) if each.model in by_model]

    def of_others(models: Sequence[str]) -> str:
        others = [each for each in view.document.grades if each.model not in models]
        low = whose(view, (each.model for each in others if each.understated))
        falling = whose(view, (each.model for each in others if each.out_of_order))
        return joined(
            low and f"Some grade’s risk is understated by {low}.",
            falling and f"Grades are out of order for {falling}.",
        )

    texts = [grades_sentence(view, by_model[name]) for name in shown]
    brief = joined(*texts[:1], of_others(shown[:1]))
    line = SummaryLine("Grades", "", "grades", _sign(view, "understated-grade"), brief)
    yield from _for_each_model(line, [*texts, of_others(shown)])


def alternatives(view: View) -> Iterator[SummaryLine]:
    """The other candidates, where they are no choice between models."""
    others = [each for each in view.candidates if each.who != view.headline.who]
    if not others or has_a_choice(view):
        return
    text = f"Also evaluated: {listed(list(map(view.label, others)))}."
    if len(view.models) == 1 and view.headline.resampling == "none":
        resamplings = listed([each.resampling for each in others])
        text = f"{view.headline.model} was also trained with the classes rebalanced: {resamplings}."
        outcomes = [each.outcome for each in on_primary(view.document)]
        if outcomes == ["cannot tell apart"] * len(others):
            undecided = "These rows cannot tell whether that makes it better or worse."
            yield SummaryLine("Alternatives", joined(text, undecided), "comparison")
            return
    if view.document.has_labels:
        text = joined(text, standing(view.document), random_training_caveat(view.document))
    yield SummaryLine("Alternatives", text, "comparison")


def changes(view: View) -> Iterator[SummaryLine]:
    """How this run compares with earlier ones, unless a change already leads the page."""
    document = view.document
    is_told = document.status_of("metric-changed") == "raised" or document.shifts
    if document.has_labels and not (is_told and lead_sentences(view)) and (past := history(view)):
        yield SummaryLine("Changes", past.conclusion, "history")
