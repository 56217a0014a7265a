"""Faults that the laws have found and that are not yet mended.

A case is tried against such a law without the features that lead to the fault, so the rest of it
is still checked. A test requires each example to break its law: mend the fault, and that test
tells you to move the example to the regression cases.
"""

from typing import NamedTuple


class Fault(NamedTuple):
    what: str
    laws: list[str]
    features: list[str]
    example: str  # breaks the first of the laws
    when: object = lambda case: True


OPEN_FAULTS = [
    Fault(
        "The PSI against the previous run is read off curves whose cutoffs depend on `higher`.",
        ["negated_scores"],
        ["history"],
        "52:challenger,history",
    ),
    Fault(
        "A rule's cutoff is the last score flagged, but with `higher: negative` the first that is "
        "not. So other rows that score between the two are flagged in one direction only.",
        ["negated_scores"],
        ["maximize_rule", "guarantee_rule", "cost_rule", "top_rule", "costs"],
        "160:weights,zero_weights,missing_features,sample,sample_by_condition,maximize_rule",
        lambda case: "samples" in case.config or case.has("window", "unlabelled_rows"),
    ),
]
