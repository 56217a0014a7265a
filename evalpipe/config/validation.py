"""Checks values against the schema, in plain words, and keeps the parts that are sound."""

import re
from contextlib import suppress
from copy import deepcopy
from difflib import get_close_matches
from functools import reduce
from operator import getitem
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from evalpipe.config import divisions
from evalpipe.config.dataset import DatasetConfig, Read
from evalpipe.config.models import ModelConfig
from evalpipe.config.schema import Config, SplitConfig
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
_CUTOFF = "Cutoffs go under the top-level `thresholds`, as in {launch: {per_model: {mine: 0.3}}}."
# Keys that are natural guesses and no misspellings, by section.
_GUESSES = {
    ("dataset", "label"): "Did you mean 'target'?",
    ("models", "threshold"): _CUTOFF,
    ("models", "cutoff"): _CUTOFF,
}
# What takes the place of a faulty entry of each section, so that the others can still be checked.
_STAND_INS = {
    "models": {},
    "samples": {},
    "resampling": "none",
    "thresholds": 0.5,
    "metrics": "tp",
    "slices": "",
    "gates": {"metric": ""},
    "report": None,
}


def validate(values: dict[str, Any]) -> tuple[Config | None, list[Problem], list[KeyPath]]:
    """The config, its problems, and the paths of the faulty parts that it was built without."""
    config, faults = _attempt(values)
    if config:
        return config, [], []
    misspelt = {(*_path(fault)[:-1], _meant(fault)) for fault in faults}
    problems = [
        Problem(_message(fault), _as_written(values, _path(fault)))
        for fault in faults
        if fault["type"] != "missing" or _path(fault) not in misspelt
    ]
    values = deepcopy(values)
    unknown = [fault for fault in faults if fault["type"] == "extra_forbidden"]
    left_out = [at for fault in unknown if (at := _correct_key(values, fault))]
    faulty = [_as_written(values, _path(fault)) for fault in _attempt(values)[1]]
    left_out += [_leave_out(values, at) for at in faulty]
    return _attempt(values)[0], problems, left_out


def _attempt(values: dict[str, Any]) -> tuple[Config | None, list[ErrorDetails]]:
    try:
        return Config.model_validate(values), []
    except ValidationError as error:
        return None, error.errors(include_url=False)


def _correct_key(values: Any, fault: ErrorDetails) -> KeyPath:
    """Rename an unknown key to the one that was meant, or else remove it and return its path."""
    at = _path(fault)
    with suppress(LookupError, TypeError):  # a shorthand may have moved the key
        holder = reduce(getitem, at[:-1], values)
        value = holder.pop(at[-1])
        if (meant := _meant(fault)) and meant not in holder:
            holder[meant] = value
            return ()
    return at


def _leave_out(values: dict[Any, Any], at: KeyPath) -> KeyPath:
    """Take out a model's faulty key, a faulty entry, or else its section. Returns the path."""
    section = at[0]
    if section == "models" and len(at) > 2:
        values[section][at[1]].pop(at[2], None)  # gates still need to know if it is trained
        return at
    if len(at) > 1 and section in _STAND_INS and section in values:
        values[section][at[1]] = _STAND_INS[str(section)]
        return at
    values.pop(section, None)
    values.setdefault("dataset", {})
    return (section,)


def _path(fault: ErrorDetails) -> KeyPath:
    """The config key that a fault is about, without the steps that pydantic adds."""
    at = tuple(step for step in fault["loc"] if step not in (THEN.tag, ELSE.tag, "[key]"))
    is_column = at[0:3:2] in (("slices", "columns"), ("fairness", "columns"))
    return (*at[:2], "column", *at[3:]) if is_column else at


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


def _fields_at(at: KeyPath) -> dict[str, Any]:
    """The keys that the map at this path may have, in any of its forms."""
    fields, steps = _fields(Config), iter(at)
    for step in steps:
        if (info := fields.get(str(step))) and (forms := _sections(info.annotation)):
            written = (divisions.AS_WRITTEN.get(form, form) for form in forms)
            fields = {key: info for form in written for key, info in _fields(form).items()}
            if step in ("models", "samples", "thresholds", "metrics", "subject_to", "per_model"):
                next(steps, None)  # a name of the user's, which may look like a key
    return fields


def _keys(at: KeyPath) -> list[str]:
    return list(_fields_at(at))


def _meant(fault: ErrorDetails) -> str | None:
    """The key that an unknown one is a misspelling of."""
    if fault["type"] != "extra_forbidden":
        return None
    *above, name = _path(fault)
    return next(iter(get_close_matches(str(name).casefold(), _keys(tuple(above)), n=1)), None)


def _message(fault: ErrorDetails) -> str:
    at, kind, context = _path(fault), fault["type"], fault.get("ctx", {})
    if kind == "extra_forbidden" and not str(at[-1]).isprintable():
        return f"Unknown key: {str(at[-1])!r} holds an invisible character. Type it again."
    if kind == "extra_forbidden":
        cure = _GUESSES.get((str(at[0]), str(at[-1]))) or _home_of(at)
        return f"Unknown key. {cure or suggest(str(at[-1]), _keys(at[:-1]), shown=20)}"
    if kind == "dict_type" and at == ("metrics",):
        return "Every built-in metric is always computed. This key adds formulas: {name: formula}."
    if kind in ("list_type", "model_type") and at[0] == "gates" and len(at) <= 2:
        return "Write a list of gates, as in [{metric: recall, min: 0.8}]."
    if kind == "missing":
        return f"This key is required. {_fields_at(at[:-1])[str(at[-1])].description}"
    if kind == "literal_error":
        choices = re.findall(r"'([^']*)'", context["expected"])
        return f"{_shown(fault['input'], 'This')} is not valid here. " + suggest(
            str(fault["input"]), choices
        )
    if kind == "too_short":
        if fault["input"] and at[-1] == "target":
            return "A list names two or more tags. For one label column, leave out the brackets."
        has = "has only one entry" if fault["input"] else "is empty"
        return f"This {has}. Give at least {'two' if context['min_length'] > 1 else 'one entry'}."
    if kind == "model_type":
        return f"Expected a map with keys such as {', '.join(_keys(at)[:4])}, not {_given(fault)}."
    if kind == "float_parsing" and (share := re.fullmatch(r"(\d+\.?\d*) ?%", fault["input"])):
        budget = f" To flag that share of the rows, name a rule: `budget: {{top: {share[0]}}}`."
        is_cutoff = at[0] == "thresholds" and len(at) <= 2
        return f"Write {share[0]} as {float(share[1]) / 100:g}.{budget if is_cutoff else ''}"
    if kind in _EXPECTED:
        return f"Expected {_EXPECTED[kind].format(**context)}, not {_given(fault)}."
    return fault["msg"].removeprefix("Value error, ")


def _home_of(at: KeyPath) -> str | None:
    """A sentence on where a key belongs, if it is spelt right but indented wrong."""
    homes: dict[str, type[BaseModel]] = {
        "at the top level": Config,
        "under `dataset`": DatasetConfig,
        "under `dataset.read`": Read,
        "under `split`": SplitConfig,
        "under a model's name, in `models`": ModelConfig,
    }
    if get_close_matches(str(at[-1]), _keys(at[:-1]), cutoff=0.8):
        return None
    home = next((home for home, section in homes.items() if at[-1] in _fields(section)), None)
    return home and f"It belongs {home}."


def _shown(value: Any, otherwise: str) -> str:
    return repr(str(value)) if isinstance(value, str | int | float) else otherwise


def _given(fault: ErrorDetails) -> str:
    """The faulty value in words. Maps and lists are not quoted, since they may hold a password."""
    kinds = {dict: "a map", list: "a list", type(None): "nothing"}
    value = fault["input"]
    return _shown(value, kinds.get(type(value), f"a {type(value).__name__}"))
