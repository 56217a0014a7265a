"""A model's own record of its inputs: which columns it reads, and as what."""

import json
from collections import UserList
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Literal

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from evalpipe.models.anatomy.parts import (
    ENCODERS,
    VECTORIZERS,
    booster_of,
    is_a,
    is_estimator,
    is_fitted,
    parts,
    receivers,
)

_Sources = list[str | None]  # for each column of a step, the model's input that it still is


@dataclass(frozen=True)
class InputType:
    """What a model takes a column for. A `level` goes to an encoder, a `category` must have
    pandas' type of that name, and an `unknown` one goes to a step that records nothing."""

    kind: Literal["unknown", "number", "level", "category", "text", "number or category"]
    levels: list[Any] | None = None  # for an `unknown` one, those of an encoder further on
    missing_markers: tuple[Any, ...] = ()  # what an imputer on the way fills in


NUMBER, UNKNOWN = InputType("number"), InputType("unknown")


def input_types(estimator: Any, names: Sequence[str]) -> dict[str, InputType]:
    """The type of each of the columns `names` that the estimator reads, in that order."""
    found: dict[str, InputType] = {}
    _follow(estimator, list(names), found)
    return {name: found[name] for name in names if name in found}


def feature_names(estimator: Any) -> list[str] | None:
    """The names of the columns that it was fitted on, if it recorded any."""
    for part in input_chain(estimator):
        if booster_of(part) == "catboost":
            names, unnamed = part.feature_names_ or [], "{}"
        else:
            names, unnamed = getattr(part, "feature_names_in_", None), "Column_{}"
        if names is not None and len(names):
            is_numbered = all(name == unnamed.format(at) for at, name in enumerate(names))
            return None if is_numbered and booster_of(part) else list(map(str, names))
    return None


def feature_count(estimator: Any) -> int | None:
    """The number of columns that it was fitted on, if it recorded that."""
    for part in input_chain(estimator):
        # A CatBoost model loses `n_features_in_` when it is saved.
        if booster_of(part) == "catboost":
            return len(part.feature_names_ or ()) or None
        if count := getattr(part, "n_features_in_", None):
            return int(count)
    return None


def takes_prose(estimator: Any, is_offered_only_text: bool) -> bool:
    """Whether its input is one text for each row, and not a table."""
    *_, first = input_chain(estimator)
    # scikit-learn's own steps count the columns of any table that they are fitted on.
    if not is_fitted(estimator) or feature_count(estimator) or is_a(first, *VECTORIZERS):
        return is_a(first, *VECTORIZERS)
    has_vectorizer = any(is_a(part, *VECTORIZERS) for part in parts(estimator))
    return is_offered_only_text or (has_vectorizer and is_a(first, "FunctionTransformer"))


def input_chain(part: Any) -> Iterator[Any]:
    """The chain of parts down to the first that sees the input."""
    yield part
    inner = receivers(part)
    if isinstance(part, Pipeline) or is_a(part, "FeatureUnion"):
        steps = part.steps if isinstance(part, Pipeline) else part.transformer_list
        inner = [step for _, step in steps if is_estimator(step)]
    if inner:
        yield from input_chain(inner[0])


def _follow(step: Any, given: _Sources, found: dict[str, InputType]) -> _Sources:
    """Adds to `found` what a step takes its columns for, and returns its output's sources."""
    if step == "drop":
        return []
    if isinstance(step, Pipeline):
        for place, (_, each) in enumerate(step.steps):
            if not given:
                _follow_by_name(step[place:], found)
                break
            given = _follow(each, given, found)
        return given
    if inner := receivers(step) or [each for _, each in getattr(step, "transformer_list", ())]:
        outputs = [_follow(each, given, found) for each in inner]
        return [] if is_a(step, "FeatureUnion") else outputs[0]
    if is_a(step, "ColumnTransformer"):
        return _follow_routes(step, given, found)
    if is_a(step, "SimpleImputer") and step.strategy not in ("mean", "median"):
        marked = replace(UNKNOWN, missing_markers=(step.missing_values,))
        _note(found, given, [marked] * len(given))
        fills = getattr(step, "statistics_", [0] * len(given))  # it drops a column with none
        return [name for name, fill in zip(given, fills, strict=True) if fill == fill]
    is_identity = is_a(step, "FunctionTransformer") and not step.func
    if step is None or step == "passthrough" or is_identity or hasattr(step, "fit_resample"):
        _note(found, given, [UNKNOWN] * len(given))
        return given
    # HistGradientBoostingClassifier has no public record of its categories' levels.
    if is_a(encoder := getattr(step, "_preprocessor", None), "ColumnTransformer"):
        _follow(encoder, given, found)
    _note(found, given, _types_taken(step, len(given)))
    return []


def _note(found: dict[str, InputType], given: _Sources, types: Sequence[InputType]) -> None:
    """Record the columns' types. The first step that takes one for more than a number decides."""
    for name, new in zip(given, types, strict=False):
        old = found.get(name or "", UNKNOWN)
        if name and (old.kind == "unknown" or (old.kind == "number" and new.kind != "unknown")):
            found[name] = replace(new, missing_markers=old.missing_markers + new.missing_markers)


def _follow_by_name(rest: Pipeline, found: dict[str, InputType]) -> None:
    """Record the levels that an encoder knows by name, after a step that records nothing."""
    names = feature_names(rest)
    for name, later in input_types(rest, names).items() if names else ():
        if name in found and found[name].kind == "unknown":
            found[name] = replace(found[name], levels=later.levels)


def _follow_routes(step: Any, given: _Sources, found: dict[str, InputType]) -> _Sources:
    routes = getattr(step, "transformers_", None) or step.transformers
    names = list(getattr(step, "feature_names_in_", given))
    try:
        branches = [(name, each, _places(columns, names)) for name, each, columns in routes]
    except (LookupError, ValueError):
        _note(found, given, [UNKNOWN] * len(given))
        return []
    if routes is step.transformers:
        rest = set(range(len(given))).difference(*(places for *_, places in branches))
        branches.append(("remainder", step.remainder, sorted(rest)))
    output: _Sources = []
    for name, branch, places in branches:
        sources = [given[at] if at < len(given) else None for at in places]
        passed = _follow(branch, sources, found) if places else []
        span = getattr(step, "output_indices_", {}).get(name, slice(0, 0))
        width = span.stop - span.start
        output += passed if len(passed) == width else [None] * width
    return output


def _places(columns: Any, names: list[Any]) -> list[int]:
    """A ColumnTransformer's choice of columns as positions. Raises if that cannot be told."""
    if callable(columns):
        raise LookupError("a selector chooses only when it is fitted")
    places = pd.Series(range(len(names)), names)
    chosen = np.ravel(columns.data if isinstance(columns, UserList) else columns).tolist()
    ends = [columns.start, columns.stop] if isinstance(columns, slice) else chosen
    indexer = places.loc if any(isinstance(each, str) for each in ends) else places.iloc
    return list(indexer[columns if isinstance(columns, slice) else chosen])


def _types_taken(step: Any, width: int) -> Sequence[InputType]:
    if library := booster_of(step):
        return _OF_BOOSTERS[library](step, width) if is_fitted(step) else [UNKNOWN] * width
    if is_a(step, *VECTORIZERS):
        return [InputType("text")] * width
    if is_a(step, *ENCODERS):
        known = [InputType("level", list(levels)) for levels in getattr(step, "categories_", ())]
        return known or [InputType("level")] * width
    takes_numbers = (
        type(step).__module__.startswith(("sklearn.", "imblearn."))
        and not is_a(step, "FunctionTransformer", "DictVectorizer", "DummyClassifier")
        and not any(isinstance(part, Pipeline) for part in parts(step))
    )
    return [NUMBER if takes_numbers else UNKNOWN] * width


def _of_lightgbm(model: Any, width: int) -> Sequence[InputType]:
    booster = model.booster_
    known = booster.pandas_categorical or []
    places = booster.params.get("categorical_column") or booster.params.get("categorical_feature")
    if not known:
        return [NUMBER] * width
    # An ordered category has levels and yet no place among these.
    if not isinstance(places, list) or len(places) != len(known):
        return [InputType("number or category")] * width
    levels = dict(zip(sorted(places), known, strict=True))
    return [InputType("category", levels[at]) if at in levels else NUMBER for at in range(width)]


def _of_xgboost(model: Any, width: int) -> Sequence[InputType]:
    booster = model.get_booster()
    if "c" not in (kinds := booster.feature_types or ()) or not booster.feature_names:
        return [NUMBER] * width
    # Before XGBoost 3.1 the levels were not stored.
    trees = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]
    stored = trees.get("gbtree", trees)["model"].get("cats", {}).get("enc")
    if not stored:
        return [InputType("category") if kind == "c" else NUMBER for kind in kinds]
    return [InputType("category", _decoded(each)) if each["values"] else NUMBER for each in stored]


def _decoded(stored: dict[str, list[int]]) -> list[Any] | None:
    if "offsets" not in stored:
        return stored["values"]
    # It counts characters and stores bytes, which cuts other text short.
    if not all(0 <= byte < 128 for byte in stored["values"]):
        return None
    return [bytes(stored["values"][a:b]).decode() for a, b in pairwise(stored["offsets"])]


def _of_catboost(model: Any, width: int) -> Sequence[InputType]:
    kinds = dict.fromkeys(model.get_cat_feature_indices() or (), InputType("level"))
    kinds |= dict.fromkeys(model.get_text_feature_indices() or (), InputType("text"))
    return [kinds.get(at, NUMBER) for at in range(width)]


_OF_BOOSTERS = {"lightgbm": _of_lightgbm, "xgboost": _of_xgboost, "catboost": _of_catboost}
