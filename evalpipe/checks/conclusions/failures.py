"""Conclusions on where a model fails: its main feature, its protected groups and its grades."""

from collections.abc import Iterator
from itertools import pairwise

from evalpipe.data.prepare.slicing import MISSING_LEVEL
from evalpipe.results.conclusions import LeadingFeature
from evalpipe.results.document import Document
from evalpipe.results.lookup import grouped
from evalpipe.results.reviews import CLOSE_GAP, Disparity


def leading_features(document: Document) -> Iterator[LeadingFeature]:
    """Names each model's most important feature, if the interval of its importance is above 0."""
    for model, (top, *rest) in grouped(document.importance, lambda each: each.model).items():
        if top.low is not None and top.low > 0:
            rivals = [x.features for x in rest if (x.low or 0) > 0 and (x.high or 0) >= top.low]
            yield LeadingFeature(model=model, features=top.features, rivals=rivals)


def largest_disparities(document: Document) -> list[Disparity]:
    """For each candidate and column, the significant disparity furthest from 0; largest first."""

    def distance(each: Disparity) -> float:
        if each.threshold is None:
            return -1
        # A crossing inherits its columns' gaps, so it leads only if its own is much wider.
        handicap = CLOSE_GAP / 2 if " × " in each.slice else 0
        return max(each.difference_low or 0, -(each.difference_high or 0)) - handicap

    differing = (each for each in document.disparities if each.outcome == "differs")
    by_column = grouped(sorted(differing, key=distance, reverse=True), lambda x: (x.who, x.slice))
    return [own[0] for own in by_column.values()]


def protected_features(document: Document) -> list[str]:
    """The protected columns that are also features, whatever their letter case."""
    listed = document.config["dataset"].get("features") or ()
    features = {name.casefold() for name in (*document.dataset.features, *listed)}
    protected = (name for each in document.config.get("fairness", ()) for name in each["columns"])
    return [name for name in dict.fromkeys(protected) if name.casefold() in features]


def rising_grades(document: Document) -> list[str]:
    """The models under which each rating grade's observed risk is above that of the one before."""
    observed = (x for x in document.grades if x.observed is not None and x.grade != MISSING_LEVEL)
    return [
        model
        for model, own in grouped(observed, lambda each: each.model).items()
        if all(safer < riskier for safer, riskier in pairwise(x.observed or 0 for x in own))
    ]
