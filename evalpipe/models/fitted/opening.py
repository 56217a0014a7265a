"""From a model's keys to something that can be called on rows."""

import inspect
from dataclasses import replace
from functools import partial
from tempfile import TemporaryDirectory
from typing import Any

from evalpipe.config.schema import Config
from evalpipe.data.tables import Dataset
from evalpipe.errors import KeyPath
from evalpipe.models.anatomy.parts import is_fitted, package_of
from evalpipe.models.context import ModelContext
from evalpipe.models.fitted.adapter import Adapter, CallableModel
from evalpipe.models.fitted.answer_cache import AnswerCache
from evalpipe.models.fitted.files import OpenedModel, open_model
from evalpipe.models.fitted.functions import Function, OwnFunction, call_function
from evalpipe.models.fitted.model import FittedModel
from evalpipe.models.fitted.runtimes import download, with_model_id
from evalpipe.models.trust import Trust, is_in_registry, own_module


def fitted_model(
    config: Config, name: str, dataset: Dataset, context: ModelContext
) -> FittedModel | CallableModel:
    """The model of this name. A callable is opened only once in a run."""
    opened, given = context.opened, context.estimators
    model, folder = config.models[name], config.path("").absolute()
    key = folder, name, model.file, model.function
    if key not in opened and model.function:
        at: KeyPath = ("models", name, "function")
        own = OwnFunction(model.function, folder, at, opened.setdefault(folder, {}))
        module = own_module(model.function, folder, at)
        known = AnswerCache((name, model.function, str(folder)), module)
        opened[key] = Adapter(Function(own, model.function), at, known)
    elif key not in opened:
        at = ("models", name, "file") if model.file else ("models", name)
        found = (
            _open(config, name, context.trust, opened)
            if model.file
            else OpenedModel(given[name], [])
        )
        if (function := _as_function(found.model)) is None:
            return FittedModel(config, name, dataset, found)
        if found.name:
            function = replace(function, description=f"{function.description} from {found.name}")
        opened[key] = Adapter(function, at, AnswerCache(), found.notes)
    return CallableModel(config, name, dataset, opened[key], context)


def _open(config: Config, name: str, trust: Trust, opened: dict[Any, Any]) -> OpenedModel:
    file, at = str(config.models[name].file), ("models", name, "file")
    if not is_in_registry(file):
        return open_model(config.path(file), trust, at)
    if file not in opened:  # only once, since an alias may move
        temporary = TemporaryDirectory(prefix="mlflow-model-")
        opened[file] = download(file, temporary.name, at), temporary
    folder = opened[file][0]
    found = open_model(folder, trust, at)
    return replace(found, name=with_model_id(file, folder) if folder.is_dir() else file)


def _as_function(model: Any) -> Function | None:
    """None for what is, or is meant to be, a classifier with scikit-learn's interface."""
    if isinstance(model, Function):
        return model
    if not callable(model) or inspect.isclass(model) or is_fitted(model):
        return None
    description = getattr(model, "__name__", type(model).__name__)
    libraries = ["transformers"] if package_of(model) == "transformers" else []
    return Function(partial(call_function, model), description, libraries=libraries)
