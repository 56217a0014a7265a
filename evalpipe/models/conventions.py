"""Where libraries depart from scikit-learn's conventions, or from what a config means."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

from sklearn.base import clone
from sklearn.frozen import FrozenEstimator

from evalpipe.errors import KeyPath
from evalpipe.models.anatomy.parts import (
    booster_of,
    is_a,
    is_estimator,
    own_params,
    parts,
    trainable_parts,
)
from evalpipe.models.classes import by_code

# Libraries take each of these to be about whichever class is numbered 1.
_ABOUT_THE_POSITIVE = (
    *("scale_pos_weight", "monotone_constraints", "monotone_constraint", "monotonic_cst"),
    *("pos_bagging_fraction", "neg_bagging_fraction", "base_score", "threshold", "scoring"),
)
# These take a seed, but reach the same fit from any.
_ONE_OPTIMUM = ("LogisticRegression", "RidgeClassifier", "LinearSVC")
# For each booster: a default, unless any of these synonyms is set.
_DEFAULTS: dict[str, dict[tuple[str, ...], object]] = {
    "lightgbm": {("n_jobs", "num_threads", "num_thread", "nthread", "nthreads"): 1},
    "xgboost": {("n_jobs", "nthread"): 1},
    "catboost": {
        ("thread_count",): 1,
        ("allow_writing_files",): False,
        ("verbose", "silent", "logging_level"): False,
    },
}


class _Kept:
    """A value that `deepcopy` leaves alone, or `clone` would take CatBoost's copy for a change."""

    def __deepcopy__(self, memo: Any) -> Self:
        return self


class _KeptList(_Kept, list[Any]): ...


class _KeptDict(_Kept, dict[Any, Any]): ...


def in_library_type(part: Any, value: Any, key: str) -> Any:
    """A parameter's value in the type that this estimator's library needs."""
    library = booster_of(part)
    if library == "catboost" and isinstance(value, list | tuple | dict):
        return (_KeptDict if isinstance(value, dict) else _KeptList)(value)
    if library == "xgboost" and key == "monotone_constraints" and isinstance(value, list):
        return tuple(value)
    return value


def unfitted_copy(value: Any) -> Any:
    """`clone`, for estimators that may hold CatBoost's."""
    if type(value) in (list, tuple):
        return type(value)(map(unfitted_copy, value))
    is_plain = isinstance(value, FrozenEstimator) or not is_estimator(value)
    if is_plain or not any(map(booster_of, parts(value))):
        return clone(value, safe=False)
    params = own_params(value).items()
    return type(value)(
        **{key: in_library_type(value, unfitted_copy(item), key) for key, item in params}
    )


def seeded(estimator: Any, seed: int) -> Any:
    """Seeds each part that has no seed. Boosters get one thread, and CatBoost writes no files."""
    for part in trainable_parts(estimator):
        params, library = own_params(part), booster_of(part)
        defaults = dict(_DEFAULTS.get(library or "", {}))
        if library:
            defaults["random_state", "random_seed", "seed"] = seed
        elif "random_state" in params:
            defaults[("random_state",)] = seed
        unset = {
            keys[0]: x for keys, x in defaults.items() if all(params.get(k) is None for k in keys)
        }
        if unset:
            part.set_params(**unset)
        # Until this default is spelt out, it has no `predict_proba`.
        if is_a(part, "StackingClassifier") and part.final_estimator is None:
            from sklearn.linear_model import LogisticRegression

            part.set_params(final_estimator=LogisticRegression())
    return estimator


def trains_at_random(estimator: Any) -> bool:
    """Whether another seed may give another fit: some part takes one, and is not convex."""
    return any(
        booster_of(part) or "random_state" in own_params(part)
        for part in trainable_parts(estimator)
        if not is_a(part, *_ONE_OPTIMUM)
    )


def positive_class_parameters(estimator: Any) -> list[str]:
    """The names of the parameters that are set, and that refer to the positive class."""
    return [
        key
        for part in trainable_parts(estimator)
        if hasattr(part, "predict")
        for key, value in own_params(part).items()
        if key in _ABOUT_THE_POSITIVE and value is not None
        if key != "scoring" or is_a(part, "BaseSearchCV", "TunedThresholdClassifierCV")
    ]


def code_classes(estimator: Any, classes: Sequence[str], at: KeyPath) -> None:
    """Turns the names of classes in its parameters into the numbers that it is trained on."""
    for part in trainable_parts(estimator):
        for key, value in own_params(part).items():
            where = (*at, "params", key)
            if key in ("class_weight", "class_weights") and isinstance(value, Mapping):
                coded = by_code(value, classes, where)
                if booster_of(part) == "catboost":
                    part.set_params(
                        **{key: _KeptList(coded.get(k, 1) for k in range(len(classes)))}
                    )
                else:
                    part.set_params(**{key: coded})
            elif key == "pos_label" and value is not None:
                part.set_params(pos_label=next(iter(by_code({value: None}, classes, where))))
