"""Joins, cases and cleans the pieces of a sentence."""

import re

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def joined(*sentences: str | None) -> str:
    """The sentences that are not empty, with a space between them."""
    return " ".join(filter(None, sentences))


def uncapitalised(text: str) -> str:
    """The text with a small first letter, to go on from another clause."""
    return text[:1].lower() + text[1:]


def capitalised(text: str) -> str:
    """The text with a capital first letter, and the rest unchanged."""
    return text[:1].upper() + text[1:]


def in_quotes(text: str) -> str:
    """The text with quotation marks around the config keys that it has in backticks."""
    return re.sub("`([^`]+)`", r"“\1”", text)


def printable(text: str, mark: str = "\N{REPLACEMENT CHARACTER}") -> str:
    """The text with a mark for each character that XML, and so SVG and Word, cannot hold."""
    return _NOT_XML.sub(mark, text)
