"""MathML with the structure that a Word equation needs, and that a browser does without."""

from typing import Any

from lxml import html

_SCRIPTED = ("msub", "msup", "msubsup", "munder", "munderover")
_ENDS_A_TERM = ("+", "−", "=", ",", ")")


def restructure(math: Any) -> None:
    """Make words of letters, and mark what each pair of brackets and each sum encloses."""
    math.attrib.pop("display", None)
    for word in math.xpath(".//mrow[mi][not(*[not(self::mi[@mathvariant = 'normal'])])]"):
        letters = word.text_content()
        word.clear(keep_tail=True)
        word.tag, word.text = "mtext", letters
    for operator in math.iter("mo"):
        text = operator.text or ""
        if text.isalpha():  # such as "ln"
            operator.tag, operator.text = "mtext", f"\N{THIN SPACE}{text}\N{THIN SPACE}"
        elif text in ("+", "−") and operator.getnext() is None:  # a subscript
            operator.tag = "mtext"
    for row in list(math.iter("mrow", "msqrt")):
        _group_brackets(row)
    for row in list(math.iter("mrow", "msqrt")):
        _group_summands(row)


def _base(element: Any) -> Any:
    return element[0] if element.tag in _SCRIPTED and len(element) else element


def _group_brackets(row: Any) -> None:
    """A power that is written on a closing bracket goes on all that the brackets hold."""
    opened = []
    for element in list(row):
        bracket = _base(element)
        if element.tag == "mo" and element.text == "(":
            opened.append(element)
        elif bracket.tag == "mo" and bracket.text == ")" and opened:
            group = html.Element("mrow")
            group.extend(row[row.index(opened.pop()) : row.index(element)])
            bracket.addprevious(group)
            group.append(bracket)
            group[0].attrib.clear()
            bracket.attrib.clear()


def _group_summands(row: Any) -> None:
    for element in reversed(list(row)):
        if element.tag in _SCRIPTED and _base(element).text == "∑":
            summand = html.Element("mrow")
            for following in list(element.itersiblings()):
                if following.text in _ENDS_A_TERM:
                    break
                summand.append(following)
            element.addnext(summand)
