"""The caveat on a pass whose prediction interval for a new level does not meet the gate."""

from collections.abc import Iterator

from evalpipe.config.gates import Gate
from evalpipe.results.keys import Key
from evalpipe.verdict.gates.figures import Evidence
from evalpipe.verdict.gates.limits import Limits


def new_level_caveats(evidence: Evidence, gate: Gate, key: Key) -> Iterator[str]:
    """A sentence for each pooled slice whose prediction interval does not meet the gate too."""
    metric, rival = evidence.metrics[gate.metric], gate.versus
    whole = evidence.stored(key)._replace(slice=None, level=None)
    if gate.compares_levels or gate.is_about_fresh_rows:
        return
    for each in evidence.document.pooled:
        if (each.key, each.baseline_model) != (whole, rival) or gate.slice not in (
            None,
            each.slice,
        ):
            continue
        subject = f"The pass of {each.who.label} on {metric.name_in_list}"
        lead = f"{subject} holds only for the places tested:"
        if each.prediction is None:
            yield f"{lead} there are too few levels of {each.slice} to say what a new one gives."
        elif not Limits.of(gate, metric).hold(*each.prediction):
            ends = metric.spoken_range(*each.prediction, is_gap=bool(rival))
            what = "the difference" if rival else "it"
            yield f"{lead} at a new {each.slice} {what} may be {ends}, and so could fail the gate."
