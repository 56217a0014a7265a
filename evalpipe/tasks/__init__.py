"""The kinds of classification. Each owns all that differs from the others."""

from evalpipe.results.document import DatasetSummary
from evalpipe.tasks.binary import Binary
from evalpipe.tasks.multiclass import Multiclass
from evalpipe.tasks.multilabel import Multilabel
from evalpipe.tasks.ordered import Ordered
from evalpipe.tasks.task import Task

__all__ = ["Multilabel", "Task", "choose_task", "task_of"]

_TASKS: dict[str, type[Task]] = {t.name: t for t in (Binary, Multiclass, Ordered, Multilabel)}


def choose_task(classes: list[str], positive: str | None, ordered: bool = False) -> Task:
    """The task for one class to a row: binary if a class is positive."""
    many = Ordered if ordered else Multiclass
    return (many if positive is None else Binary)(classes, positive)


def task_of(data: DatasetSummary) -> Task:
    """The task that a dataset's summary records."""
    asked = data.abstention_cost, data.abstains, data.unanswered, data.top_k, data.has_repeats
    kind = _TASKS[data.task]
    return kind(data.classes, data.positive, data.prices, *asked, data.measures, target=data.target)
