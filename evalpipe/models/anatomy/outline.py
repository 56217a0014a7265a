"""An estimator in words: its steps, and the parameters that differ from their defaults."""

import re
from collections import UserList
from collections.abc import Iterator
from typing import Any

import numpy as np

from evalpipe.errors import shortened
from evalpipe.models.anatomy.parts import (
    booster_of,
    children,
    is_a,
    is_estimator,
    is_member_list,
    own_params,
    parameters,
    parts,
    receivers,
)
from evalpipe.results.document import ModelStep

_LONGEST_VALUE = 60
_HOUSEKEEPING = ("allow_writing_files", "thread_count", "n_jobs", "verbose")


def describe(estimator: Any) -> str:
    """The estimator on one line: its parameters, or the names of the estimators in it."""
    inner = [type(part).__name__ for part in parts(estimator)[1:]]
    return f"{type(estimator).__name__} of {', '.join(inner)}" if inner else _call(estimator)


def steps_of(estimator: Any) -> list[ModelStep]:
    """The estimators nested in it, as the rows of an outline."""
    steps = list(_below(estimator, 0))
    if not steps or _call(estimator).endswith("()"):
        return steps
    return [ModelStep(depth=0, name="model", description=_call(estimator)), *_below(estimator, 1)]


def _below(part: Any, depth: int) -> Iterator[ModelStep]:
    inner = list(children(part))
    if is_a(part, "BaseSearchCV"):
        inner = [("estimator", receivers(part)[0], None)]
    elif is_a(part, "ColumnTransformer") and hasattr(part, "transformers_"):
        chosen = {name: columns for name, _, columns in part.transformers_}
        inner = [(name, child, chosen.get(name)) for name, child, _ in inner]
    for name, child, columns in inner:
        description = _call(child) if is_estimator(child) else str(child)
        yield ModelStep(depth=depth, name=name, description=description, columns=_named(columns))
        if is_estimator(child):
            yield from _below(child, depth + 1)


def _named(columns: Any) -> list[str]:
    if columns is None or callable(columns):
        return []
    columns = columns.data if isinstance(columns, UserList) else columns
    return [str(each) for each in np.atleast_1d(np.asarray(columns, dtype=object))]


def _call(part: Any) -> str:
    declared, is_booster = parameters(type(part)), booster_of(part) is not None
    changed = [
        f"{key}={_written(value)}"
        for key, value in sorted(own_params(part).items())
        if not (is_estimator(value) or is_member_list(value))
        if repr(value) != repr(declared[key].default if key in declared else None)
        if not (is_booster and key in _HOUSEKEEPING)
    ]
    return f"{type(part).__name__}({', '.join(changed)})"


def _written(value: Any) -> str:
    # An address in memory would make two runs of one config differ.
    text = getattr(value, "__name__", None) or re.sub(r" at 0x\w+", "", repr(value))
    return shortened(" ".join(text.split()), _LONGEST_VALUE)
