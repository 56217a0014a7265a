"""A model's own record of its inputs: which columns it reads, and as what."""

import json
from collections import UserList
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any, Literal

import numpy as np
from sklearn.pipeline import Pipeline

from evalpipe.models.anatomy.parts import (
    booster_of,
    is_a,
    is_estimator,
    is_fitted,
    parts,
    receivers,
)

_ENCODERS = ("OneHotEncoder", "OrdinalEncoder", "TargetEncoder")
_VECTORIZERS = ("CountVectorizer", "HashingVectorizer")

_Sources = list[int | None]  # for each column of a step, the model's column that it still is


@dataclass(frozen=True)
class Takes:
    """A `level` goes to an encoder. A `category` must have pandas' type of that name."""

    kind: Literal["number", "level", "category", "text", "number or category"]
    levels: list[Any] | None = None
    gap: Any = np.nan  # how it expects a missing value to be written
    sure: bool = True  # false behind a step that may have changed the values


NUMBER = Takes("number")


@dataclass
class InputRecord:
    names: Sequence[str]
    takes: dict[int, Takes] = field(default_factory=dict)  # by position; absent if not known
    read: set[int] = field(default_factory=set)

    @property
    def is_whole(self) -> bool:
        return all(at in self.takes and self.takes[at].sure for at in self.read)


def record_of(estimator: Any, names: Sequence[str]) -> InputRecord:
    """`names` are the columns that it is given. An unfitted one records less."""
    record = InputRecord(names)
    _Tracer(record).follow(estimator, list(range(len(names))), names)
    return record


def own_names(estimator: Any) -> list[str] | None:
    for part in _entrance(estimator):
        if booster_of(part) == "catboost":
            names, unnamed = part.feature_names_ or [], "{}"
        else:
            names, unnamed = getattr(part, "feature_names_in_", None), "Column_{}"
        if names is not None and len(names):
            is_numbered = all(name == unnamed.format(at) for at, name in enumerate(names))
            return None if is_numbered and booster_of(part) else list(map(str, names))
    return None


def own_width(estimator: Any) -> int | None:
    for part in _entrance(estimator):
        # A CatBoost model loses `n_features_in_` when it is saved.
        if booster_of(part) == "catboost":
            return len(part.feature_names_ or ()) or None
        if width := getattr(part, "n_features_in_", None):
            return int(width)
    return None


def takes_prose(estimator: Any) -> bool:
    """Whether its input is one text for each row, and not a table."""
    return any(is_a(part, *_VECTORIZERS) for part in _entrance(estimator))


def _entrance(part: Any) -> Iterator[Any]:
    """The chain of parts down to the first that sees the input."""
    yield part
    inner = receivers(part)
    if isinstance(part, Pipeline) or is_a(part, "FeatureUnion"):
        steps = part.steps if isinstance(part, Pipeline) else part.transformer_list
        inner = [step for _, step in steps if is_estimator(step)]
    for first in inner[:1]:
        yield from _entrance(first)


@dataclass(frozen=True)
class _Tracer:
    record: InputRecord
    sure: bool = True
    gaps: dict[int, Any] = field(default_factory=dict)  # an imputer's marker, by column

    def follow(self, step: Any, given: _Sources, names: Sequence[str] = ()) -> _Sources | None:
        """Notes what a step takes its columns for. Returns its output; None if that is obscure."""
        if step is None or isinstance(step, str):
            return [] if step == "drop" else given
        if inner := receivers(step):
            return [self.follow(each, given, names) for each in inner][0]  # noqa: RUF015
        if isinstance(step, Pipeline):
            return self._in_turn([each for _, each in step.steps], given, names)
        if is_a(step, "FeatureUnion"):
            for _, branch in step.transformer_list:
                self._branch(branch, given, names)
            return []
        if is_a(step, "ColumnTransformer"):
            return self._routed(step, given, list(getattr(step, "feature_names_in_", names)))
        if hasattr(step, "fit_resample") or (is_a(step, "FunctionTransformer") and not step.func):
            return given
        if is_a(step, "SimpleImputer") and step.strategy not in ("mean", "median"):
            return self._imputed(step, given)
        # HistGradientBoostingClassifier encodes its categories with a ColumnTransformer.
        if (encoder := getattr(step, "_preprocessor", None)) and is_a(encoder, "ColumnTransformer"):
            self.follow(encoder, given, names)
        takes = _taken_as(step, len(given))
        self._note(given, takes)
        return None if takes is None else []

    def _note(self, given: _Sources, takes: Sequence[Takes] | None) -> None:
        self.record.read.update(at for at in given if at is not None)
        for at, each in zip(given, takes or (), strict=False):
            if at is None or (each.kind == "number" and not self.sure):
                continue
            if at in self.gaps and each.levels is not None:
                marker = self.gaps[at]
                each = replace(each, levels=[*each.levels, marker])
                each = replace(each, gap=None) if marker is None else each
            if self.record.takes.get(at, NUMBER).kind == "number":
                self.record.takes[at] = replace(each, sure=self.sure)

    def _in_turn(self, steps: list[Any], given: _Sources, names: Sequence[str]) -> _Sources | None:
        tracer, flowing = self, given
        for place, step in enumerate(steps):
            output = tracer.follow(step, flowing, names if flowing is given else ())
            if output is None:
                # A later step may still know the columns by name.
                later = own_names(steps[place + 1]) if steps[place + 1 :] else None
                ours = {self.record.names[at]: at for at in given if at is not None}
                tracer, output = replace(self, sure=False), [ours.get(n) for n in later or ()]
            flowing = output
        return flowing if tracer is self else None

    def _branch(self, step: Any, given: _Sources, names: Sequence[str]) -> _Sources:
        output = self.follow(step, given, names) or []
        self._note(output, None)
        return output

    def _routed(self, step: Any, given: _Sources, names: list[str]) -> _Sources | None:
        routes = getattr(step, "transformers_", None) or step.transformers
        places = [_places(columns, names, len(given)) for _, _, columns in routes]
        if any(each is None for each in places):
            self._note(given, None)
            return None
        if routes is step.transformers:
            rest = set(range(len(given))).difference(*filter(None, places))
            routes, places = [*routes, ("remainder", step.remainder, ())], [*places, sorted(rest)]
        output: _Sources = []
        for (name, branch, _), chosen in zip(routes, places, strict=True):
            named = [names[at] for at in chosen or () if names]
            passed = self._branch(branch, [given[at] for at in chosen or ()], named)
            span = getattr(step, "output_indices_", {}).get(name, slice(0, 0))
            width = span.stop - span.start
            output += passed if len(passed) == width else [None] * width
        return output

    def _imputed(self, step: Any, given: _Sources) -> _Sources:
        marker = step.missing_values
        self.gaps.update({at: marker for at in given if at is not None})
        if not hasattr(step, "statistics_") or step.keep_empty_features:
            return given
        return [at for at, fill in zip(given, step.statistics_, strict=False) if fill == fill]


def _places(columns: Any, names: list[str], width: int) -> list[int] | None:
    """A ColumnTransformer's choice of columns as positions; None if that cannot be told."""
    columns = columns.data if isinstance(columns, UserList) else columns
    if callable(columns):
        return None
    try:
        if isinstance(columns, slice):
            start = names.index(columns.start) if isinstance(columns.start, str) else columns.start
            stop = names.index(columns.stop) + 1 if isinstance(columns.stop, str) else columns.stop
            return list(range(width))[start : stop : columns.step]
        chosen = np.atleast_1d(np.asarray(columns, dtype=object)).tolist()
        if chosen and all(isinstance(each, bool | np.bool_) for each in chosen):
            return [range(width)[at] for at in np.flatnonzero(chosen)]
        position = {name: at for at, name in enumerate(names)}
        return [range(width)[position[c] if isinstance(c, str) else c] for c in chosen]
    except (LookupError, ValueError):
        return None


def _taken_as(step: Any, width: int) -> Sequence[Takes] | None:
    if library := booster_of(step):
        return _OF_BOOSTERS[library](step, width) if is_fitted(step) else None
    if is_a(step, *_VECTORIZERS):
        return [Takes("text")] * width
    if is_a(step, *_ENCODERS):
        known = [list(levels) for levels in getattr(step, "categories_", ())]
        return [_level(levels) for levels in known] or [Takes("level")] * width
    is_plain = type(step).__module__.startswith(("sklearn.", "imblearn."))
    is_plain &= not is_a(step, "FunctionTransformer", "DictVectorizer", "DummyClassifier")
    is_plain &= not any(isinstance(part, Pipeline) for part in parts(step))
    return [NUMBER] * width if is_plain else None


def _level(levels: list[Any]) -> Takes:
    knows_only_none = any(x is None for x in levels) and all(x == x for x in levels)
    return Takes("level", levels, None if knows_only_none else np.nan)


def _of_lightgbm(model: Any, width: int) -> Sequence[Takes]:
    booster = model.booster_
    known = booster.pandas_categorical or []
    places = booster.params.get("categorical_column") or booster.params.get("categorical_feature")
    if not known:
        return [NUMBER] * width
    # An ordered category has levels and yet no place among these.
    if not isinstance(places, list) or len(places) != len(known):
        return [Takes("number or category")] * width
    levels = dict(zip(sorted(places), known, strict=True))
    return [Takes("category", levels[at]) if at in levels else NUMBER for at in range(width)]


def _of_xgboost(model: Any, width: int) -> Sequence[Takes]:
    booster = model.get_booster()
    if "c" not in (kinds := booster.feature_types or ()) or not booster.feature_names:
        return [NUMBER] * width
    # `get_categories` would need pyarrow. Before XGBoost 3.1 the levels were not stored.
    trees = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]
    stored = trees.get("gbtree", trees)["model"].get("cats", {}).get("enc")
    if not stored:
        return [Takes("category") if kind == "c" else NUMBER for kind in kinds]
    return [Takes("category", _decoded(each)) if each["values"] else NUMBER for each in stored]


def _decoded(stored: dict[str, list[int]]) -> list[Any] | None:
    if "offsets" not in stored:
        return stored["values"]
    # It counts characters and stores bytes, which cuts other text short.
    if not all(0 <= byte < 128 for byte in stored["values"]):
        return None
    return [bytes(stored["values"][a:b]).decode() for a, b in pairwise(stored["offsets"])]


def _of_catboost(model: Any, width: int) -> Sequence[Takes]:
    kinds = dict.fromkeys(model.get_cat_feature_indices() or (), Takes("level"))
    kinds |= dict.fromkeys(model.get_text_feature_indices() or (), Takes("text"))
    return [kinds.get(at, NUMBER) for at in range(width)]


_OF_BOOSTERS = {"lightgbm": _of_lightgbm, "xgboost": _of_xgboost, "catboost": _of_catboost}
