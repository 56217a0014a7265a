"""The look of a Word document: its styles, its tables' rules, its pages and their footer."""

from pathlib import Path
from typing import Any, NamedTuple
from zipfile import BadZipFile

import docx
from docx.document import Document as Word
from docx.opc.exceptions import OpcError
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls, qn
from docx.shared import Mm

from evalpipe.errors import InputError

_INK, _MUTED, _ACCENT, _RULE = "1D2329", "565F68", "005A8F", "D9DDE1"
_SANS, _SERIF, _MONO = "Arial", "Times New Roman", "Courier New"
_TINTS = {"pass": "E9F5F0", "fail": "FBEEEA", "inconclusive": "FDF5E1", "waived": "FDF5E1"}
_HUES = {"right": (0, 90, 143), "wrong": (213, 94, 0)}


class _Look(NamedTuple):
    points: float | None = None
    font: str | None = None
    colour: str | None = None
    is_bold: bool = False
    space: tuple[int, int] | None = None  # points before and after; None for a character style
    keeps_with_next: bool = False
    border: str = ""


def _border(side: str, colour: str, eighths: int = 4, space: int = 0) -> str:
    return f'<w:{side} w:val="single" w:sz="{eighths}" w:space="{space}" w:color="{colour}"/>'


_LOOKS = {
    "Normal": _Look(9.5, _SANS, _INK, space=(0, 0)),
    "Body Text": _Look(space=(3, 3)),
    "First Paragraph": _Look(space=(3, 3)),
    "Compact": _Look(8.5, space=(1, 1)),
    "Title": _Look(20, _SERIF, _INK, True, (0, 2)),
    "Subtitle": _Look(9.5, _SANS, _MUTED, space=(0, 4)),
    "Heading 1": _Look(15, _SERIF, _INK, True, (14, 3), True, _border("top", _INK, space=6)),
    "Heading 2": _Look(12, _SERIF, _INK, True, (12, 3), True),
    "Heading 3": _Look(9, _SANS, _INK, True, (8, 2), True),
    "Lead": _Look(12.5, _SERIF, None, True, (4, 4)),
    "Conclusion": _Look(11.5, _SERIF, space=(3, 5), keeps_with_next=True),
    "Legend": _Look(7.5, space=(2, 2), keeps_with_next=True),
    "Verdict": _Look(10, space=(6, 6), border=_border("left", _MUTED, 24, 6)),
    "Commentary": _Look(10.5, _SERIF, space=(3, 3), border=_border("left", _ACCENT, 18, 6)),
    "Note": _Look(7.5, None, _MUTED, space=(2, 2)),
    "Table Caption": _Look(7.5, None, _MUTED, space=(7, 2), keeps_with_next=True),
    "Source Code": _Look(7.5, _MONO, space=(2, 2)),
    "Footer": _Look(7.5, None, _MUTED, space=(0, 0)),
    "Verbatim Char": _Look(7.5, _MONO),
    "Detail": _Look(7.5, _SANS, _MUTED),
    "Hyperlink": _Look(colour=_ACCENT),
    "Strong": _Look(is_bold=True),
    "Pass": _Look(colour="00664A", is_bold=True),
    "Fail": _Look(colour="A8321A", is_bold=True),
    "Caution": _Look(colour="7A5200", is_bold=True),
}
_SIDES = ("top", "left", "bottom", "right", "insideV")
_MARGINS = '<w:tblCellMar><w:left w:w="30" w:type="dxa"/><w:right w:w="70" w:type="dxa"/>'
_TABLES = {
    "Table": f"<w:tblPr><w:tblBorders>{_border('bottom', _RULE)}{_border('insideH', _RULE)}"
    f'</w:tblBorders>{_MARGINS}</w:tblCellMar></w:tblPr><w:tblStylePr w:type="firstRow"><w:tcPr>'
    f'<w:tcBorders>{_border("bottom", _INK)}</w:tcBorders><w:vAlign w:val="bottom"/></w:tcPr>'
    "</w:tblStylePr>",
    "Layout": f"<w:tblPr>{_MARGINS}</w:tblCellMar></w:tblPr>",
    "Signature": f"<w:tblPr><w:tblBorders>{''.join(_border(side, _MUTED) for side in _SIDES)}"
    f"</w:tblBorders>{_MARGINS}</w:tblCellMar></w:tblPr>",
}


def open_reference(path: Path) -> Word:
    """A team's reference document."""
    try:
        return docx.Document(str(path))
    except (OpcError, BadZipFile, OSError, KeyError, ValueError, SyntaxError):
        message = f"{path} is not a Word document. In Word, save it as one, of the type .docx."
        raise InputError(message, ("report", "templates")) from None


def dress(word: Word, page: Any, footer: str, reference: Word | None) -> None:
    """Finish what pandoc made of the page. What the reference document defines stays."""
    theirs = {(style.name or "").casefold() for style in reference.styles} if reference else set()
    for name in (name for name in [*_LOOKS, *_TABLES] if name.casefold() not in theirs):
        _define(word, name)
    for table, source in zip(word.element.iter(qn("w:tbl")), page.iter("table"), strict=False):
        _dress_table(word, table, source)
    headings = [x for x in word.paragraphs if x.style and x.style.name == "Heading 1"]
    for place, heading in enumerate(headings):
        is_after_summary = place == 0 and page.xpath("//section[@id = 'summary']")
        if is_after_summary or heading.text == "Appendix":
            heading.paragraph_format.page_break_before = True
    for picture in word.element.iter(qn("wp:inline")):  # LibreOffice would pad each one
        picture.attrib.update(dict.fromkeys(("distL", "distR", "distT", "distB"), "0"))
    _tint_verdict(word, page)
    section = word.sections[-1]
    if not reference:
        section.page_width, section.page_height = Mm(210), Mm(297)
        section.left_margin = section.right_margin = Mm(15)
        section.top_margin, section.bottom_margin = Mm(16), Mm(18)
        section.header_distance = section.footer_distance = Mm(9)
        section.gutter = Mm(0)
    _add_footers(word, footer)
    word.core_properties.title = footer


def _tint_verdict(word: Word, page: Any) -> None:
    banners = (x for x in word.paragraphs if x.style and x.style.name == "Verdict")
    for paragraph, banner in zip(banners, page.find_class("verdict"), strict=False):
        tint = next((_TINTS[name] for name in banner.classes if name in _TINTS), "F5F6F7")
        paragraph._p.get_or_add_pPr().append(_element("shd", val="clear", color="auto", fill=tint))


def _element(tag: str, inside: str = "", **attributes: object) -> Any:
    written = "".join(f' w:{name}="{value}"' for name, value in attributes.items())
    return parse_xml(f"<w:{tag} {nsdecls('w')}{written}>{inside}</w:{tag}>")


def _define(word: Word, name: str) -> None:
    """Put our definition of a style in the place of pandoc's, under the same id."""
    old = next((x for x in word.styles if (x.name or "").casefold() == name.casefold()), None)
    id = old.style_id if old else name.replace(" ", "")
    if old:
        old.delete()
    # Word knows its headings and its footer by lower-case names.
    inside = f'<w:name w:val="{name.lower() if name.startswith(("Head", "Foot")) else name}"/>'
    if name in _TABLES:
        word.styles.element.append(
            _element("style", inside + _TABLES[name], type="table", styleId=id)
        )
        return
    look, is_default = _LOOKS[name], name == "Normal"
    inside += '<w:basedOn w:val="Normal"/>' if look.space and not is_default else ""
    inside += "<w:qFormat/>"
    if look.space:
        inside += "<w:pPr><w:keepNext/>" if look.keeps_with_next else "<w:pPr>"
        inside += f"<w:pBdr>{look.border}</w:pBdr>" if look.border else ""
        inside += f'<w:spacing w:before="{20 * look.space[0]}" w:after="{20 * look.space[1]}"/>'
        inside += f'<w:outlineLvl w:val="{int(name[-1]) - 1}"/>' if name[-1].isdigit() else ""
        inside += "</w:pPr>"
    marks = [
        look.font and f'<w:rFonts w:ascii="{look.font}" w:hAnsi="{look.font}"/>',
        look.is_bold and "<w:b/>",
        look.colour and f'<w:color w:val="{look.colour}"/>',
        look.points and f'<w:sz w:val="{2 * look.points:.0f}"/>',
    ]
    inside += f"<w:rPr>{''.join(str(mark) for mark in marks if mark)}</w:rPr>"
    kind = "paragraph" if look.space else "character"
    style = _element("style", inside, type=kind, styleId=id, default=int(is_default))
    word.styles.element.append(style)


def _dress_table(word: Word, table: Any, source: Any) -> None:
    """Rules, shading and page breaks, from the classes of the page's table."""
    if "signature" in source.classes:
        table.tblPr.style = word.styles["Signature"].style_id
        table.tr_lst[0].trHeight_val = Mm(14)
    elif {"layout", "facts"} & {*source.classes}:
        table.tblPr.style = word.styles["Layout"].style_id
    rows = source.xpath("tr | */tr")
    is_short = len(rows) < 12 and not {"layout", "labelled", "formulas"} & {*source.classes}
    for place, (row, written) in enumerate(zip(table.tr_lst, rows, strict=False)):
        row.get_or_add_trPr().insert(0, _element("cantSplit"))
        is_heading = "group" in written.classes or written.getparent().tag == "thead"
        for paragraph in row.iter(qn("w:p")):
            if paragraph.style in (None, "BodyText", "FirstParagraph"):
                paragraph.style = word.styles["Compact"].style_id
            if (is_short or is_heading) and place < len(rows) - 1:
                paragraph.get_or_add_pPr().keepNext_val = True
        for cell, given in zip(row.tc_lst, written, strict=False):
            for paragraph in cell.p_lst if "before-text" in given.classes else ():
                paragraph.get_or_add_pPr().ind_right = Mm(2.5)
            if fill := _fill([*given.classes]):
                cell.get_or_add_tcPr().append(_element("shd", val="clear", color="auto", fill=fill))


def _fill(classes: list[str]) -> str | None:
    """The colour of a cell of a confusion matrix, light enough for dark text."""
    hue = next((_HUES[name] for name in classes if name in _HUES), None)
    depth = next((0.11 * int(name[-1]) for name in classes if name.startswith("shade")), 0.11)
    return hue and "".join(f"{round(255 + depth * (part - 255)):02X}" for part in hue)


def _add_footers(word: Word, text: str) -> None:
    """The run's identity and the page number, below whatever a team's footers hold."""
    section = word.sections[-1]
    footers = [section.footer]
    footers += [section.first_page_footer] if section.different_first_page_header_footer else []
    footers += [section.even_page_footer] if word.settings.odd_and_even_pages_header_footer else []
    for footer in footers:
        line = footer.add_paragraph(f"{text} · page ", "Footer")
        for field, after in (("PAGE", " of "), ("NUMPAGES", "")):
            line._p.append(_element("fldSimple", "<w:r><w:t>1</w:t></w:r>", instr=field))
            line.add_run(after)
