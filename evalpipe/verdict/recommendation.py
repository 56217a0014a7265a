"""Which candidate to take and at which cutoff, from the statuses and the paired tests."""

from typing import NamedTuple

from evalpipe.metrics import Catalogue
from evalpipe.numbers import listed
from evalpipe.results.document import Document
from evalpipe.results.figures import Outcome
from evalpipe.results.judgement import Action, Recommendation
from evalpipe.results.keys import CandidateId
from evalpipe.results.lookup import champion_of, grouped, look_in, on_primary
from evalpipe.verdict import eligibility
from evalpipe.verdict.standing import (
    missing_rows_could_reverse,
    primary_in_words,
    random_training_caveat,
    standing,
)
from evalpipe.verdict.tradeoffs import Tradeoffs

_NONE = "No model is recommended"
_REVERSED: dict[Outcome | None, Outcome] = {"better": "worse", "worse": "better"}
_TIE: Outcome = "cannot tell apart"


class _Choice(NamedTuple):
    action: Action
    summary: str
    who: CandidateId | None = None
    explained: tuple[CandidateId, ...] = ()  # the others that the summary accounts for


def recommend(document: Document) -> Recommendation | None:
    """The recommendation for a document whose candidates have their statuses; None with one."""
    if len(document.candidates) == 1:
        return None
    contest = _Contest(document)
    action, summary, who, _ = choice = contest.choice()
    tradeoffs = Tradeoffs(document, contest.candidates[who]) if who else None
    threshold = contest.lookup.threshold_of(contest.candidates[who]) if who else None
    waived = [f"“{name}”" for name in eligibility.waived_for(who, document)] if who else []
    sentences = [
        summary,
        *(tradeoffs.sentences() if tradeoffs else ()),
        contest.unlike_at_cutoffs() if action == "undecided" else "",
        *contest.others(choice),
        f"This rests on the waiver of {listed(waived)}." if waived else "",
        random_training_caveat(document),
    ]
    return Recommendation(
        action=action,
        model=who.model if who else None,
        resampling=who.resampling if who else None,
        threshold=threshold.name if threshold else None,
        cutoff=threshold.cutoff if threshold else None,
        summary=summary,
        reason=" ".join(filter(None, sentences)),
        losses=tradeoffs.losses if tradeoffs else [],
        new_disparities=tradeoffs.new_disparities() if tradeoffs else [],
        front_runner=(who or contest.front_runner()).model,
    )


def _outcomes(document: Document) -> dict[tuple[CandidateId, CandidateId], Outcome | None]:
    """Each test on the primary metric, from both sides, unless missing rows could reverse it."""
    found = {}
    for record in (*document.head_to_head, *on_primary(document)):
        if not missing_rows_could_reverse(document, record):
            found[record.who, record.baseline] = record.outcome
            found[record.baseline, record.who] = _REVERSED.get(record.outcome, record.outcome)
    return found


class _Contest:
    """The champion and its challengers, the one furthest ahead on the primary metric first."""

    def __init__(self, document: Document) -> None:
        self.document, self.lookup = document, look_in(document)
        self.candidates = {each.who: each for each in document.candidates}
        self.champion, self.metric = champion_of(document).who, primary_in_words(document)
        # A model that this run trained is in use only if the config names it the champion.
        is_named = bool(document.config.get("champion"))
        self.is_in_use = is_named or champion_of(document).kind != "trained"
        self.records = {each.who: each for each in on_primary(document)}
        self.outcomes = _outcomes(document)
        self.faults = {x.who: eligibility.fault_of(x, document) for x in document.candidates}
        self.doubts = {x.who: eligibility.doubt_about(x, document) for x in document.candidates}
        others = sorted(who for who in self.candidates if who != self.champion)
        self.challengers = sorted(others, key=self._lead, reverse=True)
        self.eligible = [who for who in self.challengers if not self.faults[who]]

    def _lead(self, who: CandidateId) -> float:
        """How far it is ahead of the champion. One that cannot be compared comes last."""
        if not (record := self.records.get(who)):
            return 0 if who == self.champion else float("-inf")
        is_higher = Catalogue.of_stored(self.document.config)[record.metric].better == "higher"
        return (record.difference or 0) * (1 if is_higher else -1)

    def _outcome(self, who: CandidateId, other: CandidateId) -> Outcome | None:
        """How one stands to the other. None if that is untested, or hangs on missing rows."""
        return self.outcomes.get((who, other))

    def _with(self, outcome: Outcome | None, among: list[CandidateId]) -> list[CandidateId]:
        return [who for who in among if self._outcome(who, self.champion) == outcome]

    def choice(self) -> _Choice:
        """Apply the rules in order. docs/gates.md lists them."""
        if obstacle := eligibility.obstacle_to_all(self.document):
            return _Choice("none", f"{_NONE}, because of {obstacle}.")
        better = self._with("better", self.eligible)
        if fit := [who for who in better if not self.doubts[who]]:
            return self._switch(fit[0])
        if self.faults[self.champion]:
            return self._replace_champion(better)
        if better:
            return self._not_yet(better[0])
        if self._with(None, self.eligible):
            return self._undecided()
        has_passed = self.candidates[self.champion].status == "pass"
        if self._with(_TIE, self.eligible) and not (has_passed and self.is_in_use):
            return self._undecided()
        return self._unequal_gates() or self._keep()

    def front_runner(self) -> CandidateId:
        """The champion, unless an eligible challenger beats it or could replace it."""
        passing = [who for who in self.eligible if self.candidates[who].status == "pass"]
        spare = passing if self.faults[self.champion] else []
        return next(iter([*self._with("better", self.eligible), *spare]), self.champion)

    def unlike_at_cutoffs(self) -> str:
        """How the champion and the nearest challenger differ in recall, if they tie."""
        tied = self._with(_TIE, self.challengers[:1])
        return Tradeoffs(self.document, self.candidates[tied[0]]).recall_gap() if tied else ""

    def _deployed(self, who: CandidateId) -> str:
        """Its name with its cutoff."""
        candidate = self.candidates[who]
        threshold = self.lookup.threshold_of(candidate)
        if threshold is None or threshold.kind == "label":
            return who.label
        if threshold.cutoff is None and not threshold.class_cutoffs:
            return f"{who.label} at threshold “{threshold.name}”"
        is_below = candidate.higher == "negative" and not threshold.on_confidence
        side = " (scores below it are flagged)" if is_below else ""
        at = "with" if threshold.class_cutoffs else "at"
        return f"{who.label} {at} {threshold.in_words}{side}"

    def _passes(self, who: CandidateId) -> str:
        is_waived = any(gate.waived and gate.who == who for gate in self.document.gates)
        return "has its unmet gates waived" if is_waived else "passes its gates"

    def _is_better(self, who: CandidateId) -> str:
        own, theirs = Tradeoffs(self.document, self.candidates[who]).both_figures(self.records[who])
        return f"is better than {self.champion.label} on {self.metric} ({own} against {theirs})"

    def _switch(self, who: CandidateId) -> _Choice:
        passes = f", and {self._passes(who)}" if self.candidates[who].status == "pass" else ""
        summary = f"Choose {self._deployed(who)}: it {self._is_better(who)}{passes}."
        return _Choice("switch", summary, who)

    def _not_yet(self, who: CandidateId) -> _Choice:
        summary = f"Undecided: {who.label} {self._is_better(who)}, but {self.doubts[who]}."
        return _Choice("undecided", summary, explained=(who,))

    def _undecided(self) -> _Choice:
        said = standing(self.document)
        summary = f"Undecided: {said[0].lower()}{said[1:]}"
        return _Choice("undecided", summary, explained=(*self.eligible,))

    def _replace_champion(self, better: list[CandidateId]) -> _Choice:
        fault = f"{self.champion.label} {self.faults[self.champion]}"
        passing = [who for who in self.eligible if self.candidates[who].status == "pass"]
        if not (fit := [who for who in passing if not self.doubts[who]]):
            if better:
                choice = self._not_yet(better[0])
                return choice._replace(summary=f"{choice.summary[:-1]}; {fault}.")
            return _Choice("none", f"{_NONE}: {fault}, and no other is shown to be fit for use.")
        best, *rest = fit
        if close := [who for who in rest if self._outcome(best, who) != "better"]:
            names = listed([who.label for who in (best, *close)])
            tie = f"{names} pass their gates, but these rows do not rank them on {self.metric}"
            return _Choice("undecided", f"Undecided: {fault}. Of the others, {tie}.", None, (*fit,))
        summary = f"Choose {self._deployed(best)}: it {self._passes(best)}, and {fault}."
        return _Choice("switch", summary, best)

    def _unequal_gates(self) -> _Choice | None:
        """The choice where a better challenger fails a gate that the champion was never held to."""
        champion, name = self.candidates[self.champion], self.champion.label
        for who in self._with("better", self.challengers) if champion.status is None else ():
            gates = eligibility.failed_gates(who, self.document)
            met = {eligibility.would_meet(champion, gate, self.lookup) for gate in gates}
            rival = f"{who.label} {self._is_better(who)} but {self.faults[who]}"
            if False in met:
                too = f"{name} has no gate, and falls short there too"
                return _Choice("none", f"{_NONE}: {rival}; {too}.", explained=(who,))
            if None in met:
                lack = f"no gate has judged {name}"
                return _Choice("undecided", f"Undecided: {rival}, and {lack}.", explained=(who,))
        return None

    def _keep(self) -> _Choice:
        champion, several = self.champion, len(self.challengers) > 1
        status, other = self.candidates[champion].status, self.challengers[0]
        if self._with("worse", self.challengers) == self.challengers:
            why = f"{'every alternative' if several else other.label} is worse on {self.metric}"
        elif self._with(_TIE, self.eligible):
            sound = "" if self.eligible == self.challengers else "sound "
            subject = f"no {sound}alternative is" if several else f"{other.label} is not"
            why = f"{subject} significantly better on {self.metric}"
        elif several:
            why = f"no alternative is both sound and better on {self.metric}"
        else:
            is_ahead = self._lead(other) > 0
            fault = self._why_not(other, champion) if is_ahead else self.faults[other]
            why = f"{other.label} {fault}"
        explained = () if several else (other,)
        if (doubt := self.doubts[champion]) and (status == "inconclusive" or not self.is_in_use):
            summary = f"Undecided: {champion.label} {doubt}, and {why}."
            return _Choice("undecided", summary, explained=explained)
        passes = f"it {self._passes(champion)}, and " if status == "pass" else ""
        summary = f"{self._deployed(champion)}: {passes}{why}."
        if self.is_in_use:
            return _Choice("keep", f"Keep {summary}", champion, explained)
        return _Choice("switch", f"Choose {summary}", champion, explained)

    def _why_not(self, who: CandidateId, chosen: CandidateId) -> str:
        """Why a candidate with a better figure was passed over, as a phrase after its name."""
        by_outcome = {
            None: "may owe that to missing predictions",
            _TIE: f"is not significantly better than {self.champion.label}",
        }
        unproven = by_outcome.get(self._outcome(who, self.champion))
        unfit = self.doubts[who] or "has not been judged by any gate"
        if self.faults[self.champion]:  # to take its place, a model has only to be fit
            unproven = None
        verb = "is" if self._outcome(who, chosen) == "better" else "looks"
        return f"{verb} better on {self.metric}, but {self.faults[who] or unproven or unfit}"

    def others(self, choice: _Choice) -> list[str]:
        """Why each better figure was passed over, and how the chosen one stands to close rivals."""
        if eligibility.obstacle_to_all(self.document):
            return [standing(self.document)]
        chosen = choice.who or self.champion
        rest = [who for who in self.challengers if who not in (chosen, *choice.explained)]
        ahead = [who for who in rest if self._lead(who) > self._lead(chosen) > float("-inf")]
        said = []
        for why, whom in grouped(ahead, lambda who: self._why_not(who, chosen)).items():
            names = listed([who.label for who in whom])
            said.append(f"Each of {names} {why}." if whom[1:] else f"{names} {why}.")
        if chosen == self.champion:
            return said
        # Those that could have been chosen: as much better than the champion, or as fit.
        fit = [who for who in self.eligible if who not in (chosen, *ahead) and not self.doubts[who]]
        rivals = self._with("better", fit) if self._with("better", [chosen]) else fit
        for outcome, whom in grouped(rivals, lambda who: self._outcome(chosen, who)).items():
            names = listed([who.label for who in whom])
            if outcome == "better":
                said.append(f"It is also better than {names}.")
            elif outcome == _TIE:
                said.append(f"These rows cannot tell it apart from {names} on {self.metric}.")
        return said
