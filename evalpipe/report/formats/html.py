"""The report: one HTML file that needs no network."""

from collections.abc import Iterator
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from evalpipe.config.schema import Config, ReportConfig
from evalpipe.errors import InputError, Problem, suggest
from evalpipe.report.charts.svg import to_svg
from evalpipe.report.commentary import as_html, check_commentary
from evalpipe.report.formats.appendix import with_appendix
from evalpipe.report.formats.pages import identity, render_without_rows
from evalpipe.report.parts import Section
from evalpipe.results.document import Document


def _chosen_sections(names: list[str] | None, own: list[str]) -> list[str]:
    """The sections to show: `names` once checked, or else the built-in ones and a team's `own`."""
    from evalpipe.report.outline import SECTIONS

    known = list(dict.fromkeys([*SECTIONS, *own]))
    if names is None:
        return known
    if not names:
        raise InputError("List at least one section, or leave the key out.", ("report", "sections"))
    problems = [
        Problem(
            f"There is no section {name!r}. {suggest(name, known, len(known))} A section of your "
            f"own needs sections/{name}.html in the templates folder."
            if name not in known
            else f"The section {name!r} is listed twice. Remove one.",
            ("report", "sections", place),
        )
        for place, name in enumerate(names)
        if name not in known or name in names[:place]
    ]
    if problems:
        raise InputError(problems)
    return names


def check_report(config: Config) -> None:
    """Refuses unknown sections, templates that do not compile, and commentary with no place."""
    report = config.report
    if report.templates is None and report.sections is None and not report.commentary:
        return
    from evalpipe.report.templating import Templates

    templates = Templates(config.templates_folder)
    templates.check()
    own = templates.own_sections()
    check_commentary(config, _chosen_sections(report.sections, own), _chosen_sections(None, own))


def warming_up() -> Iterator[object]:
    """Step by step, what a process must do before its first page, whatever the results."""
    yield from map(import_module, ("evalpipe.report.outline", "latex2mathml.converter"))
    from evalpipe.report.templating import Templates

    yield from Templates().compiling()


def render(
    document: Document,
    templates: Path | None = None,
    in_folder: bool = False,
    strict: bool = True,
    on_paper: bool = False,
) -> str:
    """The report's page. `in_folder` says that an index will lie beside it.

    Unless it is `strict`, a section whose template the team no longer has is left out.
    `on_paper` gives the page from which documents are made: it has an appendix, and no script.
    """
    if not document.has_rows:
        return render_without_rows(document, in_folder, on_paper=on_paper)
    from markupsafe import Markup

    from evalpipe.report.first_page.overview import not_yet_said
    from evalpipe.report.outline import QUESTIONS, SECTIONS, built
    from evalpipe.report.templating import Templates
    from evalpipe.report.text import capitalised
    from evalpipe.report.view import View

    settings = ReportConfig(**document.config.get("report") or {})
    view, layout = View(document), Templates(templates)
    names, own_sections = settings.sections, layout.own_sections()
    if names and not strict:
        names = [name for name in names if name in SECTIONS or name in own_sections] or None
    names = _chosen_sections(names, own_sections)
    commentary = {
        name: as_html(text, is_on_first_page=name == "summary")
        for name, text in document.commentary.items()
    }
    names = list(dict.fromkeys([*names, *commentary]))

    def as_shown(name: str) -> Section | None:
        """A section, less a lead that the summary has. Commentary keeps an empty one in place."""
        bare = Section(capitalised(name.replace("_", " ").replace("-", " ")), "")
        if name not in SECTIONS:
            return bare
        section = built(name, view)
        if section is None and name in commentary:
            return replace(bare, conclusion="This run has no result for this section.")
        if section and section.parts:
            return replace(section, conclusion=not_yet_said(view, section.conclusion))
        return section

    def laid_out(body: list[Section], appendix: list[Section]) -> str:
        return layout.page(
            "report.html",
            scripted=settings.interactive and not on_paper,
            page_footer=identity(document, with_digest=on_paper),
            in_folder=in_folder,
            on_paper=on_paper,
            document=document,
            view=view,
            sections=body,
            appendix=appendix,
            commentary=commentary,
            questions={} if settings.sections else QUESTIONS,
            shown=[section.id for section in sections],
            picture=lambda name: pictures.get(name, ""),
        )

    sections = [replace(section, id=name) for name in names if (section := as_shown(name))]
    figures = (figure for section in sections for figure in section.figures())
    pictures = {each.name: Markup(to_svg(each.name, each.plot)) for each in figures}
    page = laid_out(*with_appendix(sections)) if on_paper else ""
    if '<div id="appendix">' not in page:  # a team's own page may have no place for one
        page = laid_out(sections, [])
    return page
