"""One answer to where a model fails, from its slices, its segments and calibration by level."""

from collections.abc import Sequence

from evalpipe import numbers
from evalpipe.numbers import listed
from evalpipe.report.text import joined
from evalpipe.report.view import View
from evalpipe.results.calibration import CalibrationTest
from evalpipe.results.document import Candidate
from evalpipe.results.lookup import grouped, of
from evalpipe.results.reviews import WeakLevel

_PLACES_NAMED = 3
NO_GAP = "each gap is small, or could be chance"


def place(record: WeakLevel | CalibrationTest) -> str:
    """The record's level, as a condition."""
    return numbers.condition(str(record.slice), str(record.level))


def examined(view: View, model: str) -> Candidate:
    """The headline, if it is this model and its levels were examined, or else the model's first."""
    records = [*view.document.worst_levels, *view.document.disparities]
    is_headline = view.headline.model == model and of(view.headline, records)
    return view.headline if is_headline else view.candidate_of(model)


def _own(view: View, model: str, records: list[WeakLevel]) -> list[WeakLevel]:
    return of(examined(view, model), records)


def lagging_levels(view: View, model: str) -> list[WeakLevel]:
    """The levels on which a model does significantly worse: the widest gap, then the weak ones."""
    worst = _own(view, model, [each for each in view.document.worst_levels if each.significant])
    found: dict[str, WeakLevel] = {}
    for each in (*worst[:1], *_own(view, model, view.document.weak_levels), *worst):
        found.setdefault(place(each), each)
    return list(found.values())


def is_weak(view: View, level: WeakLevel) -> bool:
    """Whether the level also does worse than other rows with the same scores."""
    return place(level) in map(place, of(level, view.document.weak_levels))


def miscalibrated_levels(view: View, model: str) -> list[CalibrationTest]:
    """The levels in which a model's probabilities are off, the clearest first."""
    tests = of(view.candidate_of(model), view.document.calibration_tests)
    return sorted((x for x in tests if x.off and x.slice), key=lambda each: each.p_adjusted)


def _on_what(view: View, levels: Sequence[WeakLevel]) -> dict[str, str]:
    """Each level's metric, since every level of a column can fall behind, each on another."""
    return {place(each): f"on {view.phrase(each.metric)}" for each in levels}


def _by_metric(found: dict[str, str]) -> list[str]:
    return [
        joined(on, listed([f"where {each}" for each in own], _PLACES_NAMED + 1))
        for on, own in grouped(found, found.__getitem__).items()
    ]


def places(view: View, model: str) -> list[str]:
    """Each level or segment in which the model falls behind, once, and on what."""
    found = _on_what(view, lagging_levels(view, model))
    for each in (x for x in view.document.segments if x.model == model):
        found.setdefault(each.words, "")
    return _by_metric(found)


def has_weak_groups(view: View, model: str) -> bool:
    """Whether any of the three analyses finds the model wanting somewhere."""
    return bool(places(view, model) or miscalibrated_levels(view, model))


def off_in_levels(view: View, model: str) -> str:
    """Where a model's probabilities are off. A column whose every level is, is named as a whole."""
    sizes, named = {each.name: len(each.levels) for each in view.document.slices}, []
    for column, own in grouped(miscalibrated_levels(view, model), lambda x: str(x.slice)).items():
        is_all = 1 < len(own) == sizes.get(column)
        named += [f"in every group by {column}"] if is_all else [f"where {place(x)}" for x in own]
    return f"The probabilities of {model} are off {listed(named, _PLACES_NAMED)}." if named else ""


def worst_miscalibration(view: View, who: Candidate) -> str:
    """How far a candidate's probabilities are off overall or, failing that, in its worst level."""
    if not (off := [test for test in of(who, view.document.calibration_tests) if test.off]):
        return ""
    worst = min(off, key=lambda test: (test.slice is not None, test.p_adjusted))
    return view.task.miscalibration(view.label(who), [worst], who.has_confidence)


def have_weak_groups(models: str, too: bool = False) -> str:
    """Says so of these models, whose places are not spelled out."""
    return f"There are weak groups for {models}{' too' if too else ''}."


def _gap(view: View, level: WeakLevel) -> str:
    metric = view.catalogue[level.metric]
    return view.task.contrast(metric, level.value, level.elsewhere, rows=level.n)


def worst_group(view: View, model: str) -> str:
    """The model's worst level and its gap, which may be chance; empty if none was compared."""
    if levels := lagging_levels(view, model):
        worst = levels[0]
        return joined(
            f"{view.label(worst)} does worst where {place(worst)}: {_gap(view, worst)}.",
            ""
            if is_weak(view, worst)
            else "The gap is beyond chance, but may come from harder cases.",
        )
    columns = listed([each.name for each in view.document.slices], conjunction="or")
    for nearest in _own(view, model, [*view.document.worst_levels]):
        none = f"{view.label(nearest)} shows no weak group by {columns}"
        if model != view.headline.model:
            return f"{none}."
        return (
            f"{none}: {NO_GAP}. It does least well where {place(nearest)}: {_gap(view, nearest)}."
        )
    return ""


def in_words(view: View, model: str) -> str:
    """The worst level, the clearest segment, and the other places by name."""
    others = _by_metric(_on_what(view, lagging_levels(view, model)[1:]))
    off = off_in_levels(view, model)
    segments = [each for each in view.document.segments if each.model == model]
    # "No weak group" would seem to deny the segment or the probabilities that follow it.
    is_denied = (segments or off) and not lagging_levels(view, model)
    return joined(
        "" if is_denied else worst_group(view, model),
        f"It also falls behind {'; '.join(others)}." if others else "",
        *(each.in_a_sentence(view.task.term(view.positive)) for each in segments[:1]),
        off,
    )
