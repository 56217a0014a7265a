"""Which candidate to take, from each one's own status and its difference from the champion."""

from typing import NamedTuple

from evalpipe.metrics import Catalogue
from evalpipe.numbers import listed
from evalpipe.results.document import Document
from evalpipe.results.figures import Comparison
from evalpipe.results.judgement import Action, CheckResult, Finding, Recommendation
from evalpipe.results.keys import CandidateId
from evalpipe.results.lookup import against_champion, champion_of, look_in, on_primary
from evalpipe.verdict.standing import (
    difference_in_words,
    fits_not_methods,
    hangs_on_gaps,
    primary_in_words,
    standing,
)

_NONE = "No model is recommended"


class _Choice(NamedTuple):
    action: Action
    reason: str
    who: CandidateId | None = None


def recommend(document: Document) -> Recommendation | None:
    """The recommendation for a document whose candidates have their statuses; None with one."""
    if len(document.candidates) == 1:
        return None
    contest = _Contest(document)
    action, reason, who = contest.choice()
    if who and (waived := _waived_for(who, document)):
        reason += f" This rests on the waiver of {listed(waived)}."
    lookup = look_in(document, estimates=())
    threshold = lookup.threshold_of(lookup.candidate_of(*who)) if who else None
    losses = [
        record.metric
        for record in against_champion(document)
        if record.who == who and record.outcome == "worse"
        if lookup.is_main(record, record.threshold)
    ]
    return Recommendation(
        action=action,
        model=who.model if who else None,
        resampling=who.resampling if who else None,
        threshold=threshold.name if threshold else None,
        cutoff=threshold.cutoff if threshold else None,
        reason=f"{reason} {fits_not_methods(document)}".strip(),
        losses=losses,
        front_runner=(who or contest.front_runner()).model,
    )


def _waived_for(who: CandidateId, document: Document) -> list[str]:
    """The findings and gates that were waived for a candidate."""
    doubts: list[Finding | CheckResult] = [*document.findings, *document.unchecked]
    codes = [x.code for x in doubts if x.covers(who) and document.waives(x.code, who.model)]
    gates = [x for x in document.gates if x.waived and (x.who == who or not x.is_of_a_model)]
    return list(dict.fromkeys([*codes, *(str(gate.name) for gate in gates)]))


class _Contest:
    """The champion and its challengers, the one furthest ahead on the primary metric first."""

    def __init__(self, document: Document) -> None:
        self.document, self.champion = document, champion_of(document).who
        self.metric = primary_in_words(document)
        self.status = {each.who: each.status for each in document.candidates}
        self.disqualified = _disqualified(document)
        self.challengers = _best_first(document)
        self.eligible = [each for each in self.challengers if each.who not in self.disqualified]

    def choice(self) -> _Choice:
        """Apply the rules in order. docs/results.md lists them."""
        if obstacle := _obstacle_to_all(self.document):
            return _Choice("none", f"{_NONE}, because of {obstacle}. {standing(self.document)}")
        sure = [each for each in self.eligible if not hangs_on_gaps(self.document, each)]
        if better := [each for each in sure if each.outcome == "better"]:
            return self._switch(sorted(better, key=lambda each: self.status[each.who] != "pass"))
        if self.champion in self.disqualified:
            return self._replace_champion()
        all_compared = len(self.challengers) == len(self.document.candidates) - 1
        if all_compared and all(x.outcome == "worse" and x in sure for x in self.eligible):
            return self._keep()
        return _Choice("undecided", standing(self.document))

    def front_runner(self) -> CandidateId:
        """The best challenger that beats the champion and has not failed, or else the champion."""
        better = (each.who for each in self.challengers if each.outcome == "better")
        return next((who for who in better if self.status[who] != "fail"), self.champion)

    def _passes(self, who: CandidateId) -> str:
        is_waived = any(gate.waived and gate.who == who for gate in self.document.gates)
        return "has no gate against it" if is_waived else "passes its gates"

    def _is_quality_judged(self, who: CandidateId) -> bool:
        """Cost or latency alone would choose a model that answers anything, at once."""
        catalogue = Catalogue.of_stored(self.document.config)
        gates = (x for x in self.document.gates if x.who == who and x.is_of_a_model and not x.rows)
        judged = {self.document.primary, *(gate.metric for gate in gates)}
        return any(not catalogue[metric].measure for metric in judged if metric)

    def _switch(self, better: list[Comparison]) -> _Choice:
        best = better[0]
        name, status = best.who.label, self.status[best.who]
        gap = difference_in_words(best)
        claim = f"better than {self.champion.label} on {self.metric}, at {gap}"
        if status == "inconclusive":
            doubt = "these rows do not settle its gates"
            return _Choice("undecided", f"{name} is {claim}, but {doubt}.")
        if status is None and any(gate.is_of_a_model for gate in self.document.gates):
            return _Choice("undecided", f"{name} is {claim}, but no gate has judged it.")
        if not self._is_quality_judged(best.who):
            return _Choice("undecided", f"{name} is {claim}, but no gate has judged its quality.")
        passes = f", and {self._passes(best.who)}" if status == "pass" else ""
        reason = f"Choose {name}: it is {claim}{passes}."
        # Challengers are tested against the champion, and not against each other.
        if others := [each.who.label for each in better[1:]]:
            verb = "are" if others[1:] else "is"
            reason += f" {listed(others)} {verb} better too, and may be as good."
        return _Choice("switch", reason, best.who)

    def _replace_champion(self) -> _Choice:
        fault = f"{self.champion.label} {self.disqualified[self.champion]}"
        passing = [each for each in self.eligible if self.status[each.who] == "pass"]
        if not passing:
            lack = "no other is shown to be fit for its place"
            return _Choice("none", f"{_NONE}: {fault}, and {lack}.")
        if passing[1:]:
            names = listed([each.who.label for each in passing])
            return _Choice("undecided", f"{names} pass their gates, and {fault}.")
        (only,) = passing
        if not self._is_quality_judged(only.who):
            return _Choice("none", f"{_NONE}: {fault}, and no gate has judged another's quality.")
        price = f", though it is worse on {self.metric}" if only.outcome == "worse" else ""
        reason = f"Choose {only.who.label}{price}: it {self._passes(only.who)}, and {fault}."
        return _Choice("switch", reason, only.who)

    def _keep(self) -> _Choice:
        name, several = self.champion.label, len(self.challengers) > 1
        if rival := next((each for each in self.challengers if each.outcome != "worse"), None):
            verb = "is" if rival.outcome == "better" else "may be"
            fault = self.disqualified[rival.who]
            why = f"{rival.who.label} {verb} better on {self.metric}, but {fault}"
            if several:
                why += ", and no other is both better and sound"
        else:
            worse = "every alternative" if several else self.challengers[0].who.label
            why = f"{worse} is worse on {self.metric}"
        if self.status[self.champion] == "inconclusive":
            doubt = f"These rows do not settle the gates of {name}"
            return _Choice("undecided", f"{doubt}, and offer nothing better: {why}.")
        return _Choice("keep", f"Keep {name}: {why}.", self.champion)


def _best_first(document: Document) -> list[Comparison]:
    catalogue = Catalogue.of_stored(document.config)

    def lead(record: Comparison) -> float:
        sign = 1 if catalogue[record.metric].better == "higher" else -1
        return sign * (record.difference or 0)

    return sorted(on_primary(document), key=lead, reverse=True)


def _disqualified(document: Document) -> dict[CandidateId, str]:
    """The candidates that cannot be recommended, each with the reason."""
    grave = [each for each in document.findings if _is_grave(each, document)]
    reasons = {}
    for candidate in document.candidates:
        if candidate.status == "fail":
            reasons[candidate.who] = "fails a requirement"
        elif any(
            x.covers(candidate) and not document.waives(x.code, candidate.model) for x in grave
        ):
            reasons[candidate.who] = "has a critical finding"
    return reasons


def _is_grave(finding: Finding, document: Document) -> bool:
    fails_the_run = finding.model is None and finding.code in document.failed_on
    return finding.severity == "critical" or fails_the_run


def _obstacle_to_all(document: Document) -> str | None:
    """A fault of the data, which no choice of model would fix."""
    for finding in document.findings:
        is_accepted = any(document.waives(finding.code, each.model) for each in document.candidates)
        if finding.model is None and _is_grave(finding, document) and not is_accepted:
            return f"the finding {finding.code}"
    if any(x.status == "fail" and not (x.is_of_a_model or x.waived) for x in document.gates):
        return "a gate that the data fails"
    return None
