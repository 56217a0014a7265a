"""The config as it was written: its values, and the line that each came from."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from evalpipe.config.values import Unquoted
from evalpipe.errors import InputError, KeyPath, Problem

_DATA_SUFFIXES = {".csv", ".tsv", ".jsonl", ".parquet", ".xlsx", ".gz"}
MAX_BYTES = 1_000_000
MAX_DEPTH = 20
MAX_VALUES = 50_000

_UNQUOTED = "unquoted"
_YAML = "tag:yaml.org,2002:"
_NULLS = ("", "~", "null", "Null", "NULL")
_TOO_DEEP = f"The config nests more than {MAX_DEPTH} levels deep. Flatten it."
_TOO_MANY = f"The config holds more than {MAX_VALUES:,} values, aliases included. Shorten it."


class _Composer(yaml.BaseLoader):
    """Builds nodes only, guesses no type, and stops at the limits before they cost anything."""

    depth = 0
    count = 0

    def peek(self, index: int = 0) -> str:
        """The next character, for the scanner. Whatever looks like a space separates like one.

        Text pasted from a web page holds non-breaking spaces. Inside a value they are kept.
        """
        character: str = super().peek(index)
        return " " if unicodedata.category(character) == "Zs" else character

    def compose_node(self, parent: Any, index: Any) -> Any:
        """The next node, unless it is beyond the limits."""
        self.depth += 1
        self.count += 1
        if self.depth > MAX_DEPTH or self.count > 2 * MAX_VALUES:  # keys are nodes too
            problem = _TOO_DEEP if self.depth > MAX_DEPTH else _TOO_MANY
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=self.get_mark())
        node = super().compose_node(parent, index)
        self.depth -= 1
        return node


_Composer.add_implicit_resolver(_UNQUOTED, re.compile(""), None)


@dataclass
class RawConfig:
    """A config's values before they are checked, and where each key stands."""

    label: str = ""  # the file, as the user named it
    values: Any = None
    places: dict[KeyPath, str] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    _count: int = 0

    @classmethod
    def from_file(cls, path: Path) -> "RawConfig":
        """Parse a YAML file, keeping each key's line."""
        source = cls(str(path))
        try:
            with path.open("rb") as file:
                text = file.read(MAX_BYTES + 1)
        except OSError as error:
            raise source._fatal(f"Cannot read this config: {error.strerror}.") from None
        if path.suffix.lower() in _DATA_SUFFIXES:
            raise source._fatal(
                "This is a data file, not a config. `evalpipe init DATA` writes a config for one."
            )
        if len(text) > MAX_BYTES:
            raise source._fatal(
                f"A config may be {MAX_BYTES:,} bytes at most. Is this a data file? "
                "`evalpipe init DATA` writes a config for one."
            )
        source.values = source._parse(text, (), None)
        if not isinstance(source.values, dict):
            raise source._fatal(
                "A config is a YAML map with the keys `dataset` and `models`. "
                "`evalpipe init DATA` writes one for a data file."
            )
        return source

    @classmethod
    def from_mapping(cls, mapping: Mapping[str, Any]) -> "RawConfig":
        """Copy a Python mapping, within the same limits as a file."""
        source = cls()
        source.values = source._copy(mapping, ())
        return source

    def place(self, at: KeyPath) -> str:
        """Where the key is written or, for one that is absent, the nearest key above it."""
        above = (at[:length] for length in range(len(at), 0, -1))
        return next((self.places[path] for path in above if path in self.places), self.label)

    def override(self, assignment: str) -> None:
        """Apply one `key.path=value`. A list takes a position, or its length to append."""
        dotted, equals, text = assignment.partition("=")
        if not (equals and dotted):
            raise self._fatal("Write an override as key.path=value, as in seed=1.", "--set")
        holder, at = self.values, KeyPath()
        rest = dotted.strip()
        while True:
            step, rest = _next_step(holder, rest)
            if step is None:
                cure = f"Give a position from 0 to {len(holder)}, or set the whole list."
                raise InputError([Problem(f"This is a list. {cure}", at, "--set")])
            at = (*at, step)
            if isinstance(holder, list) and step == len(holder):
                holder.append(None)
            if not rest:
                break
            below = holder[step] if isinstance(holder, list) else holder.get(step)
            if not isinstance(below, dict | list):
                below = holder[step] = [] if rest.partition(".")[0] == "0" else {}
                self.places[at] = "--set"
            holder = below
        self.places = {path: place for path, place in self.places.items() if path[: len(at)] != at}
        self.places[at] = "--set"
        text = text.strip()
        # Only brackets and quotes need YAML: a colon or a # in a title is just text.
        if text.startswith(("[", "{", "'", '"')):
            holder[step] = self._parse(text, at, "--set")
        elif text in _NULLS and "params" not in at[:-1]:
            holder[step] = None
            del holder[step]
        else:
            holder[step] = Unquoted(text)

    def _fatal(self, message: str, place: str | None = None) -> InputError:
        problem = Problem(message, location=place or self.label, shared=message)
        return InputError([*self.problems, problem])

    def _parse(self, text: bytes | str, at: KeyPath, place: str | None) -> Any:
        try:
            node = yaml.compose(text, _Composer)
        except yaml.MarkedYAMLError as error:
            line = f"{self.label}:{error.problem_mark.line + 1}" if error.problem_mark else None
            raise self._fatal(_syntax_message(error), place or line) from None
        except yaml.YAMLError:
            raise self._fatal("This is not UTF-8 text. Save the config as UTF-8.", place) from None
        return node and self._build(node, at, place)

    def _enter(self, at: KeyPath) -> None:
        self._count += 1
        if len(at) > MAX_DEPTH or self._count > MAX_VALUES:
            raise self._fatal(_TOO_DEEP if len(at) > MAX_DEPTH else _TOO_MANY, self.place(at))

    def _copy(self, value: Any, at: KeyPath) -> Any:
        self._enter(at)
        if isinstance(value, Mapping):
            return {name: self._copy(item, (*at, name)) for name, item in value.items()}
        if isinstance(value, list | tuple):
            return [self._copy(item, (*at, index)) for index, item in enumerate(value)]
        return str(value) if isinstance(value, Path) else value

    def _line(self, node: yaml.Node) -> str:
        return f"{self.label}:{node.start_mark.line + 1}"

    def _build(self, node: yaml.Node, at: KeyPath, place: str | None) -> Any:
        self._enter(at)
        if node.tag.removeprefix(_YAML) not in (_UNQUOTED, "str", "int", "float", "map", "seq"):
            raise self._fatal(
                "A config takes no YAML tags. Remove the tag, or quote text that starts with `!`.",
                place or self._line(node),
            )
        if isinstance(node, yaml.ScalarNode):
            return node.value if node.tag == f"{_YAML}str" else Unquoted(node.value)
        built: dict[Any, Any] = {}
        is_list = isinstance(node, yaml.SequenceNode)
        entries = (
            ((index, item, item) for index, item in enumerate(node.value))
            if is_list
            else self._entries(node, at, 0)
        )
        for name, name_node, item in entries:
            if name not in built:
                self.places[(*at, name)] = place or self._line(name_node)
                value = self._build(item, (*at, name), place)
                # In a list, `null` may be meant as text: `null_values: [NULL]`.
                is_null = not is_list and isinstance(value, Unquoted) and value in _NULLS
                built[name] = None if is_null else value
        return list(built.values()) if is_list else built

    def _entries(
        self, node: yaml.Node, at: KeyPath, merges: int
    ) -> Iterator[tuple[str, yaml.Node, yaml.Node]]:
        """A map's entries, with those merged in by `<<` where it stands."""
        self._enter((*at, *["<<"] * merges))
        if not isinstance(node, yaml.MappingNode):
            raise self._fatal("`<<` merges a map, or a list of maps.", self._line(node))
        first_lines: dict[str, int] = {}
        for name, _ in node.value:
            if not isinstance(name, yaml.ScalarNode):
                raise self._fatal("A key is plain text, not a list or map.", self._line(name))
            if name.value in first_lines:
                message = f"Duplicate key: it is also on line {first_lines[name.value]}. Keep one."
                self.problems.append(Problem(message, (*at, name.value), self._line(name)))
            first_lines.setdefault(name.value, name.start_mark.line + 1)
        for name, item in node.value:
            if name.value != "<<":
                yield name.value, name, item
                continue
            for merged in item.value if isinstance(item, yaml.SequenceNode) else [item]:
                for entry in self._entries(merged, at, merges + 1):
                    self._enter(at)
                    if entry[0] not in first_lines:
                        yield entry


def _next_step(holder: Any, dotted: str) -> tuple[Any, str]:
    """The first key of a dotted path and the rest. A key that exists may hold dots, as 0.5 does."""
    first, _, rest = dotted.partition(".")
    if isinstance(holder, list):
        return (int(first) if first.isdecimal() and int(first) <= len(holder) else None), rest
    matches = [name for name in holder if f"{dotted}.".startswith(f"{name}.")]
    name = max(matches, key=lambda name: len(str(name)), default=first)
    return name, dotted[len(str(name)) + 1 :]


def _syntax_message(error: yaml.MarkedYAMLError) -> str:
    """A YAML error in plain words. PyYAML's own quotes the line, which may hold a password."""
    problem = error.problem or ""
    if problem in (_TOO_DEEP, _TOO_MANY):
        return problem
    cures = {
        "'\\t'": "Indent with spaces, not tabs.",
        "but got '{'": "Inside braces or brackets, put quotes round text that holds ${NAME}.",
        "escape": "Use single quotes round text with backslashes.",
        "another document": "One file is one report: remove the `---`.",
    }
    cure = next(
        (cure for sign, cure in cures.items() if sign in problem),
        "Check the indentation and brackets, and quote text that holds `: ` or starts with a sign.",
    )
    start = f" from line {error.context_mark.line + 1}" if error.context_mark else ""
    context = f" ({error.context}{start})" if error.context else ""
    return f"Not valid YAML: {problem}{context}. {cure}"
