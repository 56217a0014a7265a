"""Plain meanings of the technical words on the first page."""

from collections.abc import Collection

from evalpipe.report.view import View

_MOST_TERMS = 3


def metric_meanings(view: View, explained: Collection[str | None]) -> list[str]:
    """Of each metric that a gate judges, that the recommendation gives up or that ranks classes."""
    advice = view.document.recommendation
    used = [
        *(gate.metric for gate in view.document.gates),
        *(id for id in view.leading if advice and id in advice.losses),
        *(each.metric for each in view.conclusions.class_rankings if each.singled_out),
    ]
    meanings = (view.meaning(id) for id in dict.fromkeys(used) if id not in explained)
    return list(filter(None, meanings))[:_MOST_TERMS]


def cutoff_meaning(view: View) -> str:
    """What a cutoff does, where every model flags the usual side of one."""
    cut = view.threshold and view.threshold.cutoff is not None and not view.threshold.on_confidence
    is_usual = cut and view.positive and all(each.higher != "negative" for each in view.leaders)
    return "A case is flagged as such if its score reaches the cutoff." if is_usual else ""
