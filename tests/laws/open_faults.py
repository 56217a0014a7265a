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


OPEN_FAULTS = [
    Fault(
        "The correction for selection bias depends on which fifth of the rows a row falls in.",
        ["row_order"],
        ["maximize_rule", "guarantee_rule", "cost_rule"],
        "0:tied_scores,guarantee_rule",
    ),
    Fault(
        "A rule on confidence, or for each tag, is judged at other cutoffs than the one printed.",
        ["row_order", "repeated_rows", "slice_alone", "period_alone"],
        ["confidence_rule", "rule_for_each_tag"],
        "29:tied_scores,confidence_rule",
    ),
]
