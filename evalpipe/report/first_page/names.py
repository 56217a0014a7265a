"""Names any number of models in a few words."""

from collections.abc import Iterable

from evalpipe.numbers import listed
from evalpipe.report.view import View
from evalpipe.results.document import Candidate

_LONGEST_LIST = 130  # characters
_MOST_EXCEPTED = 2
_MOST_FEATURED = 3


def featured(view: View) -> list[Candidate]:
    """Those that get sentences of their own: every model or, of many, the first two to weigh."""
    others = view.leaders if len(view.leaders) <= _MOST_FEATURED else [view.champion]
    return [view.headline, *(each for each in others if each.model != view.headline.model)]


def whose(view: View, models: Iterable[str]) -> str:
    """`a and b`, `every model but c`, or a count that says whether the headline is among them."""
    among = set(models)
    named = [name for name in view.models if name in among]
    rest = [name for name in view.models if name not in among]
    if len(named) > _MOST_FEATURED + len(rest) and len(rest) <= _MOST_EXCEPTED:
        return f"every model but {listed(rest)}" if rest else "every model"
    if len(named) <= _MOST_FEATURED or len(", ".join(named)) <= _LONGEST_LIST:
        return listed(named, len(named))
    side = "among them" if view.headline.model in among else "not"
    return f"{len(named)} of the {len(view.models)} models ({side} {view.headline.model})"
