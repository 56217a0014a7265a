"""`costs.matrix`, laid out by the data's classes."""

from evalpipe.config.schema import Config, CostMatrix, Costs
from evalpipe.data.parsing.vocabulary import find
from evalpipe.data.prepare.classes.labels import Classes
from evalpipe.errors import InputError, suggest


def find_prices(config: Config, classes: Classes) -> list[list[float]] | None:
    """By [actual][predicted]. A class goes by its label, or by its name in `dataset.names`."""
    costs, task = config.costs, classes.task
    if isinstance(costs, Costs) and costs.abstain is not None and task.takes_cutoffs:
        misses_first = task.scored[0] == 0
        first, second = (costs.fn, costs.fp) if misses_first else (costs.fp, costs.fn)
        return [[0, first], [second, 0]]
    if not isinstance(costs, CostMatrix) or not task.exclusive:
        return None
    labels = {name: label for label, name in (config.dataset.names or {}).items()}

    def place(*keys: str) -> int:
        label = classes.find(labels.get(find(keys[-1], labels) or "", keys[-1]))
        if label is None:
            raise InputError(
                f"There is no class {keys[-1]!r}. {suggest(keys[-1], classes.names)} If these "
                "rows merely lack it, list it in dataset.classes.",
                ("costs", "matrix", *keys),
            )
        return classes.names.index(label)

    every = range(len(classes.names))
    prices, given = [[float(row != column) for column in every] for row in every], set()
    for actual, by_predicted in costs.matrix.items():
        for predicted, price in by_predicted.items():
            row, column = place(actual), place(actual, predicted)
            at = ("costs", "matrix", actual, predicted)
            if row == column and price:
                raise InputError("A right answer costs 0. Price each error relative to it.", at)
            if (row, column) in given:
                raise InputError("This error has two prices. Keep one.", at)
            given.add((row, column))
            prices[row][column] = price
    return prices
