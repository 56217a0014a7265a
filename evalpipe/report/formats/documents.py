"""PDF and Word, both converted from the report's page as it is laid out for paper."""

from collections.abc import Collection, Iterator
from importlib.util import find_spec
from pathlib import Path

from evalpipe.errors import InputError
from evalpipe.report.formats import pdf
from evalpipe.report.formats.html import render
from evalpipe.report.formats.pages import identity
from evalpipe.results.document import Document

FORMATS = ("pdf", "docx")
REFERENCE = "reference.docx"  # in a team's templates folder
_KEY = ("report", "formats")


def formats_of(document: Document) -> list[str]:
    """The documents that a run's config asks for."""
    asked = (document.config.get("report") or {}).get("formats") or ()
    return [each for each in FORMATS if each in asked]


def check_formats(formats: Collection[str], templates: Path | None) -> None:
    """Refuse a format whose converter is missing, or whose reference document is unusable."""
    if "pdf" in formats:
        pdf.find_browser()
    if "docx" in formats:
        if not all(map(find_spec, ("pypandoc", "docx"))):
            message = "Word needs an extra. Install it with: pip install 'evalpipe[docx]'"
            raise InputError.shareable(message, _KEY)
        if reference := _reference(templates):
            from evalpipe.report.formats.word.styles import open_reference

            open_reference(reference)


def convert(
    document: Document, formats: Collection[str], templates: Path | None
) -> Iterator[tuple[str, bytes]]:
    """Each format, with the contents of its file."""
    if not formats:
        return
    page = render(document, templates, on_paper=True)
    if "docx" in formats:
        from evalpipe.report.formats.word import to_docx

        yield "docx", to_docx(page, identity(document, with_digest=True), _reference(templates))
    if "pdf" in formats:
        yield "pdf", pdf.to_pdf(page)


def _reference(templates: Path | None) -> Path | None:
    return templates / REFERENCE if templates and (templates / REFERENCE).exists() else None
