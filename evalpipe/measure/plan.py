"""What to measure on a set of rows, as plain values that need no config."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from evalpipe.config.schema import Config, Costs, CustomMetric, Intervals, Rule
from evalpipe.data.tables import Predictions
from evalpipe.results.document import Candidate
from evalpipe.results.figures import Threshold
from evalpipe.results.keys import CandidateId
from evalpipe.tasks.rules import AnyRule, ForEachTag

Pair = tuple[int, int]
"""A candidate and the baseline that it is compared with, by their positions."""


@dataclass(frozen=True)
class MeasurementPlan:
    """The thresholds, metrics and comparisons to compute, and how to draw the intervals."""

    rules: Mapping[CandidateId, Mapping[str, AnyRule]]  # by threshold name, the main one first
    fitted: Sequence[Threshold] = ()  # cutoffs that other rows chose, used in place of the rules
    pairs: Sequence[Pair] = ()
    metrics: Mapping[str, CustomMetric] = field(default_factory=dict)
    costs: Costs | None = None
    intervals: Intervals = field(default_factory=Intervals)
    seed: int = 0
    configured: Sequence[str] = ()  # the names of the thresholds that the user wrote
    uses_proxy: bool = False  # a judge's labels sharpen the metrics of the confusion matrix
    # Curves, confusion matrices, the records of single classes, and the bootstrap of rankings.
    details: bool = True
    one_vs_one: bool = True  # it takes a second ranking of each class

    @staticmethod
    def of(
        config: Config, rows: Predictions, fitted: Iterable[Threshold] = ()
    ) -> "MeasurementPlan":
        """What a config asks of these rows, which may hold only some of its models."""
        task = rows.dataset.task
        return MeasurementPlan(
            rules={each.who: task.rules(config, each) for each in rows.candidates},
            fitted=list(fitted),
            pairs=_compared_pairs(config, rows.candidates),
            metrics=config.metrics,
            costs=task.costs(config),
            intervals=config.intervals,
            seed=config.seed,
            configured=list(config.thresholds or ()),
            uses_proxy=bool(rows.dataset.summary.proxy),
        )

    def chooses_cutoffs(self, candidates: list[Candidate]) -> bool:
        """Whether the measured rows may have to choose a cutoff on some score."""
        return any(
            isinstance(rule, Rule) and rule.fitted and each.kind != "trained"
            for each in candidates
            for given in self.rules[each.who].values()
            for rule in [given.rule if isinstance(given, ForEachTag) else given]
        )

    def fitted_threshold(self, who: CandidateId, name: str) -> Threshold | None:
        """The cutoff that other rows chose for this rule. A budget for each period has none."""
        for each in self.fitted:
            has_cutoff = each.cutoff is not None or each.class_cutoffs
            if (each.who, each.name) == (who, name) and each.is_chosen and has_cutoff:
                return each
        return None


def _compared_pairs(config: Config, candidates: list[Candidate]) -> list[Pair]:
    """Every candidate against the champion, and against any model that a gate names."""
    champion = next((at for at, c in enumerate(candidates) if c.model == config.champion), 0)
    pairs = [(index, champion) for index in range(len(candidates)) if index != champion]
    for gate in config.gates:
        named = {c.resampling: i for i, c in enumerate(candidates) if c.model == gate.versus}
        pairs += [
            (index, named.get(candidate.resampling, min(named.values())))
            for index, candidate in enumerate(candidates)
            if named and candidate.model != gate.versus
        ]
    return list(dict.fromkeys(pairs))
