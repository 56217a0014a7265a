"""The results document as the page sees it: its look-up, with shared names, cells and styles."""

from collections.abc import Iterable, Sequence
from copy import copy
from functools import cached_property

from evalpipe import numbers
from evalpipe.metrics.catalogue import of_measure
from evalpipe.metrics.formula import COUNTS
from evalpipe.metrics.groups import RARE
from evalpipe.report.cells import figure_cell
from evalpipe.report.charts.plots import MODEL_COLOURS, Style, band_style, nth_style
from evalpipe.report.parts import Cell, Swatch
from evalpipe.report.text import joined, uncapitalised
from evalpipe.results.document import Candidate, Document, data_date
from evalpipe.results.figures import Confusion, Estimate
from evalpipe.results.judgement import GateResult
from evalpipe.results.keys import CandidateId
from evalpipe.results.lookup import KeyedT, Lookup, champion_of, headline_of, led_by, of
from evalpipe.results.record import Keyed
from evalpipe.tasks import task_of

_MOST_DRAWN = 6
_STRETCHED = "Positives are rare, so the scale is stretched near 0."


def _dates_in_words(document: Document) -> str:
    """The dates of the rows that were judged and of any later ones, and the run's own date."""
    dataset, run = document.dataset, document.run

    def written(time: str | None) -> str:
        return numbers.moment(str(data_date(time)), document.zone)

    said = []
    if dataset.last_time:
        first, last = written(dataset.first_time), written(dataset.last_time)
        said.append(f"rows of {last}" if first == last else f"rows from {first} to {last}")
    if run.latest_row and run.latest_row > (dataset.last_time or ""):
        said.append(f"latest rows to {written(run.latest_row)}")
    if run.as_of:
        said.append(f"as of {written(run.as_of)}")
    return " · ".join(said)


class View(Lookup):
    """Finds and words the document's figures. Templates get it as `view`."""

    def __init__(self, document: Document, in_config_order: bool = False) -> None:
        """The recommended candidate leads as the `headline`, unless the config's order is kept."""
        self._as_configured = document.candidates
        headline = document.candidates[0] if in_config_order else headline_of(document)
        document = led_by(headline.model, document)
        super().__init__(document.candidates, document.thresholds, document.estimates)
        self.headline = headline
        # For a caption that is about the headline alone.
        self.whose = f" of {headline.who.label}" if document.candidates[1:] else ""
        self.document, self.task = document, task_of(document.dataset)
        self.catalogue = self.task.catalogue(document.config.get("metrics"))
        self.classes, self.about = self.task.classes, self.task.about
        self.conclusions, self.costs = document.conclusions, self.task.error_costs(document)
        self.positive = self.task.positive or ""
        self.negative = next((name for name in self.classes if name != self.positive), "other")
        self.confidence = numbers.confidence(document.confidence)
        self.cross_validated = document.split is not None and document.split.folds > 1
        self.threshold = self.threshold_of(self.headline)
        self.is_rare = 0 < (self.value("prevalence") or 0) < RARE
        self.stretched = _STRETCHED if self.is_rare else ""
        self.own_metrics = [
            id for id in document.config.get("metrics") or () if id in self.catalogue
        ]
        self.dates = _dates_in_words(document)
        self.score_thresholds = [each for each in self.thresholds if not each.on_confidence]
        self.champion, self.primary = champion_of(document), document.primary

    def headed_by(self, who: Candidate) -> "View":
        """The same results, with sentences that are about another candidate."""
        other = copy(self)
        other.headline, other.threshold = who, self.threshold_of(who)
        return other

    def of_drawn(self, records: Sequence[KeyedT]) -> list[KeyedT]:
        """The records of the candidates that charts show."""
        return [record for candidate in self.drawn for record in of(candidate, records)]

    def defined(self, metrics: Iterable[str], among: Sequence[Keyed] = ()) -> list[str]:
        """The metrics that have a value for the headline, or for any of `among`."""
        return [
            metric
            for metric in metrics
            if any(self.value(metric, who) is not None for who in among or [self.headline])
        ]

    def written(self, metric: str, who: Keyed | None = None) -> str:
        """An estimate with its interval, in decimals."""
        found = self.get(metric, who)
        return numbers.estimate(found) if found else numbers.UNDEFINED

    def spoken(self, metric: str, who: Keyed | None = None) -> str:
        """An estimate with no interval, as a percentage if it is a share of rows."""
        found = self.get(metric, who)
        if not (found and found.value is not None and self.catalogue[metric].proportion):
            return figure_cell(found).text
        return self.catalogue[metric].spoken(found.value, numbers.digits_for(found.low, found.high))

    def spoken_with_interval(self, found: Estimate) -> str:
        """An estimate and its interval, as percentages if it is a share of rows."""
        return self.catalogue[found.metric].spoken_with_interval(found)

    def digits(self, metric: str) -> int:
        """The decimals that the headline's interval supports."""
        found = self.get(metric)
        return numbers.digits_for(*((found.low, found.high) if found else (None, None)))

    def cells(
        self,
        metrics: Iterable[str],
        who: Keyed,
        *,
        class_: str | None = None,
        within: tuple[str, str] | None = None,
    ) -> list[Cell]:
        """A candidate's figure for each metric."""
        return [figure_cell(self.get(m, who, class_=class_, within=within)) for m in metrics]

    def counts(self, who: Keyed | None = None) -> dict[str, float] | None:
        """TP, FP, FN and TN, where there is one positive class and a threshold."""
        found = {name: value for name in COUNTS if (value := self.value(name, who)) is not None}
        return found if len(found) == len(COUNTS) else None

    def confusion(self, who: Keyed) -> Confusion | None:
        """A candidate's confusion matrix at its main threshold."""
        return next(
            (c for c in of(who, self.document.confusions) if self.is_main(c, c.threshold)), None
        )

    @property
    def two_by_two(self) -> dict[str, float] | None:
        """The headline's four counts, if it has them and gives every row a class."""
        matrix = self.confusion(self.headline)
        return None if matrix and any(matrix.unanswered) else self.counts()

    def weakest_first(self) -> list[Estimate]:
        """The headline's estimate for each class that has rows, in their stored ranking."""
        (ranking,) = of(self.headline, self.conclusions.class_rankings)
        return [found for x in ranking.classes if (found := self.get(ranking.metric, class_=x))]

    @cached_property
    def metrics(self) -> list[str]:
        """The metrics of all the rows, less those that no model's kind of output could have."""
        present = {e.metric for e in self.document.estimates if e.slice is e.class_ is None}
        outputs = {candidate.output for candidate in self.candidates}
        return [
            metric.id
            for metric in self.catalogue.values()
            if metric.id in present
            and (metric.kind != "ranking" or outputs != {"label"})
            and (
                "probability" in outputs
                or not (metric.kind == "probability" or metric.priced_by_cutoff)
                or (metric.of_gaps and any(each.has_confidence for each in self.candidates))
            )
        ]

    @cached_property
    def leading(self) -> list[str]:
        """The four to six metrics that lead the report, chosen to suit the class balance."""
        return self.task.headline_metrics(self.document, lambda id: self.value(id) is not None)

    @cached_property
    def measured(self) -> list[str]:
        """For each of the `measures`, the figures that the config judges, or else its mean."""
        judged = {self.primary, *(gate.metric for gate in self.document.gates)}
        shown = []
        for name in self.task.measures:
            own = [metric.id for metric in of_measure(name)]
            shown += [id for id in own if id in judged] or own[:1]
        return self.defined(shown, self.leaders)

    @property
    def rows(self) -> int:
        """How many rows were evaluated or, with no labels, watched."""
        fresh = self.document.fresh
        return self.document.majority.evaluated or (fresh.rows if fresh else 0)

    @cached_property
    def asked_for(self) -> set[str | None]:
        """The metrics that lead the report or that the config names, which are never folded."""
        gated = (gate.metric for gate in self.document.gates)
        measures = (metric.id for metric in self.catalogue.values() if metric.measure)
        return {*self.leading, *self.own_metrics, self.primary, *gated, *measures}

    def headline_estimates(self) -> list[Estimate]:
        """The headline's estimates of the leading metrics, and then of its measures."""
        quality = self.leading[: max(3, 6 - len(self.measured))]
        return [found for metric in (*quality, *self.measured) if (found := self.get(metric))]

    def name(self, metric: str) -> str:
        """A metric's name as it is written in a heading."""
        return self.catalogue[metric].name

    def phrase(self, metric: str) -> str:
        """A metric's name as it is written inside a sentence."""
        return self.catalogue[metric].name_in_list

    def meaning(self, metric: str) -> str:
        """A metric's name and its meaning in plain words; empty if it has none."""
        found = self.catalogue[metric]
        words = found.plainly or found.in_words
        words = words and joined(words, "Lower is better." if found.better == "lower" else "")
        averaged = self.meaning(found.base.id) if found.base else ""
        return words and joined(f"{found.name}: {uncapitalised(words)}", averaged)

    def short_name(self, metric: str) -> str:
        """A metric's name for a narrow column."""
        return self.catalogue[metric].short_name or self.name(metric)

    def short_cell(self, metric: str) -> Cell:
        """A metric's short name, linked to its formula."""
        return Cell(self.short_name(metric), metric=metric)

    def metric_cell(self, metric: str, detail: str = "") -> Cell:
        """A metric's name, linked to its formula."""
        return Cell(self.name(metric), detail=detail, metric=metric)

    @staticmethod
    def label(who: Keyed | GateResult) -> str:
        """A candidate's name: its model, and its resampling if it has one."""
        return who.who.label

    @cached_property
    def drawn(self) -> Sequence[Candidate]:
        """What charts show: everything or, where that would be a tangle, each model once."""
        is_all = len(self.candidates) <= _MOST_DRAWN or len(self.models) == 1
        shown = self.candidates if is_all else self.leaders
        return [self.headline, *(each for each in shown if each is not self.headline)]

    @cached_property
    def _styles(self) -> dict[CandidateId, Style]:
        # In the config's order, so that a model keeps its style whichever is recommended.
        models = list(dict.fromkeys(each.model for each in self._as_configured))
        ordered = sorted(self._as_configured, key=lambda each: each not in self.drawn)
        styles = {}
        for position, who in enumerate(each.who for each in ordered):
            hue = models.index(who.model) if len(models) > 1 else position
            laps, turn = divmod(hue, len(MODEL_COLOURS))
            styles[who] = nth_style(position + laps, MODEL_COLOURS[turn])
        return styles

    def style(self, who: Keyed) -> Style:
        """A candidate's colour, dash and marker, the same in every chart."""
        return self._styles[who.who]

    def legend(
        self, whom: Sequence[Keyed], *, line: bool = True, marker: bool = False
    ) -> list[Swatch]:
        """A legend of these candidates; empty where the report has only one."""
        several = len(self.candidates) > 1
        return [Swatch(who.who.label, self.style(who), line, marker) for who in whom if several]

    def model_cell(self, who: Keyed, detail: str = "") -> Cell:
        """A candidate's name beside its marker."""
        key = next(iter(self.legend([who], line=False, marker=True)), None)
        return Cell(self.label(who), detail=detail, key=key)

    def attributed(self, sentence: str, who: Keyed | None = None) -> str:
        """A sentence that begins with a common word, led by its model where there are several."""
        if not (sentence and self.whose):
            return sentence
        return f"For {self.label(who or self.headline)}, {uncapitalised(sentence)}"

    def shading(self, subject: str, colour: str) -> Swatch:
        """A legend's entry for the shaded interval of this subject."""
        label = f"{self.confidence} interval of {subject}"
        return Swatch(label, band_style(colour), line=False, marker=True)

    def shading_of(self, who: Keyed, scope: str = "") -> Swatch:
        """The same for a candidate."""
        return self.shading(joined(self.label(who), scope), self.style(who).colour)

    def caption(self, subject: str, *notes: str) -> str:
        """A caption that states the confidence level."""
        return joined(f"{subject}, with {self.confidence} intervals.", *notes)
