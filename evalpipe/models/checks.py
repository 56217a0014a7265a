"""What can be found wrong with the models without training them."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from evalpipe.config.schema import Config
from evalpipe.data.splits import Splits
from evalpipe.data.tables import ROW, Dataset
from evalpipe.errors import InputError, Problem, collecting
from evalpipe.models.context import ModelContext
from evalpipe.models.trust import Trust, check_file, is_in_registry, own_module

_TRIED_ROWS = 10_000
_PAID_ROWS = 8  # a function may call a service that charges


def check_models(config: Config, trust: Trust, estimators: Mapping[str, object] = {}) -> None:
    """Raise one error with the problems of every model and resampling."""
    problems: list[Problem] = []
    for name in config.models:
        with collecting(problems):
            _check_model(config, name, trust, estimators)
    for place, resampling in enumerate(config.resampling if config.trains else ()):
        from evalpipe.models.steps.resampling import check_resampling

        with collecting(problems):
            check_resampling(resampling, ("resampling", place))
    if problems:
        raise InputError(problems)


def _check_model(config: Config, name: str, trust: Trust, estimators: Mapping[str, object]) -> None:
    model, at = config.models[name], ("models", name)
    if model.file and not is_in_registry(model.file):
        check_file(config.path(model.file), trust, (*at, "file"))
    if model.function:
        own_module(model.function, config.path(""), (*at, "function"))
    if model.estimator:
        from evalpipe.models.plans import build_variants

        build_variants(config, name, estimators.get(name))
    if model.fitted and name not in estimators:
        raise InputError(
            "This model was an object in Python. Pass it to evalpipe.run as `fitted`, or save it "
            "and name it under `file`.",
            (*at, "fitted"),
        )


def any_is_preprocessed(config: Config, estimators: Mapping[str, object]) -> bool:
    """Whether any model is trained with evalpipe's own preprocessing."""
    if not (trained := config.trained):
        return False
    from evalpipe.models.estimators import build
    from evalpipe.models.plans import is_preprocessed

    built = (build(name, config.models[name], estimators.get(name), 0) for name in trained)
    return any(map(partial(is_preprocessed, config), trained, built))


def check_against_data(
    config: Config,
    dataset: Dataset,
    splits: Splits | None,
    trust: Trust,
    estimators: Mapping[str, object],
) -> None:
    """What a run does with each model before it trains: match it to the classes and features."""
    undiagnosed, problems = replace(dataset, diagnoses=()), list[Problem]()

    def check(name: str) -> None:
        if config.models[name].is_fitted:
            from evalpipe.models.fitted.opening import fitted_model

            model = fitted_model(config, name, undiagnosed, ModelContext(trust, estimators))
            tried = _PAID_ROWS if config.models[name].function else _TRIED_ROWS
            model.call(dataset.partitions[0]()[ROW].head(tried))
        elif splits and config.models[name].estimator:
            from evalpipe.models.each_tag import training_targets
            from evalpipe.models.plans import make_plan
            from evalpipe.models.steps.resampling import with_class_codes

            given = next(training_targets(dataset, splits))
            classes = make_plan(config, name, estimators, *given).table.task.classes
            for place, resampling in enumerate(config.resampling):
                with_class_codes(resampling, classes, ("resampling", place))

    for name in config.models:
        with collecting(problems):
            check(name)
    if problems:
        raise InputError(problems)
