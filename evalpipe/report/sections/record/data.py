"""What was evaluated: the data, the split, the classes and the models."""

from evalpipe import numbers
from evalpipe.numbers import listed
from evalpipe.report.cells import count_cell, share_cell
from evalpipe.report.parts import (
    Bullets,
    Cell,
    Facts,
    Folded,
    Heading,
    Part,
    Row,
    Section,
    Table,
    folded_after,
)
from evalpipe.report.sections.record.characteristics import who_is_in_the_data
from evalpipe.report.text import capitalised
from evalpipe.report.view import View
from evalpipe.report.wording.switching import file_in_words
from evalpipe.results.document import Candidate

_KINDS = {
    "trained": "Trained here",
    "file": "Saved model",
    "fitted": "Fitted elsewhere",
    "function": "Called here",
    "scores": "Scores made elsewhere",
    "predictions": "Labels made elsewhere",
}
_OUTPUTS = {"probability": "probabilities", "score": "scores that only rank", "label": "labels"}


def _conclusion(view: View) -> str:
    counts, total = view.document.majority.class_counts, view.document.majority.evaluated
    rows = f"{numbers.counted(total, 'row')} {'was' if total == 1 else 'were'} evaluated"
    if view.document.dataset.inclusion:
        rows = (
            f"The figures are weighted to the pool. Of its rows, {total:,} were picked and labelled"
        )
    return f"{rows}, {view.task.class_sizes(counts)}"


def _facts(view: View) -> Facts:
    dataset, split = view.document.dataset, view.document.split
    rows = [
        f"{dataset.rows:,} labelled of {dataset.pool:,}"
        if dataset.pool
        else f"{dataset.rows:,} usable",
        f"{dataset.dropped:,} dropped as unusable" if dataset.dropped else "",
        f"{dataset.excluded:,} excluded by the config" if dataset.excluded else "",
    ]
    period = f"{(dataset.first_time or '')[:10]} to {(dataset.last_time or '')[:10]}"
    pairs = {
        "Data": dataset.source,
        "Rows": ", ".join(filter(None, rows)),
        "Raters’ columns" if dataset.raters else "Target column": dataset.target,
        "Judge’s column": dataset.proxy,
        "Features": listed(dataset.features, 6),
        "Weights": dataset.weight,
        "Inclusion probabilities": dataset.inclusion,
        "Prevalence in use": dataset.prevalence and f"{dataset.prevalence * 100:.4g}%, as stated",
        "Groups": f"{dataset.groups:,} (column {dataset.group})"
        if dataset.groups
        else dataset.group,
        "Period": f"{period} (column {dataset.time})" if dataset.first_time else None,
        "Split": split.description if split else "None: every usable row is evaluated.",
    }
    return Facts([(name, text) for name, text in pairs.items() if text])


def _classes(view: View) -> Table:
    usable, evaluated = view.document.dataset.class_counts, view.document.majority.class_counts
    total, all_evaluated = view.document.majority.evaluated, usable == evaluated
    rows: list[Row] = [
        [
            Cell(name, detail="positive class" if name == view.task.positive else ""),
            *([] if all_evaluated else [count_cell(read)]),
            count_cell(used),
            share_cell(used / total),
        ]
        for name, read, used in zip(view.classes, usable, evaluated, strict=True)
    ]
    sizes = ["Evaluated rows"] if all_evaluated else ["Usable rows", "Evaluated rows"]
    columns = [capitalised(view.task.noun), *sizes, "Share"]
    among = ", among the picked rows" if view.document.dataset.inclusion else ""
    return Table(f"Rows of each {view.task.noun}{among}", columns, rows)


def _model_row(view: View, model: Candidate) -> Row:
    output = _OUTPUTS[model.output]
    if model.higher == "negative":
        output += "; a higher score is safer"
    has_own = model.features and set(model.features) != set(view.document.dataset.features)
    reads = f"; reads {listed(model.features, 6)}" if has_own else ""
    role = "headline" if model is view.headline and len(view.models) > 1 else ""
    is_code = model.kind in ("trained", "fitted", "function")
    source = f"{_KINDS[model.kind]}; gives {output}"
    file = f". From {file_in_words(model.own_file)}" if model.own_file else ""
    definition = Cell(model.description, "code" if is_code else "text", source + reads + file)
    return [view.model_cell(model, role), definition]


def _steps(model: Candidate) -> list[Part]:
    rows: list[Row] = []
    for step in model.steps:
        columns = f"on {listed(step.columns, 6)}" if step.columns else ""
        name = Cell("\N{EM SPACE}" * step.depth + step.name, detail=columns)
        rows.append([name, Cell(step.description, "code")])
    caption = f"Steps of {model.model}, with the parameters that differ from their defaults"
    return folded_after(Table(caption, ["Step", "Definition"], rows), 12, "steps")


def _notes(view: View) -> list[str]:
    """What reading and training decided or warned of, each said once."""
    speakers: dict[str, list[Candidate]] = {}
    for candidate in view.candidates:
        picks = dict.fromkeys(
            ", ".join(f"{name} = {value}" for name, value in chosen.items())
            for chosen in candidate.chosen_params
            if chosen
        )
        searched = [f"The search chose {'; in another fold, '.join(picks)}."] if picks else []
        for note in [*candidate.notes, *searched]:
            speakers.setdefault(note, []).append(candidate)
    return view.document.dataset.notes + [
        note if who == view.candidates else f"{listed([view.label(c) for c in who])}: {note}"
        for note, who in speakers.items()
    ]


def data(view: View) -> Section:
    """The model card, the data, the split, the classes and the models."""
    parts: list[Part] = []
    if card := view.document.card:
        entries = [(capitalised(name.replace("_", " ")), text) for name, text in card.items()]
        parts += [Heading("Model card"), Facts(entries), Heading("Data and models")]
    parts += [
        _facts(view),
        *folded_after(_classes(view), 10, view.task.nouns),
        *who_is_in_the_data(view),
        Table("Models", ["Model", "Definition"], [_model_row(view, c) for c in view.leaders]),
        *(part for model in view.leaders for part in _steps(model)),
    ]
    if notes := _notes(view):
        parts += [Heading("Notes on reading and training"), Bullets(notes[:5])]
        if notes[5:]:
            parts.append(Folded(numbers.counted(len(notes) - 5, "more note"), [Bullets(notes[5:])]))
    return Section("What was evaluated", _conclusion(view), parts)
