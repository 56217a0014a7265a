"""The confusion matrix, and the results in plain sentences."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from evalpipe import numbers
from evalpipe.metrics import groups
from evalpipe.metrics.groups import MANY_CLASSES
from evalpipe.numbers import listed
from evalpipe.report.cells import count_cell, figure_cell, share_cell
from evalpipe.report.first_page.overview import not_yet_said
from evalpipe.report.parts import (
    Bullets,
    Cell,
    Folded,
    Heading,
    Paragraph,
    Part,
    Row,
    Section,
    Table,
    folded_after,
)
from evalpipe.report.text import capitalised, joined
from evalpipe.report.view import View
from evalpipe.report.wording.mistakes import answers_sentence, errors_sentence, rates_in_words
from evalpipe.report.wording.sentences import (
    at_threshold,
    commonest_confusions,
    counting,
    counts_note,
)
from evalpipe.results.conclusions import GradeMisses
from evalpipe.results.document import Candidate
from evalpipe.results.figures import Confusion
from evalpipe.results.lookup import of

_ROOMY_CLASSES = 10  # up to here a cell has room for its count and its share
_MOST_CLASSES, _MOST_DRAWN = 30, 20
_WEAKEST = 5
_MOST_CONFUSIONS = 8
_SHADES = 5


@dataclass(frozen=True)
class Matrix(Part):
    """The four counts of two classes, with the rates in their margins."""

    kind = "matrix"
    caption: str
    counts: Mapping[str, str]
    margins: Mapping[str, Cell]


@dataclass(frozen=True)
class Square:
    """One cell of a confusion matrix of many classes."""

    count: str
    share: str
    shade: int  # 0 for an empty cell, up to 5


@dataclass(frozen=True)
class Heat(Part):
    """Three or more classes: actual down the side, predicted along the top."""

    kind = "heat"
    caption: str
    classes: Sequence[str]
    squares: Sequence[Sequence[Square]]
    shows: Sequence[str]  # "count", "share" or both
    numbered: bool  # columns are headed by number, where names would not fit
    further: Sequence[str] = ()  # the headings of columns after the classes'


def _margin(view: View, metric: str) -> Cell:
    found = view.get(metric)
    if found and found.undefined:
        cause = view.task.why_undefined(view.catalogue[metric], found.undefined, None)
        return replace(figure_cell(found), note=f"{cause}.")
    return figure_cell(found)


def _matrix(view: View, counts: Mapping[str, float]) -> Matrix:
    subject = f"Confusion matrix of {view.label(view.headline)}{at_threshold(view.threshold)}"
    margins = {metric: _margin(view, metric) for metric in groups.MATRIX_MARGINS}
    digits = max((x.measured.needs for x in margins.values() if x.measured), default=0)
    return Matrix(
        view.caption(subject, counts_note(view, list(counts.values()))),
        {name: numbers.count(value) for name, value in counts.items()},
        {metric: x.to_digits(digits) if x.measured else x for metric, x in margins.items()},
    )


def _most_telling(view: View, who: Candidate, matrix: Confusion) -> list[int]:
    """The weakest classes with what each is most often taken for, then the commonest confusions."""
    (ranking,) = of(who, view.conclusions.class_rankings)
    mistakes = commonest_confusions(matrix.counts)
    wanted = []
    for weak in map(view.classes.index, ranking.classes[:_WEAKEST]):
        taken_for = [predicted for _, actual, predicted in mistakes if actual == weak]
        wanted += [weak, *taken_for[: _MOST_DRAWN // _WEAKEST - 1]]
    wanted += [place for _, *pair in mistakes for place in pair]
    return sorted(list(dict.fromkeys([*wanted, *range(len(view.classes))]))[:_MOST_DRAWN])


def _heat(view: View, who: Candidate, matrix: Confusion) -> list[Part]:
    counts = _with_unanswered(matrix)
    shown = list(range(len(counts)))
    subject = f"Confusion matrix of {view.label(who)}"
    if len(shown) > _MOST_CLASSES:
        shown = _most_telling(view, who, matrix)
        subject += f", for the {_MOST_DRAWN} weakest or most confused of {len(counts):,} classes"

    def square(count: float, total: float) -> Square:
        share = count / total if total else 0
        # The root keeps the small shares off the diagonal visible.
        shade = math.ceil(math.sqrt(share) * _SHADES)
        return Square(numbers.count(count), numbers.percent(share), shade)

    hidden = [at for at in range(len(counts)) if at not in shown]
    further = {"Others": hidden} if hidden else {}
    if any(matrix.unanswered):
        further["No class"] = [len(counts)]
    columns = [*([at] for at in shown), *further.values()]
    squares = [
        [square(sum(counts[row][at] for at in column), sum(counts[row])) for column in columns]
        for row in shown
    ]
    names = [view.classes[place] for place in shown]
    note = counts_note(view)
    if not note and not all(numbers.is_whole(counts[row][at]) for row in shown for at in shown):
        note = "A row whose top scores tie is shared among those classes."

    def heat(contents: str, *shows: str) -> Heat:
        room = 100 // len(names) if len(names) <= _ROOMY_CLASSES else 3
        numbered = max(map(len, names)) > room
        caption = joined(f"{subject}: {contents}.", note)
        return Heat(caption, names, squares, shows, numbered, [*further])

    if len(shown) <= _ROOMY_CLASSES:
        return [heat("counts, and their share of the actual class", "count", "share")]
    shares = heat("per cent of the actual class", "share")
    return [
        heat("counts, shaded by their share of the actual class", "count"),
        Folded("The matrix as shares", [shares]),
    ]


def _with_unanswered(matrix: Confusion) -> list[list[float]]:
    rest = matrix.unanswered or [0] * len(matrix.counts)
    return [[*row, more] for row, more in zip(matrix.counts, rest, strict=True)]


def _weakest(view: View, metrics: Sequence[str], most: int) -> list[Part]:
    sizes = dict(zip(view.classes, view.document.majority.class_counts, strict=True))
    rows: list[Row] = [
        [name, count_cell(sizes[name]), *view.cells(metrics, view.headline, class_=name)]
        for name in (str(each.class_) for each in view.weakest_first()[:most])
    ]
    metric = view.phrase(view.task.roles.weakest_class)
    subject = (
        f"The {view.task.nouns} with the weakest {metric}{view.whose}, by the top of the interval"
    )
    columns: Row = [capitalised(view.task.noun), "Rows", *map(view.short_cell, metrics)]
    return [Table(view.caption(subject), columns, rows)] if rows else []


def _by_distance(view: View, misses: Sequence[GradeMisses], total: float) -> list[Part]:
    rows: list[Row] = [
        [numbers.counted(x.steps, "grade"), *map(count_cell, sides), share_cell(sum(sides) / total)]
        for x in misses
        if any(sides := (x.too_low, x.too_high))
    ]
    columns = ["Off by", "Graded too low", "Graded too high", "Share of all rows"]
    return folded_after(Table(f"Near and far misses{view.whose}", columns, rows), 6)


def _multiclass_parts(view: View, matrix: Confusion) -> list[Part]:
    counts, mistakes = _with_unanswered(matrix), commonest_confusions(matrix.counts)
    parts: list[Part] = []
    if len(counts) > MANY_CLASSES:
        parts += _weakest(view, groups.COMPARED_BY_CUTOFF, _WEAKEST)
    # The list stops short of a tie that it has no room for.
    floor = mistakes[_MOST_CONFUSIONS][0] if mistakes[_MOST_CONFUSIONS:] else 0
    rows: list[Row] = [
        [
            view.classes[actual],
            view.classes[predicted],
            count_cell(count),
            share_cell(count / sum(counts[actual])),
        ]
        for count, actual, predicted in mistakes
        if count > floor
    ]
    if misses := of(view.headline, view.conclusions.grade_misses):
        parts += _by_distance(view, misses, sum(map(sum, counts)))
    elif rows and len(counts) > 2:
        columns = ["Actual class", "Taken for", "Count", "Share of the actual class"]
        parts.append(Table(f"The most frequent confusions{view.whose}", columns, rows))
    # With many classes the tables say more than the matrix, and so come first.
    at = len(parts) if len(counts) > MANY_CLASSES else 0
    parts[at:at] = _heat(view, view.headline, matrix)
    absent = [f"“{name}”" for name, row in zip(view.classes, counts, strict=True) if not any(row)]
    if absent:
        parts.append(Paragraph(f"No evaluated row belongs to {listed(absent, 12)}."))
    for other in view.drawn[1:]:
        if theirs := view.confusion(other):
            parts.append(Folded(f"Matrix of {view.label(other)}", _heat(view, other, theirs)[:1]))
    return parts


def errors(view: View) -> Section | None:
    """The headline's errors: as four counts, as a matrix of classes, or tag by tag."""
    unsaid = not_yet_said(view, errors_sentence(view))
    if counts := view.two_by_two:
        parts: list[Part] = [_matrix(view, counts)]
        if (threshold := view.threshold) and threshold.is_chosen:
            rule = f"Threshold “{threshold.name}”. {threshold.description}"
            parts.append(Paragraph(rule, aside=True))
        heading = Heading(", ".join(["In plain words", *counting(view)]))
        in_the_lead = () if unsaid else groups.PREDICTIVE_VALUES
        rates = (text for id, text in rates_in_words(view, counts).items() if id not in in_the_lead)
        parts += [heading, Bullets([f"{capitalised(text)}." for text in rates])]
    elif matrix := view.confusion(view.headline):
        parts = _multiclass_parts(view, matrix)
    elif view.threshold:
        parts = _weakest(view, (*groups.ERRORS, *groups.COMPARED_BY_CUTOFF), MANY_CLASSES)
    else:
        return None
    return Section("Errors", view.attributed(unsaid or answers_sentence(view)), parts)
