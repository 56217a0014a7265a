"""Findings and waivers on the first page. Whatever is not given in full is counted."""

from collections.abc import Iterator, Sequence

from evalpipe import numbers
from evalpipe.checks.catalogue import CODES
from evalpipe.report.first_page.line import SummaryLine
from evalpipe.report.first_page.names import whose
from evalpipe.report.view import View, joined
from evalpipe.report.wording.grounds import waiver_line
from evalpipe.report.wording.latest import todays_news
from evalpipe.report.wording.sentences import capitalised
from evalpipe.results.judgement import SEVERITIES, Finding
from evalpipe.results.lookup import grouped

_HAVE_A_LINE = {  # the topic of the line that gives their figures
    "weak-slice": "Groups",
    "weak-segment": "Groups",
    "disparity": "Fairness",
    "miscalibrated": "Calibration",
    "understated-grade": "Grades",
}
_NOUNS = {"critical": "critical finding", "warning": "warning", "info": "note"}
_MEANINGS = {code.name: code.looks_for for code in CODES}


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


def caution(view: View) -> str:
    """What must be read before the headline's figures: the grave findings that stand against it."""
    news = todays_news(view)
    grave = (
        _MEANINGS.get(each.code, each.code)
        for each in by_severity(view)
        if each.severity == "critical" or each.blocks_a_pass
        if each.covers(view.headline) and each not in news
        if not view.document.waives(each.code, view.headline.model)
    )
    found = numbers.listed(list(dict.fromkeys(grave)), 2)
    return found and f"Caution: the checks found {found}."


def finding_line(finding: Finding) -> SummaryLine:
    """A finding in its own words."""
    word = "Note" if finding.severity == "info" else capitalised(finding.severity)
    text = joined(finding.message, "This is waived." if finding.waived else "")
    return SummaryLine(word, text, status=finding.severity)


def _kind(view: View, alike: Sequence[Finding], is_brief: bool) -> str:
    """Findings of one code: what it means or which line has its figures, and whose they are."""
    first, models = alike[0], whose(view, (each.model for each in alike if each.model))
    topic = None if is_brief or first.severity == "info" else _HAVE_A_LINE.get(first.code)
    meaning = None if is_brief or topic else _MEANINGS.get(first.code)
    marks = [meaning and first.code, first.severity == "critical" and "critical"]
    marks += [first.waived and "waived", topic and f"see {topic}"]
    mark = ", ".join(each for each in marks if each)
    return joined(meaning or first.code, mark and f"({mark})", models and f"for {models}")


def finding_tally(view: View, in_full: Sequence[Finding], is_brief: bool) -> str:
    """How many findings there are, and the kind and models of each that is not given in full.

    The brief wording gives a kind by its code alone, and only counts the notes.
    """
    found = by_severity(view)
    if not found:
        return "The automatic checks raised no finding. That does not make a model good enough."
    sizes = grouped(found, lambda each: each.severity)
    counts = [numbers.counted(len(sizes[x]), _NOUNS[x]) for x in SEVERITIES if x in sizes]
    rest = [x for x in found if x not in in_full and not (is_brief and x.severity == "info")]
    by_kind = grouped(rest, lambda each: (each.code, each.severity, each.waived))
    kinds = [_kind(view, own, is_brief) for own in by_kind.values()]
    raised = f"The automatic checks raised {numbers.listed(counts)}"
    if sizes.keys() == {"info"}:
        raised = f"The automatic checks raised no warning, and {counts[0]}"
    if not kinds:
        return f"{raised}."
    return f"{raised}{', including' if len(rest) < len(found) else ':'} {'; '.join(kinds)}."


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
