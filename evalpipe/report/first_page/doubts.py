"""Findings and waivers on the first page. Whatever is not given in full is counted."""

from collections.abc import Iterator, Sequence

from evalpipe import numbers
from evalpipe.checks.catalogue import meaning_of, with_meaning
from evalpipe.report.first_page.line import SummaryLine
from evalpipe.report.first_page.names import whose
from evalpipe.report.text import capitalised, joined
from evalpipe.report.view import View
from evalpipe.report.wording.grounds import waiver_line
from evalpipe.report.wording.latest import todays_news
from evalpipe.results.judgement import SEVERITIES, Finding
from evalpipe.results.keys import CandidateId
from evalpipe.results.lookup import grouped

# A topic such as Groups gives their figures, so a short name recalls them.
_HAVE_A_LINE = {
    "weak-slice": "a weak group",
    "weak-segment": "misjudged rows",
    "disparity": "unequal treatment",
    "miscalibrated": "probabilities that are off",
    "understated-grade": "understated risk",
}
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


def caution(view: View) -> str:
    """What must be read before the headline's figures: the grave findings that stand against it."""
    news = todays_news(view)
    grave = (
        meaning_of(each.code)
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


def _subjects(view: View, alike: Sequence[Finding]) -> str:
    """The models that findings are about, or the one resampling."""
    first = alike[0]
    if first.model and first.resampling and not alike[1:]:
        return CandidateId(first.model, first.resampling).label
    return whose(view, (each.model for each in alike if each.model))


def name_in_tally(code: str) -> str:
    """What the count of findings calls those of a code."""
    return _HAVE_A_LINE.get(code) or meaning_of(code)


def _kind(view: View, alike: Sequence[Finding]) -> str:
    """Findings of one code: what it means, and whose they are."""
    first, subjects = alike[0], _subjects(view, alike) if view.whose else ""
    meaning = joined(name_in_tally(first.code), "(waived)" if first.waived else "")
    return f"{meaning}, for {subjects}" if subjects else meaning


def finding_tally(view: View, in_full: Sequence[Finding], is_brief: bool) -> str:
    """How many findings of each severity there are, and the kind of each that is not quoted.

    The brief wording only counts the notes.
    """
    sizes = grouped(view.document.findings, lambda each: each.severity)
    if not sizes:
        return "The automatic checks raised no finding. That does not make a model good enough."
    said = []
    for severity in (each for each in SEVERITIES if each in sizes):
        own = [each for each in by_severity(view) if each.severity == severity]
        rest = [each for each in own if each not in in_full]
        by_kind = grouped(rest, lambda each: (each.code, each.waived))
        kinds = "; ".join(_kind(view, alike) for alike in by_kind.values())
        count = numbers.counted(len(own), _NOUNS[severity])
        if not rest:
            said.append(f"{count}, given above.")
        elif is_brief and severity == "info":
            said.append(f"{count}.")
        else:
            said.append(f"{count}{', including' if len(rest) < len(own) else ':'} {kinds}.")
    none = "no warning, and " if sizes.keys() == {"info"} else ""
    return f"The automatic checks raised {none}{' They also raised '.join(said)}"


def waivers(view: View) -> Iterator[SummaryLine]:
    """Each waiver's terms. On a crowded page, what was waived and by whom."""
    for status, own in grouped(view.document.waivers, lambda each: each.status).items():
        word = "Waived" if status == "applied" else capitalised(status)
        subjects = [
            joined(
                with_meaning(each.finding) if each.finding else f"the gate “{each.gate}”",
                each.model and f"for {each.model}",
            )
            for each in own
        ]
        givers = numbers.listed(list(dict.fromkeys(each.by for each in own if each.by)))
        brief = joined(numbers.counted(len(own), "waiver"), givers and f"by {givers}")
        brief += f": {'; '.join(dict.fromkeys(subjects))}."
        for each in own:
            sign = "info" if status == "unused" else "waived"
            yield SummaryLine(
                word, waiver_line(each, with_meaning), "", sign, brief if each is own[0] else ""
            )
