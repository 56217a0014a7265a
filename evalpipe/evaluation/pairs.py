"""Who is compared with whom."""

from collections.abc import Sequence

from evalpipe.config.schema import Config
from evalpipe.evaluation.design import Design
from evalpipe.evaluation.thresholds import Decision


def compared_pairs(config: Config, design: Design) -> list[tuple[int, int]]:
    """Every candidate against the headline, and against any model that a gate names."""
    candidates = design.candidates
    pairs = [(index, 0) for index in range(1, len(candidates))]
    for gate in config.gates:
        named = {c.resampling: i for i, c in enumerate(candidates) if c.model == gate.versus}
        pairs += [
            (index, named.get(candidate.resampling, min(named.values())))
            for index, candidate in enumerate(candidates)
            if named and candidate.model != gate.versus
        ]
    return list(dict.fromkeys(pairs))


def paired_threshold(mine: Decision, theirs: Sequence[Decision]) -> Decision | None:
    """The baseline's threshold of the same name. Hard labels have only one, so it meets any."""
    same = next((decision for decision in theirs if decision.name == mine.name), None)
    if same is None and theirs and "label" in (mine.record.kind, theirs[0].record.kind):
        return theirs[0]
    return same
