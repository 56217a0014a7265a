"""Every finding with its advice, and the checks that found nothing."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from evalpipe import numbers
from evalpipe.numbers import listed
from evalpipe.report.parts import (
    Cell,
    Part,
    Row,
    Section,
    Table,
    folded,
)
from evalpipe.report.sentences import capitalised
from evalpipe.report.view import (
    View,
)
from evalpipe.results.judgement import SEVERITIES, Finding
from evalpipe.results.lookup import grouped


@dataclass(frozen=True)
class FindingList(Part):
    """Findings with their advice."""

    kind = "findings"
    groups: Sequence[Sequence[Finding]]  # of one code and severity


def by_severity(view: View) -> list[Finding]:
    """What fails the run leads. Within a severity, what concerns the front runner comes first."""
    advice = view.document.recommendation
    ours = (None, advice.front_runner if advice else view.champion.model)
    return sorted(
        view.document.findings,
        key=lambda finding: (
            finding.code not in view.document.failed_on,
            SEVERITIES.index(finding.severity),
            finding.model not in ours,
        ),
    )


def by_code(findings: Sequence[Finding]) -> list[list[Finding]]:
    """The findings in groups of one code and severity."""
    return list(grouped(findings, lambda each: (each.code, each.severity)).values())


def _checks(view: View) -> list[Part]:
    quiet = [check for check in view.document.checks if check.status != "raised"]
    rows: list[Row] = [
        [Cell(check.code, "code"), capitalised(check.status), check.reason]
        for check in sorted(quiet, key=lambda check: check.status)
    ]
    tally = Counter(check.status for check in quiet)
    title = f"{numbers.counted(tally['clear'], 'check')} found nothing"
    if tally["skipped"]:
        title += f", and {numbers.counted(tally['skipped'], 'was', 'were')} skipped"
    caption = "A clear check found no evidence of a fault, which few rows can also cause."
    return folded(title, Table(caption, ["Check", "Result", "Why"], rows))


def findings(view: View) -> Section | None:
    """The findings, the most severe first, and the checks that were clear or skipped."""
    found, checks = by_severity(view), _checks(view)
    if not (found or checks):
        return None
    nouns = {"critical": "critical finding", "warning": "warning", "info": "note"}
    tally = Counter(finding.severity for finding in found)
    raised = listed([numbers.counted(times, nouns[severity]) for severity, times in tally.items()])
    parts = [FindingList(by_code(found)), *checks] if found else checks
    return Section("Findings", f"The automatic checks raised {raised or 'nothing'}.", parts)
