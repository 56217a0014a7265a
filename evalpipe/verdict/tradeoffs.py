"""What a switch gives up: a candidate's losses against the champion, at its main threshold."""

from evalpipe import numbers
from evalpipe.metrics import Catalogue, Metric
from evalpipe.metrics.groups import ERRORS, GAINS
from evalpipe.numbers import listed
from evalpipe.results.document import Candidate, Document
from evalpipe.results.figures import Comparison
from evalpipe.results.lookup import against_champion, champion_of, grouped, look_in, of
from evalpipe.results.reviews import Disparity, Swap, is_like_volume
from evalpipe.tasks import task_of

_FINEST = 6  # decimals, to tell two figures apart


def with_enough_digits(metric: Metric, *values: float) -> list[str]:
    """The figures as a person would say them, with enough digits to show that they differ."""
    is_share = metric.proportion and metric.range == (0, 1)
    largest = max(map(abs, values))
    digits = 0 if is_share or largest >= 100 else 1 if largest >= 10 else 2
    # A gap of under two steps of the last digit would be distorted by rounding.
    gap = (max(values) - min(values)) * (100 if is_share else 1)
    while 0 < gap < 2 * 10.0**-digits and digits < _FINEST:
        digits += 1
    return [(numbers.percent if is_share else numbers.number)(each, digits) for each in values]


class Tradeoffs:
    """Words one candidate's losses against the champion. For the champion there are none."""

    def __init__(self, document: Document, who: Candidate) -> None:
        self.document, self.who, self.champion = document, who, champion_of(document)
        self.lookup, self.catalogue = look_in(document), Catalogue.of_stored(document.config)
        self.differences = {
            record.metric: record
            for record in of(who, against_champion(document))
            if self.lookup.is_main(record, record.threshold)
        }
        self.losses = [id for id, record in self.differences.items() if record.outcome == "worse"]

    def sentences(self) -> list[str]:
        """Everything that a reader must know before acting on the choice."""
        said = self._losses(), self._answer_rate(), self._swaps(), self._disparity(), self.volume()
        return list(filter(None, said))

    def both_figures(self, record: Comparison) -> list[str]:
        """The candidate's figure and the baseline's."""
        own = self.lookup.value(record.metric, record) or 0
        return with_enough_digits(
            self.catalogue[record.metric], own, own - (record.difference or 0)
        )

    def new_disparities(self) -> list[Disparity]:
        """Its significant disparities that the champion does not have, in the same direction."""

        def kind(each: Disparity) -> tuple[object, ...]:
            return each.slice, each.level, each.metric, each.class_, (each.difference or 0) > 0

        found = [each for each in self.document.disparities if each.outcome == "differs"]
        known = set(map(kind, of(self.champion, found)))
        return [each for each in of(self.who, found) if kind(each) not in known]

    def volume(self) -> str:
        """Where the two flag very different shares of the rows, the cutoff that evens that out."""
        record = self.differences.get("selection_rate")
        if not record or (record.low or 0) <= 0 <= (record.high or 0):
            return ""
        if not (matched := next(iter(of(self.who, self.document.same_volume)), None)):
            return ""
        own, theirs = self.both_figures(record)
        name, champion = self.who.who.label, self.champion.who.label
        lead = f"{name} flags {own} of rows, and {champion} flags {theirs}."
        wanted = self.lookup.value("selection_rate", self.champion) or 0
        if not is_like_volume(matched.selection_rate, wanted):
            return f"{lead} The scores of {name} allow no cutoff that flags as many."
        figures = [
            f"{self.catalogue[id].name_in_list} {numbers.percent(value)} against "
            f"{numbers.percent(other)}"
            for id in GAINS
            if (value := getattr(matched, id)) is not None
            if (other := self.lookup.value(id, self.champion)) is not None
        ]
        result = f", with {listed(figures)}" if figures else ""
        cutoff = numbers.exact(matched.cutoff)
        return f"{lead} At cutoff {cutoff}, {name} would flag as many{result}."

    def recall_gap(self) -> str:
        """Both recalls and precisions, where the recalls differ significantly."""
        records = [self.differences[id] for id in GAINS if id in self.differences]
        if not any(x.metric == "recall" and x.outcome in ("better", "worse") for x in records):
            return ""
        figures = [
            f"{self.catalogue[x.metric].name_in_list} {' against '.join(self.both_figures(x))}"
            for x in records
        ]
        names = f"{self.who.who.label} differs from {self.champion.who.label}"
        return f"They are not interchangeable. As set now, {names}: {listed(figures)}."

    def _named(self) -> list[str]:
        """The losses in a metric that leads the report or is judged, and one for each measure."""
        document, task = self.document, task_of(self.document.dataset)
        headline = task.headline_metrics(document, self.differences.__contains__)
        judged = [document.primary, *(gate.metric for gate in document.gates)]
        named = [id for id in dict.fromkeys([*headline, *judged]) if id and id in self.losses]
        measures = {self.catalogue[id].measure for id in named}
        by_measure = grouped(self.losses, lambda id: self.catalogue[id].measure)
        return named + [ids[0] for name, ids in by_measure.items() if name and name not in measures]

    def _losses(self) -> str:
        clauses = []
        for record in map(self.differences.__getitem__, self._named()):
            own, theirs = self.both_figures(record)
            verb = "rises" if (record.difference or 0) > 0 else "falls"
            name = self.catalogue[record.metric].name_in_list
            clauses.append(f"{name} {verb} from {theirs} to {own}")
        return f"The price: {listed(clauses, len(clauses))}." if clauses else ""

    def _answer_rate(self) -> str:
        rate = self.lookup.value("answer_rate", self.who)
        if rate is None or round(rate, 12) == 1 or "answer_rate" in self._named():
            return ""
        return f"{self.who.who.label} answers {numbers.percent(rate)} of rows."

    def _swaps(self) -> str:
        """A sentence on the rows fixed and broken, if the switch breaks more than it fixes."""
        for swap in of(self.who, self.document.swaps):
            is_whole = swap.slice is None and self.lookup.is_main(swap, swap.threshold)
            if is_whole and swap.baseline_model == self.champion.model and swap.broken > swap.fixed:
                counts = fixes_and_breaks(self.document, swap.fixed, swap.broken)
                return f"It makes more errors in all: the switch {counts}.{self._trade(swap)}"
        return ""

    def _trade(self, swap: Swap) -> str:
        """The change in each kind of error, where the two are counts that add up to the swap's."""
        misses, alarms = (
            (self.lookup.value(id, self.who) or 0) - (self.lookup.value(id, self.champion) or 0)
            for id in ERRORS
        )
        if (
            self.document.dataset.is_weighted
            or abs(misses + alarms + swap.fixed - swap.broken) > 1e-6
        ):
            return ""
        changes = [
            numbers.counted(abs(change), f"{'more' if change > 0 else 'fewer'} {noun}")
            for change, noun in ((misses, "missed case"), (alarms, "false alarm"))
            if change
        ]
        return f" That is {listed(changes)}."

    def _disparity(self) -> str:
        by_column = grouped(self.new_disparities(), lambda each: each.slice)
        kinds = [
            f"by {column} in {listed(list(dict.fromkeys(names)))}"
            for column, own in by_column.items()
            for names in [[self.catalogue[each.metric].name_in_list for each in own]]
        ]
        if not kinds:
            return ""
        lacks = f"that was not found for {self.champion.who.label}"
        return (
            f"{self.who.who.label} treats groups differently in a way {lacks}: {'; '.join(kinds)}."
        )


def fixes_and_breaks(document: Document, fixed: float, broken: float) -> str:
    """`fixes 40 rows and breaks 61`."""
    noun = "item" if any(each.own_file for each in document.candidates) else "row"
    if document.dataset.is_weighted:
        gain, loss = (numbers.count(round(x) if x >= 10 else x) for x in (fixed, broken))
        return f"fixes {noun}s that weigh {gain} and breaks {noun}s that weigh {loss}"
    return f"fixes {numbers.counted(round(fixed), noun)} and breaks {broken:,.0f}"
