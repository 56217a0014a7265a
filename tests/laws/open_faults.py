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
        "The PSI against the previous run is read off curves whose cutoffs depend on `higher`.",
        ["negated_scores"],
        ["history"],
        "52:challenger,history",
    ),
]
