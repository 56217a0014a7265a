"""How much of a printed page a text takes, so that the first page can be worded to fit on one.

The sizes are those of the style sheet's print rules, in CSS pixels, and err on the large side.
"""

import math
from typing import NamedTuple
from unicodedata import east_asian_width

PAGE_WIDTH, PAGE_HEIGHT = 680, 990  # A4, less the margins
_LETTER_WIDTHS = {"thin": 0.3, "usual": 0.57, "capital": 0.75, "wide": 1.0}  # in ems


class PrintedText(NamedTuple):
    """A paragraph, or one cell of a table."""

    text: str
    size: float
    indent: float = 0  # the part of the page's width that it cannot use
    gap: float = 4  # the space around it


def _width(text: str) -> float:
    def kind(letter: str) -> str:
        if east_asian_width(letter) in "WF":
            return "wide"
        if letter in " .,:;()fijlrt":
            return "thin"
        return "capital" if letter.isupper() or letter in "%@mw" else "usual"

    return sum(_LETTER_WIDTHS[kind(letter)] for letter in text)


def height(block: PrintedText, scale: float) -> float:
    """The height of a block that is printed at this scale."""
    if not block.text:
        return 0
    room = (PAGE_WIDTH / scale - block.indent) / block.size
    lines = sum(max(math.ceil(_width(each) / room), 1) for each in block.text.split("\n"))
    return (lines * block.size * 1.35 + block.gap) * scale
