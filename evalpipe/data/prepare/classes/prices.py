"""`costs.matrix`, laid out by the data's classes."""

from evalpipe.config.schema import CostMatrix
from evalpipe.data.parsing.vocabulary import find
from evalpipe.data.prepare.classes.labels import Classes
from evalpipe.data.row_set import RowSet
from evalpipe.errors import InputError, suggest


def price_matrix(rows: RowSet, classes: Classes, costs: CostMatrix) -> list[list[float]] | None:
    """The costs by [actual][predicted]. The config gives a class by its label or its name."""
    if rows.is_monitored:
        return None  # no error is counted, and without labels some classes may be unknown
    labels = {name: label for label, name in (rows.keys.names or {}).items()}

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
    # An answer that only a model gives has a column too, and must not be the cheap way out.
    named = [code for code in every if classes.counts[code] or classes.is_named(code)]
    for row in named if len(named) > 1 else ():
        price = classes.task.price_of_no_class([prices[row][code] for code in named])
        for column in (x for x in every if x not in named and (row, x) not in given):
            prices[row][column] = price
    return prices
