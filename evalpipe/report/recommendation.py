"""Which model to take, from each one's own gates and its difference from the champion."""

from evalpipe import numbers
from evalpipe.report.sentences import listed
from evalpipe.report.standing import on_primary, standing
from evalpipe.report.view import View, joined
from evalpipe.results.document import Candidate
from evalpipe.results.figures import Comparison
from evalpipe.results.judgement import WORST_FIRST, GateResult, Status
from evalpipe.results.keys import CandidateId

_NONE = "No model is recommended"


def status_of(view: View, who: Candidate) -> Status | None:
    """From its own gates and findings alone. None if nothing was asked of it."""
    document = view.document
    if any(x.code in document.failed_on and x.model == who.model for x in document.findings):
        return "fail"
    own = [gate.status for gate in document.gates if gate.who == who.who and _is_of_a_model(gate)]
    return min(own, key=WORST_FIRST.index, default=None)


def recommendation(view: View) -> str:
    if obstacle := _against_all(view):
        return f"{_NONE}, because of {obstacle}. {standing(view)}"
    status = {each.who: status_of(view, each) for each in view.candidates}
    doubted = {each.model for each in view.document.findings if each.severity == "critical"}
    faults = {who: "has a critical finding" for who in status if who.model in doubted}
    faults |= {who: "fails a requirement" for who in status if status[who] == "fail"}
    records = sorted(on_primary(view), key=lambda each: -_lead(view, each))
    sound = [each for each in records if each.who not in faults]
    if better := [each for each in sound if each.outcome == "better"]:
        better.sort(key=lambda each: status[each.who] != "pass")
        return _switch(view, better, status[better[0].who])
    if fault := faults.get(view.champion.who):
        return _in_place_of(view, fault, [each for each in sound if status[each.who] == "pass"])
    if len(records) < len(view.candidates) - 1 or any(x.outcome != "worse" for x in sound):
        return standing(view)
    return _keep(view, records, faults, status[view.champion.who])


def front_runner(view: View) -> str:
    """The model whose faults a reader most needs to know."""
    better = [
        x
        for x in on_primary(view)
        if x.outcome == "better" and status_of(view, view.candidate(x)) != "fail"
    ]
    return max(better, key=lambda each: _lead(view, each)).model if better else view.champion.model


def _is_of_a_model(gate: GateResult) -> bool:
    return not (gate.rows and (gate.metric == "volume" or gate.column not in (None, gate.model)))


def _against_all(view: View) -> str:
    document = view.document
    for each in (each for each in document.findings if each.model is None):
        if each.severity == "critical" or each.code in document.failed_on:
            return f"the finding {each.code}"
    failed = any(gate.status == "fail" and not _is_of_a_model(gate) for gate in document.gates)
    return "a gate that the data fails" * failed


def _lead(view: View, record: Comparison) -> float:
    sign = 1 if view.catalogue[record.metric].better == "higher" else -1
    return sign * (record.difference or 0)


def _switch(view: View, better: list[Comparison], status: Status | None) -> str:
    best, name = better[0], view.label(better[0])
    gap = numbers.with_interval(best.difference, best.low, best.high, signed=True)
    claim = f"better than {view.label(view.champion)} on {view.phrase(best.metric)}, at {gap}"
    if status == "inconclusive":
        return f"{name} is {claim}, but these rows do not settle its gates."
    if status is None and any(map(_is_of_a_model, view.document.gates)):
        return f"{name} is {claim}, but no gate has judged it."
    # Rivals are tested against the champion, and not against each other.
    others = [view.label(each) for each in better[1:]]
    return joined(
        f"Choose {name}: it is {claim}{', and passes its gates' * (status == 'pass')}.",
        f"{listed(others)} {'are' if others[1:] else 'is'} better too, and may be as good."
        * bool(others),
    )


def _in_place_of(view: View, fault: str, passing: list[Comparison]) -> str:
    champion, names = f"{view.label(view.champion)} {fault}", list(map(view.label, passing))
    if not passing:
        return f"{_NONE}: {champion}, and no other is shown to be fit for its place."
    if passing[1:]:
        return f"{listed(names)} pass their gates, and {champion}."
    price = f", though it is worse on {view.phrase(passing[0].metric)}"
    price *= passing[0].outcome == "worse"
    return f"Choose {names[0]}{price}: it passes its gates, and {champion}."


def _keep(
    view: View, records: list[Comparison], faults: dict[CandidateId, str], status: Status | None
) -> str:
    name, metric = view.label(view.champion), view.phrase(str(view.primary))
    why = f"{'every alternative' if records[1:] else view.label(records[0])} is worse on {metric}"
    if rivals := [each for each in records if each.outcome != "worse"]:
        verb = "is" if rivals[0].outcome == "better" else "may be"
        why = f"{view.label(rivals[0])} {verb} better on {metric}, but {faults[rivals[0].who]}"
        why += ", and no other is both better and sound" * bool(records[1:])
    if status == "inconclusive":
        return f"These rows do not settle the gates of {name}, and offer nothing better: {why}."
    return f"Keep {name}: {why}."
