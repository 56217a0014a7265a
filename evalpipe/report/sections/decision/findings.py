"""Every finding with its advice, and the checks that found nothing."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from evalpipe import numbers
from evalpipe.checks.catalogue import meaning_of
from evalpipe.report.first_page.doubts import by_severity
from evalpipe.report.first_page.overview import overview
from evalpipe.report.parts import Cell, Part, Row, Section, Table, folded
from evalpipe.report.sections.failures.groups import fairness_sentence, grades_sentence
from evalpipe.report.text import capitalised, in_quotes
from evalpipe.report.view import View
from evalpipe.report.wording import weaknesses
from evalpipe.results.judgement import Finding
from evalpipe.results.keys import CandidateId
from evalpipe.results.lookup import grouped, of


@dataclass(frozen=True)
class FindingList(Part):
    """Findings with their advice."""

    kind = "findings"
    groups: Sequence[Sequence[Finding]]  # of one code and severity
    in_summary: Sequence[Finding]  # whose messages the first page gives, and this list does not
    recall: Callable[[Sequence[Finding]], str]  # what stands for such findings of one group


def _wordings(view: View, finding: Finding) -> Iterator[str]:
    """Its message, and the sentences in which a line of the first page gives its figures."""
    yield finding.message
    if not (model := finding.model) or model not in view.models:
        return
    who = view.candidate_of(model, finding.resampling)
    match finding.code:
        case "miscalibrated":
            yield weaknesses.worst_miscalibration(view, who)
        case "understated-grade":
            yield grades_sentence(view, [x for x in view.document.grades if x.model == model])
        case "disparity" if who == weaknesses.examined(view, model):
            yield from (fairness_sentence(view, model, is_brief) for is_brief in (False, True))
        case "weak-slice" if who == weaknesses.examined(view, model):
            # The summary leads with the widest gap, which need not be the finding's.
            weakest = of(who, view.document.weak_levels)[:1]
            shown = weaknesses.lagging_levels(view, model)[:1]
            if len({(x.slice, x.level, x.metric) for x in (*weakest, *shown)}) == 1:
                yield weaknesses.in_words(view, model)


def _recalled(view: View, findings: Sequence[Finding]) -> str:
    meaning = meaning_of(findings[0].code)
    names = [CandidateId(x.model, x.resampling or "none").label for x in findings if x.model]
    whose = numbers.listed(list(dict.fromkeys(names)))
    return f"For {whose}, the checks found {meaning}." if whose else f"The checks found {meaning}."


def _checks(view: View) -> list[Part]:
    quiet = [check for check in view.document.checks if check.status != "raised"]
    rows: list[Row] = [
        [Cell(check.code, "code"), capitalised(check.status), in_quotes(check.reason)]
        for check in sorted(quiet, key=lambda check: check.status)
    ]
    tally = Counter(check.status for check in quiet)
    title = f"{numbers.counted(tally['clear'], 'check')} found nothing"
    if tally["skipped"]:
        title += f", and {tally['skipped']} did not apply or could not run"
    caption = "“Clear” means that no fault was found. With few rows, one may have been missed."
    return folded(title, Table(caption, ["Check", "Result", "Why"], rows))


def findings(view: View) -> Section | None:
    """The findings, the most severe first, and the checks that were clear or skipped."""
    found, checks = by_severity(view), _checks(view)
    if not (found or checks):
        return None
    kinds = list(grouped(found, lambda each: (each.code, each.severity)).values())
    summary = overview(view).text
    told = [x for x in found if any(each and each in summary for each in _wordings(view, x))]
    parts = [FindingList(kinds, told, partial(_recalled, view)), *checks] if found else checks
    return Section("Findings", "", parts)
