"""A document's appendix: what the page folds away, and the sections that are for reference."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from evalpipe.report.parts import Folded, Part, Section

REFERENCE_SECTIONS = ("formulas", "guidance", "methods", "provenance")


@dataclass(frozen=True)
class InAppendix(Part):
    """Says where a section's folded parts have gone."""

    kind = "in_appendix"
    number: str
    id: str
    titles: Sequence[str]


def with_appendix(sections: Sequence[Section]) -> tuple[list[Section], list[Section]]:
    """The sections of the body and those of the appendix, which are numbered."""
    body, appendix = [], list[Section]()
    for section in (each for each in sections if each.id not in REFERENCE_SECTIONS):
        if folds := [part for part in section.parts if isinstance(part, Folded)]:
            number, id = f"A{len(appendix) + 1}", f"{section.id}-in-detail"
            appendix.append(Section(f"{number}. {section.title}, in detail", "", folds, id))
            kept = [part for part in section.parts if not isinstance(part, Folded)]
            pointer = InAppendix(number, id, [fold.title for fold in folds])
            section = replace(section, parts=[*kept, pointer])
        body.append(section)
    for section in (each for each in sections if each.id in REFERENCE_SECTIONS):
        appendix.append(replace(section, title=f"A{len(appendix) + 1}. {section.title}"))
    return body, appendix
