"""Every finding with its advice, and the checks that found nothing."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from evalpipe import numbers
from evalpipe.checks.catalogue import meaning_of
from evalpipe.report.first_page.doubts import by_severity
from evalpipe.report.first_page.overview import overview
from evalpipe.report.parts import Cell, Part, Row, Section, Table, folded
from evalpipe.report.text import capitalised, in_quotes
from evalpipe.report.view import View
from evalpipe.results.judgement import Finding
from evalpipe.results.lookup import grouped


@dataclass(frozen=True)
class FindingList(Part):
    """Findings with their advice."""

    kind = "findings"
    groups: Sequence[Sequence[Finding]]  # of one code and severity
    in_summary: Sequence[Finding]  # whose messages the first page gives, and this list does not
    meanings: Mapping[str, str]  # by code, to stand for those messages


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
    told = [each for each in found if each.message in overview(view).text]
    meanings = {each.code: capitalised(meaning_of(each.code)) for each in told}
    parts = [FindingList(kinds, told, meanings), *checks] if found else checks
    return Section("Findings", "", parts)
