"""Errors in a Python caller's terms: arguments, where the command line has flags and YAML keys."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace

from evalpipe.errors import InputError, Problem

_FLAGS = {
    r"add --trust-pickle": "pass trust_pickle=True",
    r"add: ((?:--trust-type \S+ ?)+)": lambda found: f"pass trust_types={found[1].split()[1::2]}",
    r"--jobs (\d+)": r"jobs=\1",
}
_ARGUMENTS = {"target": "y_true"} | {k: k for k in ("positive", "weight", "group", "time", "names")}


@contextmanager
def reworded(reword: Callable[[Problem], Problem]) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(map(reword, error.problems)) from error.__cause__


def for_run(objects: Mapping[str, str], problem: Problem) -> Problem:
    """`objects` says, by model, which argument its object came in."""
    message = problem.message
    for flag, argument in _FLAGS.items():
        message = re.sub(flag, argument, message)  # type: ignore[call-overload]
    at = problem.at
    if at == ("dataset",) and message.startswith("Give one of builtin"):
        return Problem("Pass a frame as `data`, or give the dataset a builtin, path or query.")
    if at == ("models",) and not objects:
        message += " Or pass model objects as `fitted` or `estimators`."
    match at:
        case ("models", str(name)) | ("models", str(name), "estimator") if name in objects:
            return Problem(message, location=f"{objects[name]}[{name!r}]")
    return replace(problem, message=message)


def for_evaluate(columns: Mapping[str, str], problem: Problem) -> Problem:
    """`columns` has the argument behind each column of the frame that was made of them."""

    def argument(key: str) -> str:
        return _ARGUMENTS.get(key, f'dataset={{"{key}": ...}}')

    message = re.sub(r"\bdataset\.(\w+)", lambda found: argument(found[1]), problem.message)
    message = re.sub(r"\bread\.(\w+)", r'dataset={"read": {"\1": ...}}', message)
    message = re.sub(r"\bpositive: ([^\s.,]+)", r"positive='\1'", message)
    message = message.replace("the data frame, row", "Row").replace("a data frame", "the arrays")
    for column, name in columns.items():
        message = re.sub(f"(?<!class )(?<!is ){re.escape(repr(column))}", f"`{name}`", message)
    match problem.at:
        case ("dataset", str(key), *_):
            return Problem(message, location=_ARGUMENTS.get(key, f"dataset[{key!r}]"))
        case ("dataset",):
            return Problem(message)
        case ("models", _, *rest):
            is_labels = "predictions" in rest
            return Problem(message, location="predictions" if is_labels else "scores")
    return replace(problem, message=message)
