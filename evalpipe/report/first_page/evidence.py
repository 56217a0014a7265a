"""The first page's lines on what the figures rest on: which rows, labels and adjustments."""

from collections.abc import Iterator

from evalpipe import numbers
from evalpipe.numbers import listed
from evalpipe.report.first_page.line import SummaryLine
from evalpipe.report.sections.failures.places import forecasts
from evalpipe.report.sections.quality.labellers import judge_sentence, rater_sentence
from evalpipe.report.text import joined
from evalpipe.report.view import View
from evalpipe.report.wording.sentences import fitted_at_the_same_places, sampled_alike
from evalpipe.results.lookup import of

_MOST_METRICS = 3
_EXCLUSIONS = {
    "where": "outside the condition above",
    "window": "outside the window of time",
    "as_of": "dated after the run",
    "weight": "with a weight of 0",
}


def prevalence(view: View) -> Iterator[SummaryLine]:
    """Says that every figure rests on the config's prevalence, and what the rows' own is."""
    stated, counts = view.document.dataset.prevalence, view.document.majority.class_counts
    if stated is not None and any(counts):
        sampled = numbers.percent(counts[view.classes.index(view.positive)] / sum(counts))
        positive = view.task.term(view.positive)
        said = (
            f"The figures are for use where {stated * 100:.4g}% of cases are {positive}, as "
            f"the config states. In the data {sampled} are, so every rate here is weighted to "
            f"{stated * 100:.4g}%. "
            "If that share is wrong, so are precision and calibration."
        )
        by_level = sampled_alike(view, (each.name for each in view.document.slices))
        yield SummaryLine("Prevalence", joined(said, by_level), "data")


def recalibrated(view: View) -> Iterator[SummaryLine]:
    """Says that a recalibrated model's figures are not those of the model as it stands."""
    if models := list(dict.fromkeys(each.model for each in view.document.recalibrations)):
        doubts = [each.note for each in view.document.recalibration_gains if each.note]
        doubt = " The map suits only a population with the prevalence of these figures."
        said = (
            f"The figures of {numbers.listed(models)} are after recalibration, and hold only if "
            f"the map in this report is deployed too.{doubt if doubts else ''}"
        )
        elsewhere = fitted_at_the_same_places(view)
        yield SummaryLine("Recalibrated", joined(said, elsewhere), "recalibration")


def picked_lines(view: View) -> Iterator[SummaryLine]:
    """Whose figures these are, and how many random labels would have told as much."""
    document, data = view.document, view.document.dataset
    if not (data.inclusion and document.has_labels):
        return
    pool = f"all {data.pool:,} rows" if data.pool else "the whole pool"
    text = f"The figures are about {pool}, from {numbers.counted(data.rows, 'picked label')}."
    own = of(view.headline, document.effective_labels)
    sizes = {x.metric: x.random_labels for x in own if view.is_main(x, x.threshold)}
    asked = dict.fromkeys([*(gate.metric for gate in document.gates), *view.leading])
    worth = [
        f"{float(f'{sizes[id]:.2g}'):,.0f}{'' if at else ' random labels'} for {view.phrase(id)}"
        for at, id in enumerate([id for id in asked if id in sizes][:_MOST_METRICS])
    ]
    if worth:
        text += (
            f" For {view.label(view.headline)}, they tell as much as about {numbers.listed(worth)}."
        )
    yield SummaryLine("Labels", text, "data")


def labeller_lines(view: View) -> Iterator[SummaryLine]:
    """Who gave the labels. Raters who agree too little get a warning sign."""
    if view.document.dataset.raters and view.document.has_labels:
        is_low = view.document.conclusions.raters_unreliable
        doubt = "The raters agree too little for their labels to be reliable." if is_low else ""
        text = joined(rater_sentence(view), doubt)
        yield SummaryLine("Raters", text, "raters", "warning" if is_low else "")
    if text := judge_sentence(view):
        yield SummaryLine("Judge", text, "judge")


def new_level_lines(view: View) -> Iterator[SummaryLine]:
    """What to expect at a new site."""
    for text in forecasts(view):
        yield SummaryLine("Elsewhere", text, "pooled")


def left_out(view: View) -> Iterator[SummaryLine]:
    """The rows that no figure covers: those that the config filters out, and unusable ones."""
    data, config = view.document.dataset, view.document.config
    elsewhere = data.excluded_by.get("for_each", 0)
    covered = data.pool - data.blank if data.pool else data.rows
    total = covered + data.dropped + data.excluded - elsewhere
    causes = {
        key: f"{count:,} {why}"
        for key, why in _EXCLUSIONS.items()
        if (count := data.excluded_by.get(key))
    }
    if data.dropped:
        causes["dropped"] = f"{data.dropped:,} that could not be used"
    said = []
    if total > covered:
        share = numbers.percent(1 - covered / total)
        reasons = f": {listed(list(causes.values()), len(causes))}" if causes else ""
        if len(causes) == 1:  # its count is the total
            reasons = f": those {causes.popitem()[1].partition(' ')[2]}"
        said.append(f"{total - covered:,} of {total:,} rows ({share}) were left out{reasons}.")
    if column := config.get("for_each"):
        said.append(f"Each other level of {column} has a report of its own.")
    if said:
        yield SummaryLine("Left out", joined(*said), "data")
