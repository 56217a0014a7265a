"""The figure that a gate judges: an estimate, or its difference from another model's or run's."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from evalpipe.compare.differences import difference
from evalpipe.config.gates import Gate
from evalpipe.intervals.spread import critical_z
from evalpipe.metrics import Catalogue
from evalpipe.results.document import Document
from evalpipe.results.figures import Estimate
from evalpipe.results.judgement import History
from evalpipe.results.keys import CandidateId, Key
from evalpipe.results.levels import SliceSummary
from evalpipe.results.lookup import Lookup, look_in
from evalpipe.tasks import task_of
from evalpipe.verdict.history.baseline import has_window


@dataclass(frozen=True)
class GateFigure:
    """A figure with its interval, as far as it has them."""

    value: float | None = None
    low: float | None = None
    high: float | None = None
    se: float | None = None
    is_share: bool = False  # so many out of so many
    note: str = ""  # why there is no value, or what to know about it
    other: Key | None = None  # of a difference from another model: that one's estimate
    # Against another level: which, and how the figure moves as the two draw apart by 1.
    reference: str | None = None
    slope: float = 1.0
    nearer_levels: Sequence[Estimate] = ()  # the others that it was compared with
    at_equal_size: "GateFigure | None" = None  # against another run: had that been of this size
    of_these_periods: "GateFigure | None" = None  # where the interval is that of the long run


class Evidence:
    """Finds, in one document, the figures that gates ask for."""

    def __init__(self, document: Document) -> None:
        self.document, self.lookup = document, look_in(document)
        self.task, self.history = task_of(document.dataset), document.history or History()
        self.metrics = Catalogue.of_stored(document.config)
        baseline = self.history.baseline
        self.samples = {
            name: look_in(document, (e for e in document.sample_estimates if e.sample == name))
            for name in document.config.get("samples", ())
        }
        earlier = look_in(document, baseline.estimates if baseline else [])
        # The figures on other rows, by the name that a gate's `versus` gives them.
        self.other_rows: dict[str | None, Lookup] = {"previous": earlier, **self.samples}
        self.z = critical_z(document.confidence)
        self.slices: dict[str | None, SliceSummary] = {x.name: x for x in document.slices}
        self.missing_at_random = bool(document.config["dataset"].get("dropped"))
        dropped = [] if self.missing_at_random else document.unpredicted
        self.unpredicted = {(x.slice, x.level): x for x in dropped}
        self.unlabelled = {
            (*x.who, x.threshold, x.class_): x.unlabelled for x in document.labelling
        }

    @cached_property
    def class_rows(self) -> dict[str, int]:
        """The evaluated rows of each class."""
        return dict(zip(self.task.classes, self.document.majority.class_counts, strict=False))

    def is_missing_class(self, name: str | None) -> bool:
        """Whether the config lists its classes, and this one has no evaluated row."""
        is_listed = self.document.config["dataset"].get("classes")
        return bool(is_listed and name and self.class_rows.get(name) == 0)

    def figure(self, gate: Gate, key: Key) -> GateFigure:
        """What the gate judges at this key, or a note that says why there is nothing."""
        estimate, metric = self.lookup.estimates.get(key), self.metrics[key.metric]
        if estimate is None:
            return GateFigure(note=self._why_absent(key))
        if estimate.undefined == "withheld":
            return GateFigure(note=f"{estimate.note} Merge it with another, or set `min_n`.")
        if why := estimate.undefined:
            cause = self.task.why_undefined(metric, why, key.class_)
            return GateFigure(note=f"The metric is undefined: {cause}.")
        if gate.versus is None:
            ends = estimate.low, estimate.high
            figure = GateFigure(estimate.value, *ends, estimate.se, metric.proportion)
            if estimate.periods_low is not None and has_window(self.document):
                own = replace(figure, low=estimate.periods_low, high=estimate.periods_high)
                figure = replace(figure, of_these_periods=own)
        elif gate.versus == "previous":
            figure = self._against_previous(estimate)
        elif gate.versus in self.samples:
            figure = self._against_sample(estimate, gate.versus)
        else:
            figure = self.against(key, self.lookup.candidate_of(gate.versus, key.resampling).who)
        return replace(figure, note=f"{figure.note} {estimate.note or ''}".strip())

    def _why_absent(self, key: Key) -> str:
        if not self.document.has_labels:
            return "It needs labels, and no row has one."
        own = {t.name: t.kind for t in self.document.thresholds if t.model == key.model}
        if self.metrics[key.metric].needs_threshold and key.threshold not in own:
            named = f" “{key.threshold}”" if key.threshold else ""
            cure = "Set one under `thresholds`."
            if "label" in own.values():
                cure = "It has no cutoff to set, so remove `threshold` from its gate."
            return f"“{key.model}” has no threshold{named}. {cure}"
        if self.metrics[key.metric].priced_by_costs:
            return "The errors have no price. Set `costs`."
        return f"This metric is not computed for “{key.model}” on these rows."

    def against(self, key: Key, other: CandidateId) -> GateFigure:
        """The paired difference from another candidate, or a note on why there is none."""
        found, theirs = self.lookup.comparisons.get((key, other)), key._replace(**other._asdict())
        if found is not None and found.difference is not None:
            if theirs not in self.lookup.estimates:  # hard labels meet any threshold
                theirs = theirs._replace(threshold=self.lookup.main_threshold_name(other))
            return GateFigure(found.difference, found.low, found.high, found.se, other=theirs)
        if (estimate := self.lookup.estimates.get(theirs)) is None or estimate.value is None:
            shared = f" at a threshold named “{key.threshold}”" if key.threshold else ""
            return GateFigure(note=f"“{other.model}” has no value of this metric{shared}.")
        if self.metrics[key.metric].base:
            return GateFigure(note="The two models' averages cover different classes.")
        return GateFigure(
            note="The two models' cutoffs differ, and so price the errors differently."
        )

    def stored(self, key: Key) -> Key:
        """The key under which the estimate is stored, which may name no class."""
        return key._replace(class_=self.task.class_key(key.class_))

    def reference(self, slice: str | None) -> str | None:
        """The level to compare the others with: the one that is named, or the larger of two."""
        if (summary := self.slices.get(slice)) is None:
            return None
        groups = self.document.config.get("fairness", ())
        is_named = any(x["reference"] and " × ".join(x["columns"]) == slice for x in groups)
        return summary.reference if is_named or len(summary.levels) == 2 else None

    def _against_sample(self, now: Estimate, name: str) -> GateFigure:
        before = self.samples[name].estimates.get(now.key)
        if before is None or before.value is None:
            return GateFigure(note=f"The sample “{name}” has no value of this metric.")
        return _independent_difference(now, before, "")

    def _against_previous(self, now: Estimate) -> GateFigure:
        baseline, before = self.history.baseline, self.other_rows["previous"].estimates.get(now.key)
        if baseline is None:
            lead = "There is no earlier comparable run that did not fail."
            return GateFigure(note=" ".join([lead, *self.history.not_compared]))
        run = baseline.id
        if before is None or before.value is None:
            return GateFigure(note=f"The baseline, run {run}, has no figure defined like this one.")
        if now.model in baseline.unchanged and before.value == now.value:
            return GateFigure(0.0, 0.0, 0.0, note=f"Run {run} had the same rows and predictions.")
        size = before.n / now.n if before.n and now.n else 1
        note = f"The baseline is run {run}{', which had fewer rows' if size < 0.5 else ''}."
        if now.key in baseline.carried_over:
            note = f"Run {run} had few or none of these rows, so the baseline is an earlier run."
        if self.lookup.cutoff_is_chosen(now, now.threshold):
            note += " This run chose its own cutoff, which moves the figure too."
        own = _independent_difference(now.of_these_periods(), before.of_these_periods(), "")
        return replace(_independent_difference(now, before, note), of_these_periods=own)


def _independent_difference(now: Estimate, before: Estimate, note: str) -> GateFigure:
    """The difference of two independent estimates, both of which are defined."""
    assert now.value is not None and before.value is not None
    scale = math.sqrt(before.n / now.n if before.n and now.n else 1)
    se = math.hypot(now.se or 0, (before.se or 0) * scale)
    new, old = now.interval, before.interval
    if new is None or old is None:
        value = now.value - before.value
        return GateFigure(value, note=note, at_equal_size=GateFigure(value, se=se))
    even = GateFigure(*difference(new, old.widened(scale)), se)
    return GateFigure(*difference(new, old), note=note, at_equal_size=even)
