"""The kinds of classification. Each owns all that differs from the others."""

from evalpipe.results.document import DatasetSummary
from evalpipe.tasks.binary import Binary
from evalpipe.tasks.multiclass import Multiclass
from evalpipe.tasks.task import Task

__all__ = ["Task", "choose_task", "task_of"]

_TASKS: dict[str, type[Task]] = {task.name: task for task in (Binary, Multiclass)}


def choose_task(classes: list[str], positive: str | None) -> Task:
    return (Multiclass if positive is None else Binary)(classes, positive)


def task_of(data: DatasetSummary) -> Task:
    return _TASKS[data.task](data.classes, data.positive, data.prices)
