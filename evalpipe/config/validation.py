"""Checks values against the schema, in plain words, and keeps the parts that are sound."""

import re
from copy import deepcopy
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from evalpipe.config import schema
from evalpipe.config.schema import Config
from evalpipe.config.values import ELSE, THEN
from evalpipe.errors import KeyPath, Problem, suggest

_EXPECTED = {
    "string_type": "text",
    "int_type": "a whole number",
    "int_parsing": "a whole number",
    "int_from_float": "a whole number",
    "float_type": "a number",
    "float_parsing": "a number such as 0.25",
    "finite_number": "a finite number",
    "bool_type": "true or false",
    "bool_parsing": "true or false",
    "list_type": "a list, as in [a, b]",
    "dict_type": "a map, as in {{name: value}}",
    "greater_than": "a number above {gt}",
    "greater_than_equal": "a number from {ge} up",
    "less_than": "a number below {lt}",
    "less_than_equal": "a number up to {le}",
}
_ROUNDS = 6  # removing a key can make the map above it faulty in turn


@dataclass
class Validation:
    config: Config | None = None  # with problems: what is left without the faulty parts, if any
    problems: list[Problem] = field(default_factory=list)
    removed: list[KeyPath] = field(default_factory=list)


def validate(values: dict[str, Any]) -> Validation:
    result = Validation()
    values = deepcopy(values)
    for _ in range(_ROUNDS):
        try:
            result.config = Config.model_validate(values)
            break
        except ValidationError as error:
            faults = error.errors(include_url=False)
        misspelt = {(*_path(fault)[:-1], _meant(fault)) for fault in faults}
        faults = [f for f in faults if f["type"] != "missing" or _path(f) not in misspelt]
        result.problems = result.problems or [
            Problem(_message(fault), _as_written(values, _path(fault))) for fault in faults
        ]
        result.removed += [at for fault in reversed(faults) if (at := _mend(values, fault))]
    return result


def _path(fault: ErrorDetails) -> KeyPath:
    at = tuple(step for step in fault["loc"] if step not in (THEN.tag, ELSE.tag, "[key]"))
    return (*at[:2], "column", *at[3:]) if at[::2][:2] == ("slices", "columns") else at


def _as_written(values: Any, at: KeyPath) -> KeyPath:
    """The path without the steps that only exist once a shorthand is written out."""
    for depth, step in enumerate(at):
        if isinstance(values, list) and isinstance(step, int) and step < len(values):
            values = values[step]
        elif not isinstance(values, dict):
            return at[:depth]
        else:
            values = values.get(step, {})
    return at


def _sections(annotation: Any) -> list[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return [annotation]
    return [section for part in get_args(annotation) for section in _sections(part)]


def _fields(section: type[BaseModel]) -> dict[str, Any]:
    return {info.alias or name: info for name, info in section.model_fields.items()}


def _section_at(at: KeyPath) -> type[BaseModel]:
    """The schema of the map at this path."""
    section: type[BaseModel] = Config
    steps = iter(at)
    for step in steps:
        info = _fields(section).get(str(step))
        if info and (below := _sections(info.annotation)):
            section = below[0]
            if step in ("models", "thresholds", "metrics", "subject_to", "per_model"):
                next(steps, None)  # a name of the user's, which may look like a key
    return schema.BinnedSlice if section is schema.Slice else section


def _keys(at: KeyPath) -> list[str]:
    return list(_fields(_section_at(at)))


def _meant(fault: ErrorDetails) -> str | None:
    """The key that an unknown one is a misspelling of."""
    if fault["type"] != "extra_forbidden":
        return None
    *above, name = _path(fault)
    return next(iter(get_close_matches(str(name).casefold(), _keys(tuple(above)), n=1)), None)


def _message(fault: ErrorDetails) -> str:
    at, kind, context = _path(fault), fault["type"], fault.get("ctx", {})
    if kind == "extra_forbidden":
        return f"Unknown key. {_home_of(at) or suggest(str(at[-1]), _keys(at[:-1]), shown=20)}"
    if kind == "missing":
        return f"This key is required. {_fields(_section_at(at[:-1]))[str(at[-1])].description}"
    if kind == "literal_error":
        choices = re.findall(r"'([^']*)'", context["expected"])
        return f"{_shown(fault['input'], 'This')} is not valid here. " + suggest(
            str(fault["input"]), choices
        )
    if kind == "too_short":
        return "This is empty. Give at least one entry."
    if kind == "model_type":
        return f"Expected a map with keys such as {', '.join(_keys(at)[:4])}, not {_given(fault)}."
    if kind == "float_parsing" and (share := re.fullmatch(r"(\d+\.?\d*) ?%", fault["input"])):
        budget = f" To flag that share of the rows, name a rule: `budget: {{top: {share[0]}}}`."
        is_cutoff = at[0] == "thresholds" and len(at) <= 2
        return f"Write {share[0]} as {float(share[1]) / 100:g}.{budget * is_cutoff}"
    if kind in _EXPECTED:
        return f"Expected {_EXPECTED[kind].format(**context)}, not {_given(fault)}."
    return fault["msg"].removeprefix("Value error, ")


def _home_of(at: KeyPath) -> str | None:
    """Where a key belongs that is spelt right but indented wrong."""
    homes: dict[str, type[BaseModel]] = {
        "at the top level": Config,
        "under `dataset`": schema.DatasetConfig,
        "under `dataset.read`": schema.Read,
        "under `split`": schema.SplitConfig,
        "under a model's name, in `models`": schema.ModelConfig,
    }
    if get_close_matches(str(at[-1]), _keys(at[:-1]), cutoff=0.8):
        return None
    home = next((home for home, section in homes.items() if at[-1] in _fields(section)), None)
    return home and f"It belongs {home}."


def _shown(value: Any, otherwise: str) -> str:
    return repr(str(value)) if isinstance(value, str | int | float) else otherwise


def _given(fault: ErrorDetails) -> str:
    """Maps and lists are not quoted: they may hold a password."""
    kinds = {dict: "a map", list: "a list", type(None): "nothing"}
    value = fault["input"]
    return _shown(value, kinds.get(type(value), f"a {type(value).__name__}"))


def _mend(values: Any, fault: ErrorDetails) -> KeyPath:
    """Correct a misspelt key, or else remove the faulty part and return its path."""
    at = _as_written(values, _path(fault))
    holder = values
    for depth, step in enumerate(at):
        if isinstance(holder, dict) and step not in holder:
            return ()
        below = holder[step]
        is_last = depth == len(at) - 1
        if is_last and (meant := _meant(fault)) and meant not in holder:
            holder[meant] = holder.pop(step)
            return ()
        if is_last or (isinstance(below, dict) and at[depth + 1] not in below):
            if isinstance(holder, list):
                del holder[int(step) :]  # so that no later item changes position
            else:
                del holder[step]
            return at[: depth + 1]
        holder = below
    return ()
