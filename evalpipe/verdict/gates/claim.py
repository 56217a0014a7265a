"""One check of a gate: what its interval claims, any objection to that, and the ruling."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from evalpipe import numbers
from evalpipe.config.gates import Gate
from evalpipe.results.judgement import Status
from evalpipe.results.keys import Key
from evalpipe.verdict.gates.figures import Evidence, GateFigure
from evalpipe.verdict.gates.limits import Limits

FILL_THEM_IN = "Fill them in, or set `dataset.dropped: ignore` if they are missing at random."


@dataclass(frozen=True)
class Claim:
    """A figure, and the status that its interval alone would give it."""

    evidence: Evidence
    gate: Gate
    key: Key  # as the estimate is stored
    figure: GateFigure
    limits: Limits
    status: Status
    by_estimate: bool  # the interval is ignored, or there is none

    @property
    def ends(self) -> tuple[float, float]:
        """The range that the status rests on. Only a claim that passes or fails has one."""
        value, low, high = self.figure.value, self.figure.low, self.figure.high
        low, high = (value, value) if self.by_estimate else (low, high)
        assert low is not None and high is not None
        return low, high

    @property
    def is_pass_of_all_rows(self) -> bool:
        """Whether it is a pass on the labelled rows, for no level and no class by name."""
        is_part = self.key.slice or self.key.class_ or self.gate.is_about_fresh_rows
        return self.status == "pass" and not is_part

    def spoken(self, value: float, digits: int) -> str:
        """A value of its figure, in the units in which the gate's requirement is worded."""
        gate, metric = self.gate, self.evidence.metrics[self.key.metric]
        if gate.min_ratio:
            return numbers.number(value, digits)
        if gate.versus or gate.compares_levels:
            return metric.spoken_gap(value, digits, signed=bool(gate.versus))
        return metric.spoken(value, digits)


class Objection(NamedTuple):
    """A premise that is not met."""

    premise: str  # its name in the results; for a finding, the code
    reason: str
    rows: int | None = None  # the dropped rows that it hangs on


class Ruling(NamedTuple):
    """The fields of a gate's result that say how one check ended, and what would settle it."""

    status: Status = "inconclusive"
    reason: str = ""
    rows_needed: int | None = None
    positives_needed: int | None = None
    bound_within_reach: float | None = None
    hangs_on: int | None = None
    blocked_by: Sequence[str] = ()
