"""`${NAME}` references, and keeping their values and any password out of every output."""

import os
import re
from dataclasses import dataclass, field
from functools import partial
from typing import Any
from urllib.parse import quote, unquote

from evalpipe.config.values import Unquoted, infer_type, map_scalars
from evalpipe.errors import KeyPath, Problem

HIDDEN = "***"

_REFERENCE = re.compile(r"\$(\$?)\{([A-Za-z_]\w*)\}")
_SECRET_WORD = r"(?:password|passwd|pwd|secret|token|signature|credentials?|(?:api|access)[_-]?key)"
_SECRET_KEY = re.compile(rf"(?:.*_)?{_SECRET_WORD}", re.IGNORECASE)
_SECRET_VARIABLE = re.compile(r"PASS|PW|SECRET|TOKEN|KEY|CREDENTIAL", re.IGNORECASE)
_OPTION = re.compile(rf"(?:{_SECRET_WORD}|\bsig)=([^&;\s]+)", re.IGNORECASE)
# A password may hold an unescaped @ or /, so it runs to the last @.
_URL_PASSWORD = re.compile(r"://[^\s:/]*:(\S+)@")
_CONNECTION_PASSWORD = re.compile(r"^(?:[^:]*://)?[^:/]*:(?!//)(.+)@")
# Shorter values, such as a region or a seed, turn up by chance in text that has other origins.
_DISTINCTIVE_LENGTH = 6


@dataclass
class Environment:
    """The variables that a config used, and the texts that no output may show."""

    problems: list[Problem] = field(default_factory=list)
    _written: dict[KeyPath, tuple[str, str]] = field(default_factory=dict, repr=False)
    _masks: dict[str, str] = field(default_factory=dict, repr=False)

    def expand(self, value: Any, at: KeyPath = ()) -> Any:
        """A copy with each `${NAME}` replaced, remembering what was written and what to hide."""
        if isinstance(value, dict):
            return {name: self.expand(item, (*at, name)) for name, item in value.items()}
        if isinstance(value, list):
            return [self.expand(item, (*at, index)) for index, item in enumerate(value)]
        if not isinstance(value, str):
            return value
        expanded = _REFERENCE.sub(partial(self._look_up, at), value)
        shown = value
        for start, end in reversed(_passwords(value, at)):
            if not _REFERENCE.fullmatch(value[start:end]):
                shown = shown[:start] + HIDDEN + shown[end:]
        for start, end in _passwords(expanded, at):
            self._mask(expanded[start:end], HIDDEN)
        if _is_only_shown(at):
            return type(value)(shown)
        if shown != expanded:
            self._written[at] = (expanded, str(shown))
        return type(value)(expanded)

    def restore(self, stored: dict[str, Any]) -> None:
        """Put the references back into a dump of the expanded config, and hide its passwords."""
        for at, (expanded, shown) in self._written.items():
            if at[0] not in stored or _is_read_back(at):
                continue
            holder: Any = stored
            step: str | int = at[0]
            for below in at[1:]:
                if not _holds(holder[step], below):
                    break  # a shorthand moved the value, but not out of this key
                holder, step = holder[step], below
            holder[step] = map_scalars(holder[step], partial(_put_back, expanded, shown, at))

    def scrub(self, text: str) -> str:
        """Text that is safe to show: references in place of their values, and no password."""
        masks = dict(self._masks)
        for at, (expanded, shown) in self._written.items():
            if text == expanded and at[0] in ("title", "description", "card"):
                return shown
            if len(expanded) >= _DISTINCTIVE_LENGTH:
                masks[expanded] = shown
            elif "params" in at:
                masks[repr(expanded)] = repr(shown)
        if not masks:
            return text
        longest_first = sorted(masks, key=len, reverse=True)
        return re.sub("|".join(map(_pattern, longest_first)), lambda found: masks[found[0]], text)

    def _look_up(self, at: KeyPath, reference: re.Match[str]) -> str:
        escaped, name = reference.groups()
        if escaped:
            return reference[0][1:]
        if name not in os.environ:
            cure = f"Set it, or write $${{{name}}} for that very text."
            self.problems.append(Problem(f"The environment variable {name} is not set. {cure}", at))
            return reference[0]
        value = os.environ[name]
        if len(value) >= _DISTINCTIVE_LENGTH or _SECRET_VARIABLE.search(name):
            self._mask(value, reference[0])
        return value

    def _mask(self, secret: str, shown: str) -> None:
        if secret.strip() and not _REFERENCE.fullmatch(secret):
            for spelling in (secret, unquote(secret), quote(secret, safe=""), repr(secret)[1:-1]):
                self._masks.setdefault(spelling, shown)


def _passwords(text: str, at: KeyPath) -> list[tuple[int, int]]:
    """The spans of a value that hold a password or a token, in order and not overlapping."""
    if "params" in at and _SECRET_KEY.fullmatch(str(at[-1])):
        return [(0, len(text))]
    is_connection = at[0] in ("dataset", "samples") and at[-1] == "connection"
    if "://" not in text and not is_connection:
        return []
    pattern = _CONNECTION_PASSWORD if is_connection else _URL_PASSWORD
    spans: list[tuple[int, int]] = []
    for start, end in sorted(m.span(1) for p in (pattern, _OPTION) for m in p.finditer(text)):
        if spans and start <= spans[-1][1]:
            start, earlier_end = spans.pop()
            end = max(end, earlier_end)
        spans.append((start, end))
    return spans


def _pattern(secret: str) -> str:
    """A pattern for the secret. A short one matches only as a whole word, so text stays legible.

    Masking `postgres` inside `postgresql` would give that password away.
    """
    if len(secret) >= _DISTINCTIVE_LENGTH:
        return "postgres(?!ql)" if secret == "postgres" else re.escape(secret)
    before = r"(?<![^\W_])" if secret[0].isalnum() else ""
    after = r"(?![^\W_])" if secret[-1].isalnum() else ""
    return before + re.escape(secret) + after


def _is_only_shown(at: KeyPath) -> bool:
    """Whether the key is a name that goes straight into the results, and so is not expanded."""
    of_metric = (("metrics", "name"), ("metrics", "description"))
    return at[::2] in (("resampling", "name"), ("gates", "resampling"), *of_metric)


def _is_read_back(at: KeyPath) -> bool:
    """Whether the stored config keeps the key expanded, since `render` uses it again."""
    is_formula = at[0] == "metrics" and (len(at) == 2 or at[-1] in ("formula", "better"))
    return (
        is_formula or at[0] == "gates" or at[:2] in (("report", "sections"), ("report", "formats"))
    )


def _holds(holder: Any, step: str | int) -> bool:
    if isinstance(holder, list):
        return isinstance(step, int) and step < len(holder)
    return isinstance(holder, dict) and step in holder


def _put_back(expanded: str, shown: str, at: KeyPath, value: Any) -> Any:
    """The reference in place of its value. Of numbers, only parameters are replaced."""
    is_parameter = "params" in at or "search" in at
    same = value == expanded or (is_parameter and value == infer_type(Unquoted(expanded)))
    return shown if same else value
