"""The results document, indexed for look-up, with the names and styles that every view shares."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TypeVar

from evalpipe import numbers
from evalpipe.metrics import Catalogue, Metric
from evalpipe.report.charts.plots import MODEL_COLOURS, Style, nth_style
from evalpipe.report.parts import Cell, Swatch
from evalpipe.results.document import Candidate, Document, Estimate, GateResult, Keyed, Threshold

KeyedT = TypeVar("KeyedT", bound=Keyed)

COUNTS = ("tp", "fp", "fn", "tn")
_MOST_DRAWN = 6
_UNEVEN = 4  # the commonest class against the rarest, from where accuracy flatters


def identity(record: Keyed) -> tuple[str, str]:
    return record.model, record.resampling


def of(who: Keyed, records: Iterable[KeyedT]) -> list[KeyedT]:
    return [record for record in records if identity(record) == identity(who)]


def label(who: Keyed | GateResult) -> str:
    return str(who.model) if who.resampling == "none" else f"{who.model} + {who.resampling}"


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


def priced_by_cutoff(metric: Metric) -> bool:
    """Like net benefit, it reads the cutoff as the price of a false alarm."""
    return metric.formula is not None and "cutoff" in metric.formula.settings


def _needs_probabilities(metric: Metric) -> bool:
    return metric.kind == "probability" or metric.id == "net_benefit"


class View:
    def __init__(self, document: Document) -> None:
        self.document = document
        self.catalogue = Catalogue(document.config.get("metrics"))
        self.candidates = document.candidates
        self.headline = document.candidates[0]
        self.models = list(dict.fromkeys(candidate.model for candidate in self.candidates))
        # Each model once, with its first resampling.
        self.leaders = [next(c for c in self.candidates if c.model == m) for m in self.models]
        self.classes = document.dataset.classes
        self.binary = document.dataset.positive is not None
        self.positive = document.dataset.positive or ""
        self.negative = next((name for name in self.classes if name != self.positive), "other")
        self.confidence = numbers.confidence(document.confidence)
        self.cross_validated = document.split is not None and document.split.folds > 1
        self.threshold = next(iter(of(self.headline, document.thresholds)), None)

    @cached_property
    def _estimates(self) -> dict[tuple[str | None, ...], Estimate]:
        return {
            (e.model, e.resampling, e.threshold, e.slice, e.level, e.class_, e.metric): e
            for e in self.document.estimates
        }

    @cached_property
    def _main_thresholds(self) -> dict[tuple[str, str], Threshold]:
        main: dict[tuple[str, str], Threshold] = {}
        for threshold in self.document.thresholds:
            shared = self.threshold is not None and threshold.name == self.threshold.name
            if shared or identity(threshold) not in main:
                main[identity(threshold)] = threshold
        return main

    def candidate(self, who: Keyed) -> Candidate:
        return of(who, self.candidates)[0]

    def threshold_of(self, who: Keyed) -> Threshold | None:
        """The headline threshold if this model has it, or else its own first."""
        return self._main_thresholds.get(identity(who))

    def get(
        self,
        metric: str,
        who: Keyed | None = None,
        *,
        class_: str | None = None,
        within: tuple[str, str] | None = None,
    ) -> Estimate | None:
        """An estimate: at `who` if that is a threshold, or else at the model's main threshold."""
        who = who or self.headline
        threshold = who if isinstance(who, Threshold) else self.threshold_of(who)
        rest = (*(within or (None, None)), class_, metric)
        found = threshold and self._estimates.get((*identity(who), threshold.name, *rest))
        return found or self._estimates.get((*identity(who), None, *rest))

    def value(self, metric: str, who: Keyed | None = None) -> float | None:
        found = self.get(metric, who)
        return found.value if found else None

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
            and ("probability" in outputs or not _needs_probabilities(metric))
        ]

    @property
    def costs(self) -> tuple[float, float] | None:
        """Of a false alarm and of a miss: the config's own, or else its first threshold rule's."""
        if own := self.document.config.get("costs"):
            return own["fp"], own["fn"]
        priced = ((t.cost_fp, t.cost_fn) for t in self.document.thresholds)
        return next(((fp, fn) for fp, fn in priced if fp is not None and fn is not None), None)

    @property
    def imbalanced(self) -> bool:
        counts = self.document.majority.class_counts
        return max(counts) >= _UNEVEN * min(counts)

    @cached_property
    def leading(self) -> list[str]:
        """The four to six metrics that lead the report, chosen to suit the class balance."""
        # F1 and MCC guess at a balance of the two errors, which costs state outright.
        f1, mcc = ("expected_cost",) * 2 if self.costs else ("f1", "mcc")
        if not self.binary:
            wanted = "accuracy balanced_accuracy f1_macro mcc roc_auc_macro log_loss kappa"
        elif not self.imbalanced:
            wanted = f"recall precision specificity {f1} accuracy roc_auc"
        elif self.document.majority.class_ == self.positive:
            wanted = f"recall specificity npv balanced_accuracy {mcc} roc_auc"
        else:
            wanted = f"recall precision specificity {f1} average_precision roc_auc"
        spare = ["average_precision", "ks", "gini", "brier", "balanced_accuracy", "prevalence"]
        shown = self.defined(wanted.split())[:6]
        if len(shown) < 4:
            shown = self.defined(dict.fromkeys([*shown, *spare]))[:5]
        return shown

    def headline_estimates(self) -> list[Estimate]:
        return [found for metric in self.leading if (found := self.get(metric))]

    def name(self, metric: str) -> str:
        return self.catalogue[metric].name

    def phrase(self, metric: str) -> str:
        """A metric's name as it is written inside a sentence."""
        # "F1 score, macro" would read as two items in a list.
        entry = self.catalogue[metric]
        name, _, average = entry.name_in_text.rpartition(", ")
        return f"{average} {name}" if entry.averages and name else entry.name_in_text

    def metric_cell(self, metric: str, detail: str = "") -> Cell:
        return Cell(self.name(metric), detail=detail, metric=metric)

    label = staticmethod(label)

    @cached_property
    def drawn(self) -> list[Candidate]:
        """What charts show: everything or, where that would be a tangle, each model once."""
        if len(self.candidates) <= _MOST_DRAWN or len(self.models) == 1:
            return self.candidates
        return self.leaders

    @cached_property
    def _styles(self) -> dict[tuple[str, str], Style]:
        ordered = dict.fromkeys(map(identity, [*self.drawn, *self.candidates]))
        styles = {}
        for position, (model, resampling) in enumerate(ordered):
            hue = self.models.index(model) if len(self.models) > 1 else position
            laps, turn = divmod(hue, len(MODEL_COLOURS))
            styles[model, resampling] = nth_style(position + laps, MODEL_COLOURS[turn])
        return styles

    def style(self, who: Keyed) -> Style:
        return self._styles[identity(who)]

    def legend(
        self, whom: Sequence[Keyed], *, line: bool = True, marker: bool = False
    ) -> list[Swatch]:
        """Empty where the report has one model, which needs no telling apart."""
        several = len(self.candidates) > 1
        return [Swatch(label(who), self.style(who), line, marker) for who in whom if several]

    def model_cell(self, who: Keyed, detail: str = "") -> Cell:
        key = next(iter(self.legend([who], line=False, marker=True)), None)
        return Cell(self.label(who), detail=detail, key=key)

    @property
    def about(self) -> str:
        """Goes with every table and chart of metrics, so that the positive class is plain."""
        return f"Positive class: {self.positive}." if self.binary else ""

    def caption(self, subject: str, *notes: str) -> str:
        return joined(f"{subject}, with {self.confidence} intervals.", self.about, *notes)
