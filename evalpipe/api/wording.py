"""Errors in a Python caller's terms: arguments, where the command line has flags and YAML keys."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace

from evalpipe.errors import InputError, Problem

CONFIG_KEYS = (
    'Pass a key such as dataset.recode as dataset={"recode": ...}, and one such as '
    'read.null_values as dataset={"read": {"null_values": ...}}.'
)
# scikit-learn's names for the arguments of `evaluate`.
SKLEARN_NAMES = {
    "y_score": "scores",
    "y_prob": "scores",
    "y_proba": "scores",
    "y_pred": "predictions",
    "sample_weight": "weight",
    "groups": "group",
    "pos_label": "positive",
    "labels": "classes",
}
_ARGUMENTS = {"target": "y_true"} | {k: k for k in ("positive", "weight", "group", "time", "names")}


@contextmanager
def reworded(reword: Callable[[Problem], Problem], note: str | None = None) -> Iterator[None]:
    """Pass each problem of an `InputError` through `reword`. A traceback shows `note` below."""
    try:
        yield
    except InputError as error:
        new = InputError(map(reword, error.problems))
        if note:
            new.add_note(note)
        raise new from error.__cause__


def for_run(objects: Mapping[str, str], problem: Problem) -> Problem:
    """The problem in the terms of `run`. `objects` has the argument that each model came in."""
    message = problem.in_python or problem.message
    match problem.at:
        case ("models",) if not objects:
            message += " Or pass model objects as `fitted` or `estimators`."
        case ("models", str(name)) | ("models", str(name), "estimator") if name in objects:
            place = f"{objects[name]}[{name!r}]"
            return Problem(message, location=place, answers=problem.answers)
    return replace(problem, message=message)


def for_evaluate(columns: Mapping[str, str], problem: Problem) -> Problem:
    """The problem in the terms of `evaluate`. `columns` has the argument behind each column."""
    if (cell := problem.cell) and cell.column in columns:
        return Problem(f"`{columns[cell.column]}` {cell.complaint}", location=f"Row {cell.row}")
    match problem.at:
        case ("dataset", str(key), *_):
            return Problem(problem.message, location=_ARGUMENTS.get(key, f"dataset[{key!r}]"))
        case ("dataset",):
            return Problem(problem.message)
        case ("models", _, "higher" | "probability" | "logits" as key):
            return Problem(problem.message, location=key)
        case ("models", _, *rest):
            argument = "predictions" if "predictions" in rest else "scores"
            return Problem(problem.message, location=argument)
    return problem
