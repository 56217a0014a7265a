"""Findings' codes, for a reader who does not know them."""

from evalpipe.checks.catalogue import CODES

_MEANINGS = {code.name: code.looks_for for code in CODES}


def meaning_of(code: str) -> str:
    """What a code's check looks for. A code that another release wrote stands for itself."""
    return _MEANINGS.get(code, code)


def named(code: str) -> str:
    """A finding's meaning, with the code by which a config or a waiver knows it."""
    return f"“{meaning_of(code)}” ({code})"
