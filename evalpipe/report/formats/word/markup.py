"""The page's HTML as pandoc needs it: what the style sheet said is put into the markup."""

import re
from base64 import b64decode, b64encode
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import vl_convert
from lxml import etree, html

from evalpipe.report.formats.word.equations import restructure
from evalpipe.report.text import printable

Element = Any  # lxml has no type annotations

_SVG = re.compile(r"(?s)<svg\b.*?</svg>")
_SVG_ADDRESS = "data:image/svg+xml;base64,"
_TEXT_WIDTH = 680  # CSS pixels
_CHART_WIDTH = 320
_SHARPNESS = 4  # picture pixels to one of CSS, which makes 384 to the inch
_UNPRINTED = (
    "//script | //style | //nav | //iframe | //object | //embed | //link | //meta | //title"
    " | //*[@hidden] | //img[not(starts-with(@src, 'data:image/'))]"
    " | //*[contains(@class, 'verdict')]//a[starts-with(@href, '#')]"
)
_PARAGRAPH_STYLES = {
    **dict.fromkeys(("aside", "kicker", "footnotes"), "Note"),
    "legend": "Legend",
    "description": "Subtitle",
    "lead": "Lead",
    "conclusion": "Conclusion",
    "verdict": "Verdict",
    "commentary": "Commentary",
    "appendix-contents": "Compact",
}
_STATUSES = {  # a style and a sign, since colour alone is lost in print
    **dict.fromkeys(("fail", "critical"), ("Fail", "×")),
    **dict.fromkeys(("warning", "waived"), ("Caution", "!")),
    "inconclusive": ("Caution", "?"),
    "pass": ("Pass", "✓"),
}


def simplified(page: str) -> Element:
    """The page with pictures for its drawings, tables for its grids, and named Word styles."""
    root = html.document_fromstring(_SVG.sub(_as_picture, printable(page)))
    for element in root.xpath(_UNPRINTED):
        element.drop_tree()
    for picture in root.xpath("//img[starts-with(@src, $start)]", start=_SVG_ADDRESS):
        picture.set("src", _png(b64decode(picture.get("src").removeprefix(_SVG_ADDRESS))))
    for math in list(root.iter("math")):
        restructure(math)
    for step in (_headings, _inline, _charts, _grids, _paragraphs, _column_widths):
        step(root)
    return root


def _as_picture(found: re.Match[str]) -> str:
    opening = found[0].partition(">")[0]
    if "aria-hidden" in opening and "swatch" not in opening:  # a bar or gauge beside its figure
        return ""
    width = re.search(r' width="([\d.]+)"', opening)
    namespace = "" if "xmlns=" in opening else ' xmlns="http://www.w3.org/2000/svg"'
    font = "" if "font-family" in opening else ' font-family="Arial, Liberation Sans, sans-serif"'
    address = _png(f"<svg{namespace}{font}{found[0][4:]}".encode())
    return f'<img src="{address}" width="{width[1] if width else _CHART_WIDTH}"> '


@lru_cache(maxsize=64)  # for the legends' swatches, which recur
def _png(svg: bytes) -> str:
    """A drawing as the data URI of a PNG. The renderer would open any file that it named."""
    parser = etree.XMLParser(resolve_entities=False, no_network=True, recover=True)
    drawing = etree.fromstring(svg, parser)
    etree.strip_elements(drawing, etree.Entity, with_tail=False)
    for element in drawing.iter(etree.Element):
        for name, value in element.items():
            if name.endswith("href") and not value.startswith(("#", "data:image/png")):
                del element.attrib[name]
    picture = vl_convert.svg_to_png(etree.tostring(drawing).decode(), ppi=72 * _SHARPNESS)
    return f"data:image/png;base64,{b64encode(picture).decode()}"


def _new(tag: str, *children: Element, **attributes: str) -> Element:
    element = html.Element(tag, {name.replace("_", "-"): x for name, x in attributes.items()})
    element.extend(children)
    return element


def _wrap_contents(element: Element, wrapper: Element) -> None:
    wrapper.text, element.text = element.text, None
    wrapper.extend(list(element))
    element.append(wrapper)


def _set_style(element: Element, style: str) -> None:
    """Pandoc takes a paragraph's style from a `div` around it."""
    wrapper = _new("div", custom_style=style)
    element.addprevious(wrapper)
    wrapper.append(element)


def _headings(root: Element) -> None:
    """The title is no heading in Word, so each level moves up. A fold's title becomes a heading."""
    for footer in root.iter("footer"):
        footer.classes.add("aside")
    for element in root.xpath("//main | //header | //footer | //details | //figure"):
        element.tag = "div"
    for heading in root.xpath("//h2[contains(@class, 'unseen')]"):
        heading.drop_tree()
    for heading in root.xpath("//h1 | //h2 | //h3 | //h4 | //summary"):
        etree.strip_tags(heading, "a")
        level = 2 if heading.tag == "summary" else int(heading.tag[1]) - 1
        if heading.xpath("ancestor::*[contains(@class, 'chart') or @class = 'commentary']"):
            heading.tag = "p"
            _wrap_contents(heading, _new("strong"))
        elif level:
            heading.tag = f"h{level + bool(heading.xpath('ancestor::section/ancestor::div[@id]'))}"
        else:
            heading.tag = "p"
            _set_style(heading, "Title")
    # A link leads to a section or nowhere: pandoc keeps no other anchor.
    for link in root.xpath("//a[not(starts-with(@href, 'http') or starts-with(@href, 'mailto:'))]"):
        if not root.xpath("//section[@id = $id]", id=link.get("href", "")[1:]):
            link.drop_tag()


def _inline(root: Element) -> None:
    for element in root.xpath("//p/span | //li/span | //li/a"):
        if not element.tail and element.getnext() is not None:  # the style sheet parted them
            element.tail = " "
    for status in root.find_class("status"):
        looks = (look for name, look in _STATUSES.items() if name in status.classes)
        style, sign = next(looks, ("Strong", ""))
        status.set("custom-style", style)
        status.text = f"{sign}\N{NO-BREAK SPACE}{status.text or ''}".lstrip()
    for small in root.xpath("//small"):
        follows_text = (small.getparent().text or "").strip() or small.getprevious() is not None
        cramped = "ancestor::*[self::th or self::td][not(contains(@class, 'figure'))]"
        crowded = "ancestor::table[@class = 'wide' or @class = 'dense']"
        if follows_text and small.xpath(f"{cramped} | {crowded}"):
            small.addprevious(_new("br"))
        small.tag = "span"
        small.set("custom-style", "Detail")
    for heading in root.xpath("//thead//th | //tr[@class = 'group']/th"):
        _wrap_contents(heading, _new("strong"))
    for cell in root.xpath("//*[self::td or self::th][contains(@class, 'count')]"):
        cell.set("align", "right")
        if cell.getnext() is not None and "count" not in cell.getnext().classes:
            cell.classes.add("before-text")
    for cell in root.xpath("//table[contains(@class, 'heat') or @class = 'matrix']//tr/*"):
        cell.set("align", "center" if cell.getprevious() is not None else "right")
    for working in root.xpath("//*[@class = 'working']/div"):
        working.tag, working.text = "span", f" {working.text or ''}"
    # An equation cannot wrap, so a long one gets a row of its own.
    for working in root.xpath("//td/*[@class = 'working'][.//math[string-length() > 32]]"):
        row = working.getparent().getparent()
        row.classes.add("group")
        row.addnext(_new("tr", _new("td", working, colspan=str(len(row)))))


def _table(rows: Sequence[Sequence[Element]], kind: str) -> Element:
    """A table with no heading, whose cells are these elements."""
    for cell in (cell for row in rows for cell in row):
        cell.tag, cell.tail = "td", None
    table = _new("table", _new("tbody", *(_new("tr", *row) for row in rows)))
    table.set("class", kind)
    return table


def _replace(old: Element, new: Element) -> None:
    new.tail = old.tail
    old.getparent().replace(old, new)


def _charts(root: Element) -> None:
    """Charts stand two abreast, each with its description for a screen reader."""
    for holder in root.xpath("//*[@role = 'img']"):
        for picture in holder.iter("img"):
            picture.set("alt", holder.get("aria-label", ""))
    for legend in root.find_class("legend"):
        legend.tag = "p"
        for entry in legend:
            entry.tag, entry.tail = "span", "\N{EM SPACE}"
            for swatch in entry.iter("img"):
                swatch.tail = "\N{NO-BREAK SPACE}" + (swatch.tail or "").lstrip()
    for charts in root.find_class("charts"):
        cells = charts.find_class("chart")
        if len(cells) == 1:
            cells.append(_new("div", *cells[0].findall("figcaption")))
        cells += [_new("div") for _ in range(len(cells) % 2)]
        _replace(charts, _table(list(zip(cells[::2], cells[1::2], strict=True)), "layout"))


def _grids(root: Element) -> None:
    """Lists that the style sheet lays out in columns become tables."""
    for tiles in root.find_class("tiles"):
        _replace(tiles, _table([tiles.findall(".//dt"), tiles.findall(".//dd")], "tiles"))
    for facts in root.xpath("//dl[dt][count(dt) = count(dd)]"):
        pairs = zip(facts.findall("dt"), facts.findall("dd"), strict=True)
        _replace(facts, _table(list(pairs), "facts"))
    for listing in root.xpath("//ul[@class = 'findings' or contains(@class, 'pressing')]"):
        rows = []
        for entry in listing.findall("li"):
            label = _new("div")
            if (entry.text or "").strip():
                label.text, entry.text = entry.text, None
            elif len(entry) > 1:
                entry.text, entry[0].tail = entry[0].tail, None
                label.append(entry[0])
            for code in label.iter("code"):
                code.addprevious(_new("br"))
            rows.append([label, entry])
        _replace(listing, _table(rows, "labelled") if rows else _new("div"))
    for line in root.find_class("signature"):
        _replace(line, _table([list(line)], "signature"))


def _paragraphs(root: Element) -> None:
    for caption in root.xpath("//figcaption"):
        caption.tag = "div"
        caption.set("custom-style", "Note" if caption.xpath("ancestor::td") else "Table Caption")
    # Pandoc gives a style of its own to any text that is in no paragraph.
    for holder in root.xpath("//section//li | //td//*[@custom-style = 'Note']"):
        if not holder.xpath("p | div | ul | ol"):
            _wrap_contents(holder, _new("p"))
        elif holder[-1].tail and holder[-1].tail.strip():
            last = _new("p")
            last.text, holder[-1].tail = holder[-1].tail, None
            holder.append(last)
    for contents in root.find_class("appendix-contents"):
        for each in [contents, *contents]:
            each.tag = "div"
    for name, style in _PARAGRAPH_STYLES.items():
        for element in root.find_class(name):
            _set_style(element, style)
    for byline in root.find_class("byline"):
        _wrap_contents(byline, _new("span", custom_style="Detail"))


def _lines(cell: Element) -> list[str]:
    """A cell's text, broken where the cell breaks it. A swatch counts as three letters."""
    markup = " ".join(html.tostring(cell, encoding="unicode").split())
    markup = re.sub("&[a-z]+;", "x", re.sub("<img[^>]*> ?", "xxx", markup))
    return [re.sub("<[^>]*>", "", line).strip() for line in re.split("<br>|</p>|</div>", markup)]


def _column_widths(root: Element) -> None:
    """Each column gets room for its longest word, and what is left by the length of its lines."""
    for table in root.iter("table"):
        rows = [row for row in table.xpath("tr | */tr") if not row.xpath("*[@colspan]")]
        least, most = list[float](), list[float]()
        for column in zip(*rows, strict=False):
            lines = [line for cell in column for line in _lines(cell)]
            body = [x for cell in column if not cell.xpath("ancestor::thead") for x in _lines(cell)]
            words = (word for line in lines for word in line.split())
            padding = 5 if "before-text" in column[0].classes else 3
            least.append(min(max(map(len, words), default=0), 45) + padding)
            most.append(max(least[-1], min(max(map(len, body), default=0), 110) + 3))
        room = _TEXT_WIDTH / 6  # in characters
        wanted = sum(most) - sum(least)
        given = min(1, max(0, room - sum(least)) / wanted) if wanted else 0
        widths = [low + given * (high - low) for low, high in zip(least, most, strict=True)]
        if {"layout", "signature", "tiles", "matrix"} & {*table.classes}:
            widths = [1] * len(widths)
        elif "formulas" in table.classes:
            widths = [22, 50, *[10] * (len(widths) - 2)]
        elif sum(widths) < room and not table.xpath("thead"):
            widths[-1:] = [room - sum(widths[:-1])] if widths else []
        shares = (f"width: {100 * width / sum(widths):.2f}%" for width in widths)
        table.insert(0, _new("colgroup", *(_new("col", style=share) for share in shares)))
