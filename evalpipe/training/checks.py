"""What can be found wrong with the models before any data is read."""

from collections.abc import Callable, Mapping
from functools import partial

from evalpipe.config.schema import Config
from evalpipe.errors import InputError, Problem
from evalpipe.training.trust import Trust, check_file


def check_models(config: Config, trust: Trust, estimators: Mapping[str, object] = {}) -> None:
    """Raise one error with the problems of every model and resampling."""
    checks: list[Callable[[], object]] = [
        partial(check_file, config.path(model.file), trust, ("models", name, "file"))
        for name, model in config.models.items()
        if model.file
    ]
    if trained := [name for name, model in config.models.items() if model.estimator]:
        from evalpipe.training.plans import build_options
        from evalpipe.training.steps.resampling import check_resampling

        checks += [partial(build_options, config, name, estimators.get(name)) for name in trained]
        checks += [
            partial(check_resampling, resampling, ("resampling", place))
            for place, resampling in enumerate(config.resampling)
        ]
    problems: list[Problem] = []
    for check in checks:
        try:
            check()
        except InputError as error:
            problems += error.problems
    if problems:
        raise InputError(problems)
