"""Categories that the estimator encodes itself, and parameters that refer to columns."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from evalpipe.data.splits import Index
from evalpipe.errors import InputError, KeyPath, suggest
from evalpipe.metrics.arrays import Floats
from evalpipe.models.anatomy.parts import booster_of, is_a, own_params, trainable_parts
from evalpipe.models.conventions import in_library_type

_LISTS_CATEGORIES = ("cat_features", "categorical_feature", "categorical_features")
# One-hot columns would shift the places that these refer to, and hide the names.
_ABOUT_COLUMNS = (
    *_LISTS_CATEGORIES,
    *("enable_categorical", "monotone_constraints", "monotonic_cst", "interaction_constraints"),
    *("interaction_cst", "feature_weights", "feature_contri", "ignored_features"),
)
_UNSET = (None, False, "from_dtype", "auto")


def _native_parts(estimator: Any) -> list[Any]:
    parts = trainable_parts(estimator)
    return [p for p in parts if booster_of(p) or is_a(p, "HistGradientBoostingClassifier")]


def takes_categories(estimator: Any) -> bool:
    """Whether it holds an estimator that encodes categories itself."""
    return bool(_native_parts(estimator))


def _settings(estimator: Any, keys: Sequence[str]) -> Iterator[tuple[str, Any]]:
    for part in _native_parts(estimator):
        for key, value in own_params(part).items():
            if key in keys and not (isinstance(value, str | bool | None) and value in _UNSET):
                yield key, value


def refers_to_columns(estimator: Any) -> bool:
    """Whether a parameter that is set depends on the columns' names or positions."""
    return any(_settings(estimator, _ABOUT_COLUMNS))


def listed_categories(estimator: Any, features: Sequence[str], at: KeyPath) -> list[str]:
    """The features that its parameters call categories, by name, position or mask."""
    found = []
    for key, value in _settings(estimator, _LISTS_CATEGORIES):
        is_text = isinstance(value, str)
        items = value.removeprefix("name:").split(",") if is_text else np.atleast_1d(value).tolist()
        if all(isinstance(item, bool) for item in items):
            items = np.flatnonzero(items).tolist()
        by_position = {str(place): name for place, name in enumerate(features)}
        for item in map(str, items):
            if item not in features and item not in by_position:
                message = f"{item!r} is not a feature. {suggest(item, features)}"
                raise InputError(message, (*at, "params", key))
            found.append(item if item in features else by_position[item])
    return found


def with_categories(estimator: Any, frame: Any, at: KeyPath) -> Any:
    """A pandas frame with its text, and the columns that the parameters list, as categories."""
    listed = listed_categories(estimator, list(frame.columns), at)
    names = [name for name, kind in frame.dtypes.items() if kind.kind == "O" or name in listed]
    # CatBoost takes no missing category.
    text = frame[names].astype("string").fillna("").astype(object)
    return frame.assign(**text.astype("category"))


def declare_categories(estimator: Any, categories: Sequence[int]) -> None:
    """Tells each library, in its own way, which places hold categories."""
    for part in _native_parts(estimator):
        match booster_of(part):
            case "catboost":
                part.set_params(cat_features=in_library_type(part, categories, "cat_features"))
            case "xgboost":
                part.set_params(enable_categorical=bool(categories))
            case "lightgbm":
                # It goes by the columns' types, and would warn of the parameter.
                part._other_params.pop("categorical_feature", None)
            case _:
                part.set_params(categorical_features="from_dtype")


def as_named(values: Floats, places: Mapping[str, int], levels: Index) -> Any:
    """The features in their own order. The last columns hold codes, with so many `levels`."""
    columns: dict[str, Any] = {}
    for name, place in places.items():
        column: Any = values[:, place]
        if (nth := place - values.shape[1] + len(levels)) >= 0:
            # CatBoost takes no missing category, so an unseen one gets a level that no row has.
            unseen = int(levels[nth])
            column = pd.Categorical(
                np.where(column < 0, unseen, column).astype(int), range(unseen + 1)
            )
        plain = re.sub(r"""[\[\]<{}":,]""", "_", name)  # LightGBM and XGBoost refuse these
        columns[f"{plain}_{place}" if plain in columns else plain] = column
    return pd.DataFrame(columns)
