"""The ways in which a model's output can become a decision, before any is fitted."""

from collections.abc import Sequence
from dataclasses import dataclass

from evalpipe.config.schema import Config, Costs, Rule


@dataclass(frozen=True)
class TopClass:
    """The decision that needs no cutoff: the model's label, or its top-scoring class."""

    description: str


@dataclass(frozen=True)
class BuiltInCutoff:
    """The model's own: one for each fold in which it was trained, or just one."""

    cutoffs: Sequence[float]


@dataclass(frozen=True)
class CutoffOfCosts:
    """The cheapest cutoff on a true probability: fp / (fp + fn). No row has a part in it."""

    cutoff: float

    @staticmethod
    def of(costs: Costs) -> "CutoffOfCosts":
        """The cutoff for these prices of a false alarm and a miss."""
        return CutoffOfCosts(costs.fp / (costs.fp + costs.fn))


@dataclass(frozen=True)
class OnConfidence:
    """Answer only from a confidence on: this one, or one that a rule chooses."""

    rule: float | Rule


@dataclass(frozen=True)
class ForEachTag:
    """One rule, applied to each tag's score in turn."""

    rule: float | Rule | None  # None where the model gives the tags themselves


AnyRule = float | Rule | TopClass | BuiltInCutoff | CutoffOfCosts | OnConfidence | ForEachTag


def confidence_rules(config: Config, model: str) -> dict[str, OnConfidence]:
    """The thresholds on confidence. A bare number is one only where it could mean nothing else."""
    only_labels = all(each.predictions for each in config.models.values())
    found = {}
    for name, rule in config.thresholds_for(model).items():
        if isinstance(rule, Rule):
            if config.is_on_confidence(rule):
                found[name] = OnConfidence(rule if rule.confidence is None else rule.confidence)
        elif config.models[model].confidence and (
            only_labels or isinstance((config.thresholds or {})[name], Rule)
        ):
            found[name] = OnConfidence(rule)
    return found
