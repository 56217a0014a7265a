"""With several models, each section leads with the recommended one, and figures name theirs."""

import re

from evalpipe.report.outline import SECTIONS, built
from evalpipe.report.parts import (
    Bullets,
    Facts,
    Figures,
    Folded,
    Heading,
    Listing,
    Paragraph,
    Table,
)
from evalpipe.report.view import View
from evalpipe.results.document import Document
from tests.laws.law import law

# These are about the data or the run, or list what concerns any model with the worst first.
OF_NO_ONE_MODEL = {"summary", "gates", "findings", "comparison", "drift", "labels", "data"}
OF_NO_ONE_MODEL |= {"guidance", "methods", "provenance"}
OF_THE_DATA = "Training rows", "Each rater beside", "How often the judge gives"  # tables' captions
NAME = re.compile(r"Model#\d+")


def _renamed(value, names):
    """Names that no sentence holds by chance."""
    if isinstance(value, dict):
        return {key: _renamed(each, names) for key, each in value.items()}
    if isinstance(value, list):
        return [_renamed(each, names) for each in value]
    return names.get(value, value) if isinstance(value, str) else value


def _exhibits(parts):
    """Each table, chart and other part that shows figures, as text."""
    heading = ""
    for part in parts:
        if isinstance(part, Heading):
            heading = repr(part)
        elif isinstance(part, Listing):  # code has no caption, so its heading says whose it is
            yield f"{heading} {part!r}"
        elif isinstance(part, Folded):
            yield from (f"{part.title} {each}" for each in _exhibits(part.parts))
        elif isinstance(part, Figures):
            yield from (f"{x.title} {part.note} {part.legend} {_seen(x)}" for x in part.figures)
        elif isinstance(part, Table):
            is_of_the_data = part.caption.startswith(OF_THE_DATA)
            if re.search(r"kind='(figure|count)'", repr(part)) and not is_of_the_data:
                yield repr(part)
        elif not isinstance(part, Bullets | Facts | Paragraph):
            yield repr(part)


def _seen(figure):
    """What a chart shows without a pointer over it."""
    return f"{figure.caption} {figure.legend}"


def _has_figures(id, model, exhibits):
    """A model that gives labels, or only its scores, may be named just to say what it lacks."""
    if id == "thresholds":
        exhibits = [each for each in exhibits if "by cutoff" in each]
    return any(model in NAME.findall(re.sub(r"\S+ gives only scores", "", x)) for x in exhibits)


def unattributed(stored):
    """What breaks the rule, if the last model were the front runner."""
    models = dict.fromkeys(each["model"] for each in stored["candidates"])
    names = {model: f"Model#{at}" for at, model in enumerate(models)}
    stored = _renamed(stored, names)
    stored["cross_check"] = None
    last = stored["candidates"][-1]
    leader = last["model"]
    stored["recommendation"] |= {"front_runner": leader, "resampling": last["resampling"]}
    stored["examples"] = [each | {"model": leader} for each in stored["examples"]]
    document = Document.model_validate(stored)
    view, found = View(document), []
    has_a_change = {
        "periods": document.shifts or document.ended_shifts,
        "history": document.history and any(x.beyond_noise for x in document.history.moves),
    }
    for id in SECTIONS.keys() - OF_NO_ONE_MODEL:
        section = built(id, view)
        if not (section and (exhibits := list(_exhibits(section.parts)))):
            continue
        found += [f"{id}: {each[:120]}" for each in exhibits if not NAME.search(each)]
        if has_a_change.get(id):
            continue  # a change leads, whichever model it is of
        if id == "slices" and document.status_of("weak-slice") == "skipped":
            continue  # that no two levels can be compared is true of every model
        # The errors do not repeat what the summary has said, and then open with their matrix.
        lead = section.conclusion or (exhibits[0] if id == "errors" else "")
        first = next(iter(NAME.findall(lead)), None)
        is_shown = document.has_labels and _has_figures(id, leader, exhibits)
        if first is None or (is_shown and first != leader):
            found.append(f"{id} leads with: {lead}")
    return sorted(found)


@law(lambda case: len(case.models) > 1)
def whose_figures(trial, random):
    """Sections lead with the front runner, and each table and chart names a model."""
    for document in trial.documents.values():
        if document["recommendation"]:
            assert not (found := unattributed(document)), "\n".join(found)
