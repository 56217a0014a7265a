"""What a gate requires, in a reader's words and units."""

from evalpipe import numbers
from evalpipe.metrics import Metric
from evalpipe.results.document import Document
from evalpipe.results.judgement import GateResult


def limit_in_words(metric: Metric, limit: float, *, is_gap: bool) -> str:
    """A bound or a margin with all its digits; of a share, as a percentage or in points."""
    if not metric.proportion:
        return numbers.exact(limit)
    size = f"{limit * 100:.10g}".replace("-", "−")
    return f"{size} percentage point{'' if size == '1' else 's'}" if is_gap else f"{size}%"


def requirement(document: Document, metric: Metric, gate: GateResult, owner: str = "") -> str:
    """`recall ≥ 80%`. `owner` is the model or the column whose figure is meant."""
    if gate.metric == "psi" and not gate.column:
        owner = f"the output of {owner}" if owner else "the model’s output"
    name = f"{metric.name_in_list} of {owner}" if owner else metric.name_in_list
    level = "the highest group" if gate.against_highest else "the reference group"
    if ratio := gate.min_ratio:
        if gate.against_highest:
            return f"{name} at least {ratio:g} times that of {level}"
        return f"{name} from {ratio:g} to {1 / ratio:.3g} times that of {level}"
    if gate.max_gap is not None:
        return f"{name} within {limit_in_words(metric, gate.max_gap, is_gap=True)} of {level}"
    if gate.versus is None or gate.margin is None:
        return numbers.bounded(name, gate.min, gate.max, as_shares=metric.proportion)
    other = gate.versus
    if other == "previous":
        other = "in the previous run"
    elif all(each.model != other for each in document.candidates):
        other = f"on “{other}”"
    margin = limit_in_words(metric, abs(gate.margin), is_gap=True)
    if gate.margin < 0:
        return f"{name} at least {margin} better than {other}"
    return f"{name} {f'at most {margin}' if gate.margin else 'no'} worse than {other}"
