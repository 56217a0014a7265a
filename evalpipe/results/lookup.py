"""The one way to find a figure. Analyses, gates, history, the page and the API all use it."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import TypeVar

from evalpipe.compare.differences import Interval
from evalpipe.results.document import Candidate, Document
from evalpipe.results.figures import Comparison, Estimate, Threshold
from evalpipe.results.keys import CandidateId, Key
from evalpipe.results.record import Keyed, Record
from evalpipe.results.statistics import Records

KeyedT = TypeVar("KeyedT", bound=Keyed)
_Item = TypeVar("_Item")
_Label = TypeVar("_Label")


def of(who: Keyed, records: Iterable[KeyedT]) -> list[KeyedT]:
    """The records that are about the same candidate."""
    return [record for record in records if record.who == who.who]


def grouped(records: Iterable[_Item], key: Callable[[_Item], _Label]) -> dict[_Label, list[_Item]]:
    """The records under each value of `key`, in their order of first appearance."""
    groups: dict[_Label, list[_Item]] = {}
    for record in records:
        groups.setdefault(key(record), []).append(record)
    return groups


class Lookup:
    """Estimates, thresholds and comparisons, found by candidate and key."""

    def __init__(
        self,
        candidates: Sequence[Candidate],
        thresholds: Sequence[Threshold],
        estimates: Iterable[Estimate],
        comparisons: Sequence[Comparison] = (),
    ) -> None:
        self.candidates, self.headline, self.thresholds = candidates, candidates[0], thresholds
        self.estimates: dict[Key, Estimate] = {estimate.key: estimate for estimate in estimates}
        self._comparisons = comparisons
        self.models = list(dict.fromkeys(candidate.model for candidate in candidates))
        # Each model once, with its first resampling.
        self.leaders = [self.candidate_of(model) for model in self.models]

    @cached_property
    def comparisons(self) -> dict[tuple[Key, CandidateId], Comparison]:
        """Each paired difference, by its place and its baseline."""
        return {(each.key, each.baseline): each for each in self._comparisons}

    @cached_property
    def _main_thresholds(self) -> dict[CandidateId, Threshold]:
        main: dict[CandidateId, Threshold] = {}
        for threshold in self.thresholds:
            if threshold.name == self.thresholds[0].name or threshold.who not in main:
                main[threshold.who] = threshold
        return main

    def threshold_of(self, who: Keyed) -> Threshold | None:
        """The report's first threshold if this candidate has it, or else its own first."""
        return self._main_thresholds.get(who.who)

    def main_threshold_name(self, who: CandidateId) -> str | None:
        """The name of that threshold, under which the candidate's figures are found."""
        main = self._main_thresholds.get(who)
        return main.name if main else None

    def is_main(self, who: Keyed, threshold: str | None) -> bool:
        """Whether a record needs no threshold, or is at this candidate's main one."""
        return threshold in (None, self.main_threshold_name(who.who))

    def cutoff_is_chosen(self, who: Keyed, threshold: str | None) -> bool:
        """Whether the rows chose the cutoff of this candidate's threshold."""
        return any(each.name == threshold and each.is_chosen for each in of(who, self.thresholds))

    def candidate(self, who: Keyed) -> Candidate:
        """The candidate that a record is about."""
        return of(who, self.candidates)[0]

    def candidate_of(self, model: str, resampling: str | None = None) -> Candidate:
        """The model with this resampling if it has it, or else with its first."""
        own = [candidate for candidate in self.candidates if candidate.model == model]
        return next((each for each in own if each.resampling == resampling), own[0])

    def unresampled(self, model: str) -> Candidate | None:
        """The model as trained with no resampling, if it was."""
        own = (each for each in self.candidates if each.model == model)
        return next((each for each in own if each.resampling_method == "none"), None)

    def get(
        self,
        metric: str,
        who: Keyed | None = None,
        *,
        class_: str | None = None,
        within: tuple[str, str] | None = None,
    ) -> Estimate | None:
        """An estimate of the headline, or of `who`, for all rows or `within` a slice's level.

        It is at `who` if that is a threshold, and otherwise at the candidate's main threshold.
        """
        who = who or self.headline
        threshold = who if isinstance(who, Threshold) else self.threshold_of(who)
        slice, level = within or (None, None)
        key = Key(*who.who, metric, None, slice, level, class_)
        found = threshold and self.estimates.get(key._replace(threshold=threshold.name))
        return found or self.estimates.get(key)

    def value(self, metric: str, who: Keyed | None = None) -> float | None:
        """The value of the estimate that `get` finds; None if it is absent or undefined."""
        found = self.get(metric, who)
        return found.value if found else None

    def shared_by_all(self, metrics: Iterable[str]) -> str | None:
        """The first of these that every model has."""
        return next(
            (id for id in metrics if all(self.value(id, who) is not None for who in self.leaders)),
            None,
        )

    def interval(
        self, metric: str, who: Keyed | None = None, within: tuple[str, str] | None = None
    ) -> Interval | None:
        """That estimate with its interval; None if it lacks either."""
        found = self.get(metric, who, within=within)
        return found.interval if found else None


def look_in(document: Document, estimates: Iterable[Estimate] | None = None) -> Lookup:
    """`estimates` may be one period's or an earlier run's, in place of the document's own."""
    found = document.estimates if estimates is None else estimates
    differences = [*document.head_to_head, *document.comparisons]
    return Lookup(document.candidates, document.thresholds, found, differences)


def champion_of(document: Document) -> Candidate:
    """The candidate that the others are compared with: the champion, with its first resampling."""
    return next(each for each in document.candidates if each.model == document.champion)


def headline_of(document: Document) -> Candidate:
    """The candidate that leads the report: the one recommended or nearest to it, or the first."""
    if not (document.has_labels and (advice := document.recommendation)):
        return document.candidates[0]
    return look_in(document, ()).candidate_of(advice.front_runner, advice.resampling)


def led_by(model: str, document: Document) -> Document:
    """The document with this model's records first in every list, so that sections lead with it.

    The thresholds keep their order, which says which of them is the main one.
    """
    if model == document.candidates[0].model:
        return document

    def reordered(record: Record, names: Iterable[str]) -> dict[str, list[Record]]:
        return {
            name: sorted(getattr(record, name), key=lambda x: getattr(x, "model", None) != model)
            for name in names
            if name != "thresholds" and isinstance(getattr(record, name), list)
        }

    own = document.conclusions
    conclusions = own.model_copy(update=reordered(own, type(own).model_fields))
    lists = reordered(document, ["candidates", *Records.model_fields])
    return document.model_copy(update={**lists, "conclusions": conclusions})


def against_champion(document: Document) -> list[Comparison]:
    """The defined differences from the champion on all the rows, for no class by name."""
    champion = champion_of(document).who
    return [
        record
        for record in document.comparisons
        if record.slice is record.class_ is None
        and record.baseline == champion
        and record.difference is not None
    ]


def on_primary(document: Document) -> list[Comparison]:
    """Each challenger's tested difference on the primary metric, at its main threshold."""
    lookup = look_in(document, estimates=())
    return [
        record
        for record in against_champion(document)
        if record.metric == document.primary and record.outcome
        if lookup.is_main(record, record.threshold)
    ]
