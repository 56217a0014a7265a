"""Who is in the data: the table of baseline characteristics."""

import math
from collections.abc import Sequence

from evalpipe import numbers
from evalpipe.data.prepare.slicing import MISSING_LEVEL
from evalpipe.report.parts import Cell, Part, Row, Table, folded
from evalpipe.report.text import joined
from evalpipe.report.view import View
from evalpipe.results.levels import OTHER_LEVEL, Characteristic
from evalpipe.results.lookup import grouped
from evalpipe.results.privacy import WHY_WITHHELD

_LINES = {None: "Median (quartiles)", MISSING_LEVEL: "Missing", OTHER_LEVEL: "Other values"}


def _decimals(records: Sequence[Characteristic]) -> int:
    """Those of one number's median and quartiles: four digits of the largest, if any needs them."""
    ends = [x for each in records for x in (each.median, each.lower_quartile, each.upper_quartile)]
    known = [x for x in ends if x]
    most = 3 - math.floor(math.log10(max(map(abs, known), default=1)))
    return next((n for n in range(most) if all(round(x, n) == x for x in known)), max(most, 0))


def _cell(found: Characteristic | None, decimals: int) -> Cell:
    withheld = f"Withheld: {WHY_WITHHELD}."
    if found is None:
        return Cell("–", "figure", note="This sample lacks the column, or it is not counted there.")
    if found.median is not None:
        figures = found.median, found.lower_quartile, found.upper_quartile
        median, *ends = (f"{x or 0:z.{decimals}f}".replace("-", "−") for x in figures)
        return Cell(median, "figure", " to ".join(ends))
    if found.rows is None or found.level is None:
        return Cell("–", "figure", note=None if found.rows == 0 else withheld)
    if found.share is None:
        return Cell("–", "figure", numbers.count(found.rows), withheld)
    return Cell(numbers.percent(found.share, 1), "figure", numbers.count(found.rows))


def who_is_in_the_data(view: View) -> list[Part]:
    """The table, folded. It has a column for all the rows, for each class and for each sample."""
    document, rows = view.document, list[Row]()
    parts = list(grouped(document.characteristics, lambda each: (each.class_, each.sample)))
    parts.sort(key=lambda part: part[1] is not None)
    for own in grouped(document.characteristics, lambda each: (each.column, each.kind)).values():
        if all(each.level == OTHER_LEVEL for each in own):  # prose, or an id
            continue
        rows.append([own[0].column])
        for level, cells in grouped(own, lambda each: each.level).items():
            by_part = {(each.class_, each.sample): each for each in cells}
            figures = (_cell(by_part.get(x), _decimals(cells)) for x in parts)
            rows.append([_LINES.get(level, str(level)), *figures])
    sizes: dict[tuple[str | None, str | None], int] = {(None, None): view.rows}
    sizes |= {
        (x, None): n for x, n in zip(view.classes, document.majority.class_counts, strict=True)
    }
    sizes |= {(None, each.name): each.rows for each in document.samples}
    heads = [
        Cell(
            f"Sample “{sample}”" if sample else f"“{class_}”" if class_ else "All evaluated",
            detail=numbers.counted(sizes[class_, sample], "row"),
        )
        for class_, sample in parts
    ]
    has_missing = any(each.level == MISSING_LEVEL for each in document.characteristics)
    is_weighted = any(map(document.config["dataset"].get, ("weight", "inclusion", "prevalence")))
    caption = joined(
        "Each level's share and count of the rows, or a number's median and quartiles.",
        "Missing values have a line of their own." if has_missing else "No value is missing.",
        "Shares and medians are weighted, and counts are not." if is_weighted else "",
    )
    return folded("Who is in the data", Table(caption, ["Characteristic", *heads], rows))
