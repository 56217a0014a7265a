"""The results document as the page sees it: its look-up, with shared names, cells and styles."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property

from evalpipe import numbers
from evalpipe.metrics.formula import COUNTS
from evalpipe.metrics.groups import RARE
from evalpipe.report.charts.plots import MODEL_COLOURS, Style, nth_style
from evalpipe.report.parts import Cell, Swatch
from evalpipe.results.document import Candidate, Document
from evalpipe.results.figures import Confusion, Estimate
from evalpipe.results.judgement import GateResult
from evalpipe.results.keys import CandidateId
from evalpipe.results.lookup import KeyedT, Lookup, champion_of, of
from evalpipe.results.record import Keyed
from evalpipe.tasks import task_of

_MOST_DRAWN = 6


def joined(*sentences: str | None) -> str:
    return " ".join(filter(None, sentences))


def interval_cell(
    value: float | None, low: float | None, high: float | None, *, signed: bool = False
) -> Cell:
    text = numbers.number(value, numbers.digits_for(low, high), signed=signed)
    return Cell(text, "figure", numbers.interval(low, high, signed=signed))


def figure_cell(estimate: Estimate | None) -> Cell:
    """A value with its interval, or why there is none."""
    if estimate is None:
        return Cell("–", "figure")
    if estimate.metric in COUNTS and estimate.value is not None:
        return Cell(numbers.count(estimate.value), "figure")
    return replace(interval_cell(estimate.value, estimate.low, estimate.high), note=estimate.note)


def count_cell(value: float, bar: float | None = None) -> Cell:
    return Cell(numbers.count(value), "count", bar=bar)


class View(Lookup):
    def __init__(self, document: Document) -> None:
        super().__init__(document.candidates, document.thresholds, document.estimates)
        self.document, self.task = document, task_of(document.dataset)
        self.catalogue = self.task.catalogue(document.config.get("metrics"))
        self.classes, self.about = self.task.classes, self.task.about
        self.binary = self.task.takes_cutoffs  # the name that users' templates know it by
        self.positive = self.task.positive or ""
        self.negative = next((name for name in self.classes if name != self.positive), "other")
        self.confidence = numbers.confidence(document.confidence)
        self.cross_validated = document.split is not None and document.split.folds > 1
        self.threshold = self.threshold_of(self.headline)
        self.is_rare = self.binary and 0 < (self.value("prevalence") or 0) < RARE
        self.stretched = "Positives are rare, so the scale is stretched near 0."
        self.own_metrics = [
            id for id in document.config.get("metrics") or () if id in self.catalogue
        ]
        self.date = document.data_date
        self.score_thresholds = [each for each in self.thresholds if not each.on_confidence]
        self.champion, self.primary = champion_of(document), document.primary

    def of_drawn(self, records: Sequence[KeyedT]) -> list[KeyedT]:
        return [record for candidate in self.drawn for record in of(candidate, records)]

    def defined(self, metrics: Iterable[str], among: Sequence[Keyed] = ()) -> list[str]:
        """The metrics that have a value for the headline, or for any of `among`."""
        return [
            metric
            for metric in metrics
            if any(self.value(metric, who) is not None for who in among or [self.headline])
        ]

    def written(self, metric: str, who: Keyed | None = None) -> str:
        found = self.get(metric, who)
        return numbers.estimate(found) if found else numbers.UNDEFINED

    def digits(self, metric: str) -> int:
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
        return [figure_cell(self.get(m, who, class_=class_, within=within)) for m in metrics]

    def counts(self, who: Keyed | None = None) -> dict[str, float] | None:
        found = {name: value for name in COUNTS if (value := self.value(name, who)) is not None}
        return found if len(found) == len(COUNTS) else None

    def confusion(self, who: Keyed) -> Confusion | None:
        """At its main threshold."""
        return next(
            (c for c in of(who, self.document.confusions) if self.is_main(c, c.threshold)), None
        )

    @property
    def has_two_by_two(self) -> bool:
        """Whether each of the headline's rows is given one of two classes."""
        matrix = self.confusion(self.headline)
        return self.task.takes_cutoffs and not (matrix and any(matrix.unanswered))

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

    @property
    def costs(self) -> tuple[float, float] | None:
        """Of a false alarm and of a miss: the config's own, or else its first threshold rule's."""
        if not self.task.takes_cutoffs:
            return None
        if "fp" in (own := self.document.config.get("costs") or {}):
            return own["fp"], own["fn"]
        if prices := self.task.prices:
            positive = self.classes.index(self.positive)
            return prices[1 - positive][positive], prices[positive][1 - positive]
        priced = ((t.cost_fp, t.cost_fn) for t in self.document.thresholds)
        return next(((fp, fn) for fp, fn in priced if fp is not None and fn is not None), None)

    @cached_property
    def leading(self) -> list[str]:
        """The four to six metrics that lead the report, chosen to suit the class balance."""
        shown = self.defined(self.task.leading(self.document.majority, bool(self.costs)))[:6]
        if len(shown) < 4:
            shown = self.defined(dict.fromkeys([*shown, *self.task.roles.spare]))[:5]
        return shown

    @property
    def rows(self) -> int:
        """Those that were evaluated or, with no labels, watched."""
        fresh = self.document.fresh
        return self.document.majority.evaluated or (fresh.rows if fresh else 0)

    def headline_estimates(self) -> list[Estimate]:
        return [found for metric in self.leading if (found := self.get(metric))]

    def name(self, metric: str) -> str:
        return self.catalogue[metric].name

    def phrase(self, metric: str) -> str:
        """A metric's name as it is written inside a sentence."""
        return self.catalogue[metric].name_in_list

    def short_name(self, metric: str) -> str:
        return self.catalogue[metric].short_name or self.name(metric)

    def metric_cell(self, metric: str, detail: str = "") -> Cell:
        return Cell(self.name(metric), detail=detail, metric=metric)

    @staticmethod
    def label(who: Keyed | GateResult) -> str:
        return who.who.label

    @cached_property
    def drawn(self) -> Sequence[Candidate]:
        """What charts show: everything or, where that would be a tangle, each model once."""
        if len(self.candidates) <= _MOST_DRAWN or len(self.models) == 1:
            return self.candidates
        return self.leaders

    @cached_property
    def _styles(self) -> dict[CandidateId, Style]:
        ordered = dict.fromkeys(each.who for each in [*self.drawn, *self.candidates])
        styles = {}
        for position, who in enumerate(ordered):
            hue = self.models.index(who.model) if len(self.models) > 1 else position
            laps, turn = divmod(hue, len(MODEL_COLOURS))
            styles[who] = nth_style(position + laps, MODEL_COLOURS[turn])
        return styles

    def style(self, who: Keyed) -> Style:
        return self._styles[who.who]

    def legend(
        self, whom: Sequence[Keyed], *, line: bool = True, marker: bool = False
    ) -> list[Swatch]:
        """Empty where the report has one model, which needs no telling apart."""
        several = len(self.candidates) > 1
        return [Swatch(who.who.label, self.style(who), line, marker) for who in whom if several]

    def model_cell(self, who: Keyed, detail: str = "") -> Cell:
        key = next(iter(self.legend([who], line=False, marker=True)), None)
        return Cell(self.label(who), detail=detail, key=key)

    def caption(self, subject: str, *notes: str) -> str:
        return joined(f"{subject}, with {self.confidence} intervals.", self.about, *notes)
