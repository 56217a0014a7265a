"""Findings and waivers on the first page. Whatever is not given in full is counted."""

from collections.abc import Iterator, Sequence

from evalpipe import numbers
from evalpipe.report.first_page.line import SummaryLine
from evalpipe.report.first_page.names import whose
from evalpipe.report.formats.summary import waiver_line
from evalpipe.report.latest import todays_news
from evalpipe.report.sentences import capitalised
from evalpipe.report.view import View, joined
from evalpipe.results.judgement import SEVERITIES, Finding
from evalpipe.results.lookup import grouped

# The lines on groups, fairness, calibration and grades give the figures of these.
_HAVE_A_LINE = ("weak-slice", "weak-segment", "disparity", "miscalibrated", "understated-grade")
_NOUNS = {"critical": "critical finding", "warning": "warning", "info": "note"}


def by_severity(view: View) -> list[Finding]:
    """What fails the run leads. Within a severity, what concerns the headline comes first."""
    return sorted(
        view.document.findings,
        key=lambda finding: (
            finding.code not in view.document.failed_on,
            SEVERITIES.index(finding.severity),
            finding.model not in (None, view.headline.model),
        ),
    )


def pressing(view: View) -> list[Finding]:
    """The findings to give in full, as far as there is room, with one of each kind first."""
    news = todays_news(view)
    found = [
        each
        for each in by_severity(view)
        if each.severity != "info" or each.code in view.document.failed_on
        if each not in news and each.code not in _HAVE_A_LINE
    ]
    return [own[0] for own in grouped(found, lambda x: (x.code, x.severity, x.waived)).values()]


def finding_line(finding: Finding) -> SummaryLine:
    """A finding in its own words."""
    word = "Note" if finding.severity == "info" else capitalised(finding.severity)
    text = joined(finding.message, "This is waived." if finding.waived else "")
    return SummaryLine(word, text, status=finding.severity)


def finding_tally(view: View, in_full: Sequence[Finding]) -> str:
    """How many findings there are, and the kind and models of each that is not given in full."""
    found = by_severity(view)
    if not found:
        return "The automatic checks raised no finding."
    sizes = grouped(found, lambda each: each.severity)
    counts = [numbers.counted(len(sizes[x]), _NOUNS[x]) for x in SEVERITIES if x in sizes]
    rest = [each for each in found if each.severity != "info" and each not in in_full]
    kinds = []
    for own in grouped(rest, lambda each: (each.code, each.severity, each.waived)).values():
        models = whose(view, (each.model for each in own if each.model))
        marks = [own[0].severity == "critical" and "critical", own[0].waived and "waived"]
        mark = ", ".join(each for each in marks if each)
        kinds.append(joined(own[0].code, mark and f"({mark})", models and f"for {models}"))
    raised = f"The automatic checks raised {numbers.listed(counts)}"
    if sizes.keys() == {"info"}:
        return f"{raised}, and no warning."
    if not kinds:
        return f"{raised}."
    return (
        f"{raised}{', including' if any(x in in_full for x in found) else ':'} {'; '.join(kinds)}."
    )


def waivers(view: View) -> Iterator[SummaryLine]:
    """Each waiver's terms. On a crowded page, what was waived and by whom."""
    for status, own in grouped(view.document.waivers, lambda each: each.status).items():
        word = "Waived" if status == "applied" else capitalised(status)
        subjects = [
            joined(each.finding or f"the gate {each.gate}", each.model and f"for {each.model}")
            for each in own
        ]
        givers = numbers.listed(list(dict.fromkeys(each.by for each in own if each.by)))
        brief = joined(numbers.counted(len(own), "waiver"), givers and f"by {givers}")
        brief += f": {'; '.join(dict.fromkeys(subjects))}."
        for each in own:
            sign = "info" if status == "unused" else "waived"
            yield SummaryLine(word, waiver_line(each), "", sign, brief if each is own[0] else "")
