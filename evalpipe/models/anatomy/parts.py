"""The estimators inside an estimator."""

import inspect
from collections.abc import Iterator
from typing import Any

from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

BOOSTERS = ("xgboost", "lightgbm", "catboost")
ENCODERS = ("OneHotEncoder", "OrdinalEncoder", "TargetEncoder")
VECTORIZERS = ("CountVectorizer", "HashingVectorizer")
# These hand their input, unchanged, to the estimators inside them.
_ENSEMBLES = {"VotingClassifier", "StackingClassifier", "OneVsRestClassifier", "OneVsOneClassifier"}
_WRAPPERS = {"BaseSearchCV", "BaseThresholdClassifier", "CalibratedClassifierCV"}


def is_a(part: Any, *names: str) -> bool:
    """`isinstance` by the name of a scikit-learn class, which spares importing its module."""
    kinds = type(part).__mro__
    return any(k.__name__ in names and k.__module__.startswith("sklearn.") for k in kinds)


def package_of(part: Any) -> str:
    """The top-level package that defines its class."""
    return type(part).__module__.partition(".")[0]


def booster_of(part: Any) -> str | None:
    """Which of BOOSTERS its class descends from, or names as its `library`."""
    packages = [kind.__module__.partition(".")[0] for kind in type(part).__mro__]
    packages.append(getattr(type(part), "library", ""))
    return next((name for name in BOOSTERS if name in packages), None)


def is_estimator(value: Any) -> bool:
    """Whether it is an object that can be fitted, and not a class or a plain parameter."""
    return hasattr(value, "fit") and not isinstance(value, type)


def own_params(part: Any) -> dict[str, Any]:
    """Its parameters, without those of the estimators nested in it."""
    return dict(part.get_params(deep=False)) if hasattr(part, "get_params") else {}


def parameters(kind: type) -> dict[str, inspect.Parameter]:
    """The constructor's parameters, and those of the parents to which it passes keywords."""
    found: dict[str, inspect.Parameter] = {}
    for parent in (each for each in kind.__mro__[:-1] if "__init__" in vars(each)):
        own = inspect.signature(parent).parameters.values()
        found = {p.name: p for p in own if p.kind is not p.VAR_KEYWORD} | found
        if not any(p.kind is p.VAR_KEYWORD for p in own):
            break
    return found


def children(part: Any) -> Iterator[tuple[str, Any, Any]]:
    """Each estimator that it was given: the name, the estimator, and any columns routed to it."""
    for key, value in own_params(part).items():
        if is_estimator(value):
            yield key, value, None
        elif is_member_list(value):
            yield from ((name, member, *(rest or [None])) for name, member, *rest in value)


def is_member_list(value: Any) -> bool:
    """Whether it lists (name, estimator) pairs, with or without columns, as pipelines do."""
    return (
        isinstance(value, list | tuple)
        and all(isinstance(item, tuple | list) and len(item) in (2, 3) for item in value)
        and any(is_estimator(item[1]) or item[1] == "passthrough" for item in value)
    )


def parts(estimator: Any) -> list[Any]:
    """The estimator and all that are nested in it."""
    nested = (child for _, child, _ in children(estimator) if is_estimator(child))
    return [estimator, *(part for child in nested for part in parts(child))]


def trainable_parts(estimator: Any) -> list[Any]:
    """Its parts, without those that are frozen."""
    frozen = [each for each in parts(estimator) if isinstance(each, FrozenEstimator)]
    fixed = {id(part) for each in frozen for part in parts(each)}
    return [part for part in parts(estimator) if id(part) not in fixed]


def receivers(part: Any) -> list[Any]:
    """The estimators in it that get its input unchanged; the fitted ones, if it is fitted."""
    if isinstance(part, FrozenEstimator):
        return [part.estimator]
    learnt = getattr(part, "__dict__", {})
    if is_a(part, *_ENSEMBLES):
        given = [child for name, child, _ in children(part) if name != "final_estimator"]
        return [each for each in learnt.get("estimators_", given) if is_estimator(each)]
    if not is_a(part, *_WRAPPERS):
        return []
    if calibrated := learnt.get("calibrated_classifiers_"):
        return [calibrated[0].estimator]
    inner = learnt.get("best_estimator_", learnt.get("estimator_", part.estimator))
    return [] if inner is None else [inner]


def final_classifier(estimator: Any) -> Any:
    """The part whose `predict` gives the whole's."""
    if isinstance(estimator, FrozenEstimator) or is_a(estimator, "BaseSearchCV"):
        return final_classifier(receivers(estimator)[0])
    return (
        final_classifier(estimator.steps[-1][1]) if isinstance(estimator, Pipeline) else estimator
    )


def is_fitted(estimator: Any) -> bool:
    """Whether it is a classifier that has learnt its classes."""
    classes = getattr(estimator, "classes_", None)
    return classes is not None and len(classes) > 0


def has_nothing_to_learn(estimator: Any) -> bool:
    """Whether it is frozen, apart from any pipelines and fixed thresholds round it."""
    rest = trainable_parts(estimator)
    only_wraps = all(is_a(part, "Pipeline", "FixedThresholdClassifier") for part in rest)
    return only_wraps and len(rest) < len(parts(estimator))


def loses_its_fit(estimator: Any) -> bool:
    """Whether a copy for training would lose a fit."""
    is_frozen = len(trainable_parts(estimator)) < len(parts(estimator))
    return not is_frozen and is_fitted(estimator)


def packages_in(estimator: Any) -> set[str]:
    """The packages that its parts come from."""
    return {booster_of(part) or package_of(part) for part in parts(estimator)}
