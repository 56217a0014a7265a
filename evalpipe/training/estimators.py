"""From an import path and parameters to an unfitted classifier, checked before it is called."""

import importlib
import inspect
import sys
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from typing import Any

from sklearn import base
from sklearn.pipeline import Pipeline

from evalpipe.config.schema import ModelConfig
from evalpipe.errors import InputError, KeyPath, Problem, suggest
from evalpipe.training.library import guarded

EXAMPLE = "sklearn.ensemble.RandomForestClassifier"
_SCALE_SENSITIVE = tuple(
    f"sklearn.{family}."
    for family in ("linear_model", "svm", "neighbors", "neural_network", "gaussian_process")
)


def build(name: str, model: ModelConfig, given: object | None, seed: int) -> Any:
    """The estimator of a model: a copy of the object given for it, or else its import path's."""
    at = ("models", name)
    if given is None:
        estimator = _construct(str(model.estimator), model.params, at)
    else:
        with guarded("Copying the estimator", "Pass a scikit-learn-compatible object.", at):
            estimator = base.clone(given)
            if not base.is_classifier(estimator):
                raise InputError(f"{type(given).__name__} is not a classifier; pass one.", at)
        estimator = with_params(estimator, model.params, (*at, "params"))
    return seeded(estimator, seed)


def with_params(estimator: Any, params: Mapping[str, Any], at: KeyPath) -> Any:
    """A copy with these parameters, as a config writes them, checked."""
    _check_names(type(estimator), estimator.get_params(), params, at)
    values = {key: _value(key, value, (*at, key)) for key, value in params.items()}
    with guarded("Setting the parameters", "Check them against the estimator's manual.", at):
        changed = base.clone(estimator).set_params(**values)
    check_values(changed, params, at)
    return changed


def seeded(estimator: Any, seed: int) -> Any:
    """Fill in what the user left open and a repeatable fit needs, nested estimators included."""
    params = estimator.get_params()
    settings = {
        key: seed
        for key, value in params.items()
        if key.rpartition("__")[2] == "random_state" and value is None
    }
    # To scikit-learn None means one thread; to LightGBM and XGBoost, every core.
    if params.get("n_jobs", 1) is None and _package(estimator) in ("lightgbm", "xgboost"):
        settings["n_jobs"] = 1
    estimator.set_params(**settings)
    return estimator


def parts(estimator: Any) -> list[Any]:
    """The estimator and all that are nested in it."""
    nested = estimator.get_params().values()
    return [estimator, *(v for v in nested if hasattr(v, "fit") and not isinstance(v, type))]


def needs_scaling(estimator: Any) -> bool:
    kinds = [kind for part in parts(estimator) for kind in type(part).__mro__]
    if any(kind.__name__.endswith("Scaler") for kind in kinds):
        return False
    # The mixins in these modules also serve models that do not mind the scale.
    return any(
        kind.__module__.startswith(_SCALE_SENSITIVE) and not kind.__name__.endswith("Mixin")
        for kind in kinds
    )


def prepares_itself(estimator: Any) -> bool:
    """Whether it is a pipeline that expects the table's own columns."""
    suffixes = ("ColumnTransformer", "Encoder", "Vectorizer")
    return any(type(part).__name__.endswith(suffixes) for part in parts(estimator))


def weight_keyword(estimator: Any) -> str | None:
    """The keyword of `fit` that takes row weights, if there is one."""
    if isinstance(estimator, Pipeline):
        step, last = estimator.steps[-1]
        keyword = weight_keyword(last)
        # A sampler in the pipeline would change the rows but not their weights.
        resamples = any(hasattr(part, "fit_resample") for _, part in estimator.steps)
        return f"{step}__{keyword}" if keyword and not resamples else None
    accepted = "sample_weight" in inspect.signature(estimator.fit).parameters
    return "sample_weight" if accepted else None


def describe(estimator: Any) -> str:
    """The class with the parameters that differ from its defaults, on one line."""
    text = " ".join(repr(estimator).split())
    # An address in memory would make two runs of one config differ.
    return type(estimator).__name__ if " at 0x" in text else text


def check_values(estimator: Any, written: Iterable[str], at: KeyPath) -> None:
    """Have scikit-learn check parameter values now, as it would at the start of `fit`."""
    for part in parts(estimator):
        if hasattr(part, "_parameter_constraints"):
            try:
                part._validate_params()
            except ValueError as error:
                named = [key for key in written if f"'{key.rpartition('__')[2]}' " in str(error)]
                raise InputError(str(error), (*at, *named[:1])) from None


def _package(estimator: Any) -> str:
    return type(estimator).__module__.partition(".")[0]


def _construct(path: str, params: Mapping[str, Any], at: KeyPath) -> Any:
    kind = _classifier_class(path, (*at, "estimator"))
    at = (*at, "params")
    own = {key: value for key, value in params.items() if "__" not in key}
    declared = [p.name for p in _signature(kind) if p.kind is not p.VAR_KEYWORD]
    _check_names(kind, declared, own, at)
    values = {key: _value(key, value, (*at, key)) for key, value in own.items()}
    with guarded(f"Creating {kind.__name__}", "Check its params.", at):
        estimator = kind(**values)
        estimator.get_params()
    check_values(estimator, own, at)
    return with_params(estimator, {k: v for k, v in params.items() if k not in own}, at)


def _signature(kind: type) -> Iterable[inspect.Parameter]:
    return inspect.signature(kind).parameters.values()


def _check_names(kind: type, known: Iterable[str], given: Iterable[str], at: KeyPath) -> None:
    valid = list(known)
    # A class that takes any keyword would ignore a misspelt one, so near misses are refused.
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in _signature(kind))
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
    with guarded(f"Importing {module_name}", "Mend or reinstall that package.", at):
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
    assert isinstance(kind, type)
    return kind


def _is_classifier(kind: object) -> bool:
    if not isinstance(kind, type):
        return False
    if not all(hasattr(kind, method) for method in ("fit", "get_params", "set_params")):
        return False
    if issubclass(kind, base.ClassifierMixin):
        return True
    # Mixtures, outlier detectors and pipelines have these methods too.
    borrowed = any(
        parent.__module__.startswith("sklearn.")
        and parent is not base.BaseEstimator
        and not parent.__module__.startswith("sklearn.utils.")
        for parent in kind.__mro__
    )
    return not borrowed and (hasattr(kind, "predict_proba") or hasattr(kind, "decision_function"))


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
