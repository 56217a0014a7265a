"""Estimator objects, entered in the config under their models' names."""

import warnings
from collections.abc import Mapping
from inspect import isroutine
from os import PathLike
from pathlib import Path
from typing import Any

from evalpipe.config.loading import Loaded, load_config
from evalpipe.errors import InputError

# What a fitted object replaces, in a model that the config describes in another way.
_OTHER_KINDS = ("estimator", "params", "preprocess", "search", "file", "function")


def with_objects(
    config: str | PathLike[str] | Mapping[str, Any],
    estimators: Mapping[str, Any],
    fitted: Mapping[str, Any],
) -> tuple[Loaded, dict[str, Any]]:
    """The config with each object's class named in it, and the objects by model."""
    for argument, given in (("estimators", estimators), ("fitted", fitted)):
        if not isinstance(given, Mapping):
            raise InputError(f'Name the model, as in {argument}={{"mine": model}}.')
    if both := estimators.keys() & fitted.keys():
        raise InputError(f"{min(both)!r} is in both `estimators` and `fitted`. Rename one.")
    objects = {**estimators, **fitted}

    def enter(keys: dict[str, Any]) -> None:
        models = keys["models"] = keys.get("models") or {}
        if not isinstance(models, dict):
            return
        for name, model in models.items():
            inline = model.get("estimator") if isinstance(model, dict) else model
            if hasattr(inline, "fit"):
                objects.setdefault(name, inline)
        for name, estimator in objects.items():
            own = models[name] if isinstance(models.get(name), dict) else {}
            named = estimator if isroutine(estimator) else type(estimator)
            path = f"{named.__module__}.{named.__name__}"
            if name in fitted or _stays_as_it_is(name, estimator):
                models[name] = {k: x for k, x in own.items() if k not in _OTHER_KINDS}
                models[name]["fitted"] = path
            else:
                models[name] = {**own, "estimator": path}

    source = config if isinstance(config, Mapping) else Path(config)
    return load_config(source, amend=enter), objects


def _stays_as_it_is(name: str, estimator: Any) -> bool:
    """Whether it is frozen. Warns of one that is fitted and would be trained again."""
    from evalpipe.models.anatomy.parts import has_nothing_to_learn, loses_its_fit

    if loses_its_fit(estimator):
        warnings.warn(
            f"{name!r} is already fitted, but `estimators` are copied and trained again, on part "
            f"of these rows. To judge it as it is, pass fitted={{{name!r}: ...}}.",
            stacklevel=6,
        )
    return has_nothing_to_learn(estimator)
