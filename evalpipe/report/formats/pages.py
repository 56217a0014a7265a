"""A report's pages in an output folder: a past run's, the latest, and the notice of a failure.

A run's page is drawn once. Its copies differ only in their links, and users' text is escaped, so
it cannot imitate the markup that is replaced here.
"""

import re
from collections.abc import Collection
from urllib.parse import quote

from evalpipe.errors import shortened
from evalpipe.results.document import Document, data_date
from evalpipe.results.judgement import UnfinishedRun

_UP, _HERE = '<a href="../../../', '<a href="./'
_WAY_BACK = re.compile('<!--way back-->(<p class="past">.*?</p>)?')


def as_past(page: str, name: str) -> str:
    """A page that was drawn for a folder, as it is kept in the history, with a way back."""
    way_back = (
        '<!--way back--><p class="past">This is one run from the history. '
        f'{_HERE}{quote(name)}.html">See the latest state of this report</a></p>'
    )
    return _WAY_BACK.sub(lambda _: way_back, page).replace(_HERE, _UP)


def as_latest(past: str, name: str, with_pages: Collection[str]) -> str:
    """A page from the history, as it stands at the report's own address.

    Its trend links to the runs that have pages.
    """

    def linked(run: re.Match[str]) -> str:
        return f'<a href="{past_address(name, run[1])}">' if run[1] in with_pages else run[0]

    page = _WAY_BACK.sub("<!--way back-->", past).replace(_UP, _HERE)
    return re.sub('<a data-run="([^"]*)">', linked, page)


def past_address(name: str, run: str) -> str:
    """The link from the output folder to a run's page."""
    return quote(f"./history/{name}/{run}/report.html")


def identity(document: Document, with_digest: bool) -> str:
    """What every printed page says of its run."""
    digest = f" · digest {document.digest[:16]}…" if with_digest and document.digest else ""
    return f"{shortened(' '.join(document.title.split()), 40)} · run {document.run.id}{digest}"


def _link(name: str, run: Document) -> tuple[str, str, str | None]:
    """A past run's address, its date, and the zone of that."""
    return past_address(name, run.run.id), run.date, run.zone if run.data_date else None


def render_unfinished(name: str, attempt: UnfinishedRun, last: Document | None) -> str:
    """The page of a report whose latest run gave no results, with a link to the last that did."""
    from evalpipe.report.templating import Templates

    return Templates().page(
        "notice.html",
        title=last.title if last else name,
        time=attempt.time,
        style_name="broken",
        word="Could not run",
        lines=attempt.error.splitlines(),
        advice="There is no verdict. The next run that finishes replaces this page.",
        as_of=data_date(attempt.as_of),
        zone=last and last.zone,
        last=last and ("finished", *_link(name, last)),
        in_folder=True,
    )


def render_without_rows(
    document: Document, in_folder: bool, last: Document | None = None, on_paper: bool = False
) -> str:
    """The page of a run that found no rows: its one finding, and a link to the `last` with any."""
    from evalpipe.report.templating import Templates
    from evalpipe.report.wording.grounds import waiver_line

    finding = document.findings[0]
    is_withheld = (finding.code, finding.severity) == ("missing-level", "warning")
    amount = "too little" if is_withheld else "no"
    state = document.verdict or ("waived" if finding.waived else "no verdict")
    waivers = [waiver_line(each) for each in document.waivers if each.status != "unused"]
    return Templates().page(
        "notice.html",
        page_footer=identity(document, with_digest=on_paper),
        document=document,
        title=document.title,
        time=document.run.time,
        style_name=document.verdict or "waived",
        word=f"{state.capitalize()}: {amount} data",
        lines=[finding.message, *waivers],
        advice=f"{finding.advice} The finding's code is `{finding.code}`.",
        as_of=data_date(document.run.as_of),
        zone=document.zone,
        last=last and ("had rows", *_link(document.name, last)),
        in_folder=in_folder,
    )
