"""The report: one HTML file that needs no network."""

from collections.abc import Iterator
from concurrent.futures import BrokenExecutor
from dataclasses import replace
from itertools import chain
from pathlib import Path

from evalpipe.config.schema import Config, ReportConfig
from evalpipe.errors import InputError, OutputError, Problem, suggest
from evalpipe.report.charts.svg import draw
from evalpipe.report.formats.pages import render_without_rows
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
    """Refuses unknown sections and templates that do not compile."""
    if config.report.templates is None and config.report.sections is None:
        return
    from evalpipe.report.templating import Templates

    templates = Templates(config.path(config.report.templates) if config.report.templates else None)
    templates.check()
    _chosen_sections(config.report.sections, templates.own_sections())


def render(
    document: Document, templates: Path | None = None, in_folder: bool = False, strict: bool = True
) -> str:
    """The report's page. `in_folder` says that an index will lie beside it.

    Unless it is `strict`, a section whose template the team no longer has is left out.
    """
    if not document.has_rows:
        return render_without_rows(document, in_folder)
    from markupsafe import Markup

    from evalpipe.report.outline import QUESTIONS, SECTIONS, WITHOUT_LABELS
    from evalpipe.report.sentences import capitalised
    from evalpipe.report.templating import Templates
    from evalpipe.report.view import View

    settings = ReportConfig(**document.config.get("report") or {})
    view, layout = View(document), Templates(templates)
    names, own_sections = settings.sections, layout.own_sections()
    if names and not strict:
        names = [name for name in names if name in SECTIONS or name in own_sections] or None
    names = _chosen_sections(names, own_sections)
    if not document.has_labels:
        names = [name for name in names if name in WITHOUT_LABELS or name not in SECTIONS]

    try:
        # A helper draws the charts while later sections are written and templates are compiled.
        sections: list[Section] = []
        pictures: list[Iterator[tuple[str, str]]] = []
        for name in names:
            own = Section(capitalised(name.replace("_", " ").replace("-", " ")), "")
            if section := SECTIONS[name](view) if name in SECTIONS else own:
                sections.append(replace(section, id=name))
                plots = {figure.name: figure.plot for figure in section.figures()}
                pictures.append(zip(plots, draw(plots), strict=True))
        page = layout.page(
            "report.html",
            scripted=settings.interactive,
            in_folder=in_folder,
            document=document,
            view=view,
            sections=sections,
            questions={} if settings.sections else QUESTIONS,
            shown=[section.id for section in sections],
            # A placeholder for the SVG. Users' text is escaped, so it cannot imitate one.
            picture=lambda name: Markup("<!--picture {}-->").format(name),
        )
        for name, picture in chain(*pictures):
            page = page.replace(f"<!--picture {name}-->", picture)
    except BrokenExecutor:
        raise OutputError(
            "The process that draws the charts died, most often for lack of memory. Run again."
        ) from None
    return page
