"""The report: one HTML file that needs no network. Importing this module costs next to nothing."""

from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import replace
from pathlib import Path

from evalpipe.config.schema import Config, ReportConfig
from evalpipe.errors import InputError, Problem, suggest
from evalpipe.report.charts import drawing
from evalpipe.report.parts import Section
from evalpipe.results.document import Document


def warm_up() -> None:
    """Starts the chart engine in the background. Call it as early as a report is certain."""
    drawing.start_helper()


def _check_sections(names: Sequence[str], known: Sequence[str]) -> None:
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
    if not names:
        problems = [
            Problem("List at least one section, or leave the key out.", ("report", "sections"))
        ]
    if problems:
        raise InputError(problems)


def check_report(config: Config) -> None:
    """Refuses unknown sections and templates that do not compile."""
    if config.report.templates is None and config.report.sections is None:
        return
    from evalpipe.report.outline import SECTIONS
    from evalpipe.report.templating import Templates

    templates = Templates(config.path(config.report.templates) if config.report.templates else None)
    templates.check()
    if config.report.sections is not None:
        _check_sections(
            config.report.sections, [*{**SECTIONS, **dict.fromkeys(templates.own_sections())}]
        )


def render(document: Document, templates: Path | None = None) -> str:
    from markupsafe import Markup

    from evalpipe.report.outline import SECTIONS
    from evalpipe.report.sentences import capitalised
    from evalpipe.report.templating import Templates
    from evalpipe.report.view import View

    settings = ReportConfig(**document.config.get("report") or {})
    view, layout = View(document), Templates(templates)
    known = list(dict.fromkeys([*SECTIONS, *layout.own_sections()]))
    names = known if settings.sections is None else settings.sections
    _check_sections(names, known)

    # Charts are drawn while the later sections are written and the templates are compiled.
    easel = ThreadPoolExecutor(1)
    try:
        sections: list[Section] = []
        pictures: dict[str, Future[str]] = {}
        for name in names:
            own = Section(capitalised(name.replace("_", " ").replace("-", " ")), "")
            if section := SECTIONS[name](view) if name in SECTIONS else own:
                sections.append(replace(section, id=name))
                for figure in section.figures():
                    pictures[figure.name] = easel.submit(drawing.draw, figure.name, figure.plot)
        page = layout.page(
            "report.html",
            scripted=settings.interactive,
            document=document,
            view=view,
            sections=sections,
            shown=[section.id for section in sections],
            # Users' text cannot pass for this comment, since its angle brackets are escaped.
            picture=lambda name: Markup("<!--picture {}-->").format(name),
        )
        while wait(pictures.values(), timeout=0.1).not_done:
            pass  # polars' signal handler would make an untimed wait deaf to Ctrl-C
    finally:
        easel.shutdown(wait=False, cancel_futures=True)
    for name, picture in pictures.items():
        page = page.replace(f"<!--picture {name}-->", picture.result())
    return page
