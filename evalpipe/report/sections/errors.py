"""The confusion matrix, and the results in plain sentences."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from evalpipe import numbers
from evalpipe.metrics import groups
from evalpipe.metrics.formula import COUNTS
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
)
from evalpipe.report.sentences import (
    at_threshold,
    capitalised,
    cases_of,
    commonest_confusions,
    confusion_counts,
    counting,
    counts_note,
    errors_sentence,
    listed,
    ranking_sentence,
    share_of,
)
from evalpipe.report.view import View, count_cell, figure_cell, joined
from evalpipe.results.document import Candidate

_ROOMY_CLASSES = 10  # up to here a cell has room for its count and its share
_MOST_CLASSES = 30
_MOST_CONFUSIONS = 8
_SHADES = 5


@dataclass(frozen=True)
class Matrix(Part):
    kind = "matrix"
    caption: str
    counts: Mapping[str, str]
    margins: Mapping[str, Cell]


@dataclass(frozen=True)
class Square:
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


def _margin(view: View, metric: str) -> Cell:
    found = view.get(metric)
    if found and found.undefined:
        cause = view.task.why_undefined(view.catalogue[metric], found.undefined, None)
        return replace(figure_cell(found), note=f"{cause}.")
    return figure_cell(found)


def _matrix(view: View, counts: Mapping[str, float]) -> Matrix:
    subject = f"Confusion matrix of {view.label(view.headline)}{at_threshold(view.threshold)}"
    return Matrix(
        view.caption(subject, counts_note(view, list(counts.values()))),
        {name: numbers.count(value) for name, value in counts.items()},
        {metric: _margin(view, metric) for metric in groups.MATRIX_MARGINS},
    )


def _plain_words(view: View, counts: Mapping[str, float]) -> list[str]:
    tp, fp, fn, tn = (counts[name] for name in COUNTS)
    positive, negative = f"“{view.positive}”", f"“{view.negative}”"
    shares = [
        (tp, tp + fn, cases_of(view, view.positive), "found", "recall"),
        (tp, tp + fp, "flagged {}", f"really {positive}", "precision"),
        (tn, tn + fn, "unflagged {}", f"really {negative}", "npv"),
        (tp + tn, tp + fp + fn + tn, "{}", "classified correctly", "accuracy"),
    ]
    said = [
        capitalised(f"{share_of(view, part, whole, cases, verb)} ({view.phrase(metric)}).")
        for part, whole, cases, verb, metric in shares
        if whole
    ]
    if not tp + fp:
        said.append("No case was flagged, so precision is undefined.")
    return [*said, *filter(None, [ranking_sentence(view)])]


def _heat(view: View, who: Candidate, counts: list[list[float]]) -> list[Part]:
    shown = list(range(len(counts)))
    subject = f"Confusion matrix of {view.label(who)}"
    if len(shown) > _MOST_CLASSES:
        involved = (place for _, *pair in commonest_confusions(counts) for place in pair)
        shown = sorted(list(dict.fromkeys([*involved, *shown]))[:_MOST_CLASSES])
        subject += f", for the {_MOST_CLASSES} most confused of {len(counts):,} classes"

    def square(count: float, total: float) -> Square:
        share = count / total if total else 0
        # The root keeps the small shares off the diagonal visible.
        shade = math.ceil(math.sqrt(share) * _SHADES)
        return Square(numbers.count(count), numbers.percent(share), shade)

    squares = [[square(counts[row][column], sum(counts[row])) for column in shown] for row in shown]
    names = [view.classes[place] for place in shown]
    note = counts_note(view)

    def heat(contents: str, *shows: str) -> Heat:
        room = 100 // len(names) if len(names) <= _ROOMY_CLASSES else 3
        numbered = max(map(len, names)) > room
        return Heat(joined(f"{subject}: {contents}.", note), names, squares, shows, numbered)

    if len(shown) <= _ROOMY_CLASSES:
        return [heat("counts, and their share of the actual class", "count", "share")]
    shares = heat("per cent of the actual class", "share")
    return [
        heat("counts, shaded by their share of the actual class", "count"),
        Folded("The matrix as shares", [shares]),
    ]


def _multiclass_parts(view: View, counts: list[list[float]]) -> list[Part]:
    parts = _heat(view, view.headline, counts)
    mistakes = commonest_confusions(counts)
    # The list stops short of a tie that it has no room for.
    floor = mistakes[_MOST_CONFUSIONS][0] if mistakes[_MOST_CONFUSIONS:] else 0
    rows: list[Row] = [
        [
            view.classes[actual],
            view.classes[predicted],
            count_cell(count),
            Cell(numbers.percent(share := count / sum(counts[actual]), 1), "count", bar=share),
        ]
        for count, actual, predicted in mistakes
        if count > floor
    ]
    if rows:
        columns = ["Actual class", "Taken for", "Count", "Share of the actual class"]
        parts.append(Table("The most frequent confusions", columns, rows))
    if absent := [
        f"“{name}”" for name, row in zip(view.classes, counts, strict=True) if not any(row)
    ]:
        parts.append(Paragraph(f"No evaluated row belongs to {listed(absent, 12)}."))
    for other in view.drawn[1:]:
        if theirs := confusion_counts(view, other):
            parts.append(Folded(f"Matrix of {view.label(other)}", _heat(view, other, theirs)[:1]))
    return parts


def errors(view: View) -> Section | None:
    if view.task.takes_cutoffs and (counts := view.counts()):
        parts: list[Part] = [_matrix(view, counts)]
        if (threshold := view.threshold) and threshold.is_chosen:
            parts.append(
                Paragraph(f"Threshold “{threshold.name}”. {threshold.description}", aside=True)
            )
        heading = Heading(", ".join(["In plain words", *counting(view)]))
        parts += [heading, Bullets(_plain_words(view, counts))]
    elif not view.task.takes_cutoffs and (matrix := confusion_counts(view, view.headline)):
        parts = _multiclass_parts(view, matrix)
    else:
        return None
    return Section("Errors", errors_sentence(view), parts)
