"""Which metrics a task gives to each part of a run, and which suit its class balance."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from evalpipe.results.figures import MajorityBaseline

Ids = Sequence[str]
Weakness = Literal["misses", "false alarms", "ranking", "errors", "tags"]
_UNEVEN = 4  # accuracy flatters once the commonest class is this many times the rarest


def is_imbalanced(majority: MajorityBaseline) -> bool:
    """Whether the commonest class has at least four times the rows of the rarest."""
    sizes = majority.class_weights or majority.class_counts
    return max(sizes) >= _UNEVEN * min(sizes)


@dataclass(frozen=True, kw_only=True)
class MetricRoles:
    """The metrics that each part of a report uses, by id, in the order that they are shown."""

    ranking: str  # the one figure for how well the scores rank
    primary: Ids  # the first of these that every model has says which is better
    spare: Ids  # lead the report when too few of the usual ones are defined
    along_curves: Ids
    compared_by_class: Ids = ()
    weakest_class: str = "recall"  # ranks the classes
    example_gate: str = "balanced_accuracy"  # in the config that `evalpipe init` writes
    decision_differences: Ids
    score_differences: Ids
    by_level: Ids  # kept for each period, and compared between models in each level of a slice
    slice_table: Ids
    slice_gaps: Ids
    fairness: Ids = ()  # compared between protected groups; by default `slice_gaps`
    # Also compared for each class: equal accuracy can hide that one group gets the worse answers.
    fairness_by_class: Ids = ("selection_rate", "recall")
    weak_slice: Mapping[str, Weakness]  # with what a worse value is a sign of
    resampling_table: Ids
    resampling_lead: Ids
    trend: Ids  # kept for later runs
    watched: Ids  # tested against the previous run; all run from 0 to 1, and higher is better
    watched_if_cutoff_moves: Ids = ()  # in their place, when each run chooses its own cutoff


@dataclass(frozen=True)
class Advice:
    """Which metrics suit the class balance, and which flatter."""

    balance: str
    suited: Ids
    flattering: Ids = ()


@dataclass(frozen=True)
class ExpectedEvent:
    """What is predicted of a row that has no label yet, and the metrics that follow from it."""

    name: Literal["positive", "correct"]
    metrics: Ids
