"""One estimate, from names as a caller writes them."""

from collections.abc import Iterable

from evalpipe.data.parsing.vocabulary import find
from evalpipe.errors import InputError, suggest
from evalpipe.metrics import Catalogue
from evalpipe.results.document import Document
from evalpipe.results.figures import Estimate
from evalpipe.results.lookup import look_in, of
from evalpipe.results.record import Keyed
from evalpipe.tasks import task_of


def find_estimate(
    document: Document,
    metric: str,
    model: str | None,
    threshold: object,
    slice: str | None,
    level: object,
    class_: object,
) -> Estimate:
    """The estimate that `Results.value` is asked for, or an error that lists what there is."""
    lookup, metrics = look_in(document), Catalogue.of_stored(document.config)
    who: Keyed = lookup.headline
    if model is not None:
        named = {each.who.label: each for each in lookup.candidates}
        named |= {each.model: each for each in lookup.leaders}
        who = named[_one_of("model", model, named)]
    if threshold is not None:
        own = {each.name: each for each in of(who, lookup.thresholds)}
        own = {str(each.cutoff): each for each in own.values() if each.kind == "fixed"} | own
        who = own[_one_of("threshold", threshold, own)]
    within = None
    if slice is not None or level is not None:
        levels = {each.name: each.levels for each in document.slices}
        if slice is None or level is None:
            raise InputError("Give `slice` and `level` together.")
        slice = _one_of("slice", slice, levels)
        within = slice, _one_of("level", level, levels[slice])
    name = None if class_ is None else _one_of("class", class_, document.dataset.classes)

    id, key = metrics.resolve(metric) or metric, task_of(document.dataset).class_key(name)
    if found := lookup.get(id, who, class_=key, within=within):
        return found
    if name is None and lookup.get(id, who, class_=document.dataset.classes[0], within=within):
        raise InputError(f"{id} has a value for each class. Name one with `class_`.")
    known = [each for each in metrics if lookup.get(each, who, class_=key, within=within)]
    which = "" if name is None else f" for the class {name!r}"
    raise InputError(f"These results have no metric {metric!r}{which}. {suggest(metric, known)}")


def _one_of(what: str, given: object, choices: Iterable[str]) -> str:
    """The choice of that name, however it spells 1, 1.0 or True."""
    names = list(choices)
    if (found := str(given) if str(given) in names else find(str(given), names)) is not None:
        return found
    cure = suggest(str(given), names) if names else "They have none."
    raise InputError(f"These results have no {what} {given!r}. {cure}")
