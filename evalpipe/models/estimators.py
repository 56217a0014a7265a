"""From an import path and parameters to an unfitted classifier, checked before it is called."""

import importlib
import inspect
import sys
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from typing import Any, TypeGuard

from sklearn import base
from sklearn.pipeline import Pipeline

from evalpipe.config.models import ModelConfig
from evalpipe.errors import InputError, KeyPath, Problem, suggest
from evalpipe.models.anatomy.parts import (
    ENCODERS,
    VECTORIZERS,
    booster_of,
    is_a,
    own_params,
    package_of,
    parameters,
    parts,
    trainable_parts,
)
from evalpipe.models.conventions import seeded, unfitted_copy
from evalpipe.models.library import guarded

EXAMPLE = "sklearn.ensemble.RandomForestClassifier"
_SCALE_SENSITIVE = tuple(
    f"sklearn.{family}."
    for family in ("linear_model", "svm", "neighbors", "neural_network", "gaussian_process")
)
_SCALERS = ("StandardScaler", "MinMaxScaler", "MaxAbsScaler", "RobustScaler")
# These may have `predict_proba` or `decision_function` without being classifiers.
_OTHER_ROLES = (
    base.RegressorMixin,
    base.DensityMixin,
    base.OutlierMixin,
    base.ClusterMixin,
    base.TransformerMixin,
    base.MetaEstimatorMixin,
    Pipeline,
)


def build(name: str, model: ModelConfig, given: object | None, seed: int) -> Any:
    """A model's estimator: a copy of the `given` object, or else built from its import path."""
    at = ("models", name)
    if given is None:
        estimator = _construct(str(model.estimator), model.params, at)
    else:
        with guarded("Copying the estimator", "Pass a scikit-learn-compatible object.", at):
            estimator = unfitted_copy(given)
            if not base.is_classifier(estimator):
                raise InputError(f"{type(given).__name__} is not a classifier; pass one.", at)
        estimator = with_params(estimator, model.params, (*at, "params"))
    return seeded(estimator, seed)


def with_params(estimator: Any, params: Mapping[str, Any], at: KeyPath) -> Any:
    """A copy with these parameters from the config, after checking their names and values."""
    _check_names(type(estimator), _settable(estimator), params, at)
    values = {key: _value(key, value, (*at, key)) for key, value in params.items()}
    with guarded("Setting the parameters", "Check them against the estimator's manual.", at):
        changed = unfitted_copy(unfitted_copy(estimator).set_params(**values))
    check_values(changed, params, at)
    return changed


def _settable(estimator: Any) -> list[str]:
    """The names of its parameters, with those that CatBoost's `get_params` omits until set."""
    known = estimator.get_params()
    holders = {"": estimator} | {f"{key}__": value for key, value in known.items()}
    boosters = {at: part for at, part in holders.items() if booster_of(part)}
    return [*known, *(at + key for at, part in boosters.items() for key in parameters(type(part)))]


def needs_scaling(estimator: Any) -> bool:
    """Whether it holds a model that is sensitive to the features' scales, and no scaler."""
    if any(is_a(part, *_SCALERS) or _is_named(part, "Scaler") for part in parts(estimator)):
        return False
    # Only estimators count: the mixins of these modules also serve models that ignore scale.
    return any(
        issubclass(kind, base.BaseEstimator) and kind.__module__.startswith(_SCALE_SENSITIVE)
        for part in parts(estimator)
        for kind in type(part).__mro__
    )


def prepares_itself(estimator: Any) -> bool:
    """Whether it is a pipeline that expects the table's own columns."""
    return any(
        is_a(part, "ColumnTransformer", "DictVectorizer", *ENCODERS, *VECTORIZERS)
        or _is_named(part, "ColumnTransformer", "Encoder", "Vectorizer")
        or (booster_of(part) == "catboost" and own_params(part).get("text_features"))
        for part in parts(estimator)
    )


def _is_named(part: Any, *endings: str) -> bool:
    """Whether it is a class from outside scikit-learn whose name has one of these endings."""
    foreign = (kind for kind in type(part).__mro__ if not kind.__module__.startswith("sklearn."))
    return any(kind.__name__.endswith(endings) for kind in foreign)


def check_values(estimator: Any, written: Iterable[str], at: KeyPath) -> None:
    """Refuses the config's parameter values that scikit-learn or imbalanced-learn would.

    They check those first thing in `fit`, so a fit on no data is enough.
    """
    for part in trainable_parts(estimator) if written else ():
        try:
            if package_of(part) in ("sklearn", "imblearn"):
                base.clone(part).fit(None, None)
        except Exception as error:
            for key in written:
                if str(error).startswith(f"The '{key.rpartition('__')[2]}' parameter of "):
                    raise InputError(str(error), (*at, key)) from None


def _construct(path: str, params: Mapping[str, Any], at: KeyPath) -> Any:
    kind = _classifier_class(path, (*at, "estimator"))
    at = (*at, "params")
    own = {key: value for key, value in params.items() if "__" not in key}
    _check_names(kind, parameters(kind), own, at)
    values = {key: _value(key, value, (*at, key)) for key, value in own.items()}
    with guarded(f"Creating {kind.__name__}", "Check its params.", at):
        estimator = kind(**values)
        estimator.get_params()
    check_values(estimator, own, at)
    return with_params(estimator, {k: v for k, v in params.items() if k not in own}, at)


def _check_names(kind: type, known: Iterable[str], given: Iterable[str], at: KeyPath) -> None:
    valid = list(known)
    # A class that takes any keyword would ignore a misspelt one, so near misses are refused.
    takes_any = any(p.kind is p.VAR_KEYWORD for p in inspect.signature(kind).parameters.values())
    problems = [
        Problem(f"{kind.__name__} has no parameter {key!r}. {suggest(key, valid)}", (*at, key))
        for key in given
        if key not in valid and (not takes_any or get_close_matches(key, valid, cutoff=0.88))
    ]
    if problems:
        raise InputError(problems)


def _value(key: str, value: Any, at: KeyPath) -> Any:
    """A parameter's value, with the classifiers that it names built."""
    if isinstance(value, str) and key.endswith("estimator") and "." in value:
        return _construct(value, {}, at)
    if isinstance(value, Mapping) and "estimator" in value:
        params = value.get("params") or {}
        if set(value) - {"estimator", "params"} or not isinstance(params, Mapping):
            raise InputError("Write a nested estimator as {estimator: PATH, params: {...}}.", at)
        return _construct(str(value["estimator"]), params, at)
    if isinstance(value, list):
        items = [_value("", item, (*at, place)) for place, item in enumerate(value)]
        # Ensembles take their members as (name, estimator) pairs.
        is_pair = len(items) == 2 and isinstance(items[0], str) and hasattr(items[1], "fit")
        return tuple(items) if is_pair else items
    return value


def _classifier_class(path: str, at: KeyPath) -> type:
    module_name, _, name = path.rpartition(".")
    names = path.split(".")
    if not module_name or not all(part.isidentifier() for part in names):
        raise InputError(f"{path!r} is not a full import path. {_nearest(path)}", at)
    not_classifier = (
        f"{path} is not a classifier class. Name a class with scikit-learn's interface (fit, "
        f"get_params, and ClassifierMixin or predict_proba), such as {EXAMPLE}."
    )
    # Importing runs a module's code, so what cannot hold a classifier is not imported at all.
    if names[0] in sys.stdlib_module_names or any(part.startswith("__") for part in names):
        raise InputError(not_classifier, at)
    with guarded(f"Importing {module_name}", "Repair or reinstall that package.", at):
        try:
            kind = getattr(importlib.import_module(module_name), name, None)
        except ModuleNotFoundError as error:
            cure = "Install it beside evalpipe; for your own module, put its folder on PYTHONPATH."
            raise InputError(
                f"There is no module {error.name!r}. {_nearest(path, cure)}", at
            ) from None
    if kind is None:
        beside = vars(sys.modules[module_name]).items()
        choices = [f"{module_name}.{key}" for key, value in beside if _is_classifier(value)]
        cure = suggest(path, choices) if choices else "Check the class's name."
        raise InputError(f"{module_name} has no {name!r}. {_nearest(path, cure)}", at)
    if not _is_classifier(kind):
        raise InputError(not_classifier, at)
    return kind


def _is_classifier(kind: object) -> TypeGuard[type]:
    methods = ("fit", "get_params", "set_params")
    if not isinstance(kind, type) or not all(hasattr(kind, method) for method in methods):
        return False
    if issubclass(kind, base.ClassifierMixin):
        return True
    gives_scores = hasattr(kind, "predict_proba") or hasattr(kind, "decision_function")
    return gives_scores and not issubclass(kind, _OTHER_ROLES)


def _nearest(path: str, otherwise: str = f"Write one such as {EXAMPLE}.") -> str:
    """Name the scikit-learn classifier that the path most likely means."""
    from sklearn.utils import all_estimators

    paths = {
        name.casefold(): f"{kind.__module__.split('._')[0]}.{name}"
        for name, kind in all_estimators("classifier")
    }
    package, name = path.partition(".")[0], path.rpartition(".")[2]
    elsewhere = "." in path and not get_close_matches(package, ["sklearn", "scikit_learn"])
    close = [] if elsewhere else get_close_matches(name.casefold(), paths, n=1)
    return f"Did you mean {paths[close[0]]!r}?" if close else otherwise
