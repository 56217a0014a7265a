"""Labels beside the target's: each rater's votes, and a judge's labels for every row."""

from collections import Counter
from collections.abc import Mapping

from evalpipe import numbers
from evalpipe.data.parsing.spelling import meaning
from evalpipe.data.parsing.vocabulary import listing, unaliased
from evalpipe.data.prepare.classes.labels import Classes
from evalpipe.data.prepare.classes.strays import STRAY_CURE
from evalpipe.data.prepare.profile import Profile
from evalpipe.data.row_set import RowSet
from evalpipe.data.tables import PROXY, vote_column
from evalpipe.errors import InputError

Codes = dict[str, Mapping[str, int]]
"""By column, the code of each spelling."""


def code_labellers(rows: RowSet, profile: Profile, classes: Classes) -> tuple[Codes, list[str]]:
    """The codes of the raters' and the judge's columns, and notes on what in them is no class."""
    keys, codes, notes = rows.keys, Codes(), []
    if voters := [x for x in map(vote_column, range(len(keys.targets))) if x in profile.values]:
        votes = sum((profile.values[name].counts for name in voters), Counter[str]())
        known = _among_classes(votes, rows, classes)
        others = {spelled: count for spelled, count in votes.items() if spelled not in known}
        if others and (keys.ordered or keys.classes):
            raise InputError(
                f"Some votes are not among the classes: {listing(others)}. List every class in "
                f"dataset.classes. {STRAY_CURE}",
                ("dataset", "raters"),
            )
        if others:
            cast = numbers.counted(sum(others.values()), "vote")
            notes.append(f"Labels that no row's majority has got {cast}, which count as dissent.")
        further = {
            x: at for at, x in enumerate(sorted({*map(meaning, others)}), len(classes.names))
        }
        codes |= dict.fromkeys(voters, known | {x: further[meaning(x)] for x in others})
    if values := profile.values.get(PROXY):
        codes[PROXY] = known = _among_classes(values.counts, rows, classes)
        usable, total = sum(values.counts[each] for each in known), sum(profile.kept)
        if not usable or usable < (total - values.missing) / 2:
            holds = listing(values.counts) or "nothing"
            raise InputError(
                f"{keys.proxy!r} holds {holds}, but the classes are {classes.listed()}. A proxy "
                "is a label: turn scores into labels, and map other spellings in dataset.recode.",
                ("dataset", "proxy"),
            )
        if usable < total:
            lacking = numbers.counted(total - usable, "row")
            notes.append(f"{keys.proxy!r} gives no class for {lacking}, where it is not used.")
    return codes, notes


def _among_classes(spellings: Counter[str], rows: RowSet, classes: Classes) -> dict[str, int]:
    """The codes of the spellings that name a class, as they would in the target."""
    found = {x: classes.find(unaliased(x, rows.keys.recode or {})) for x in spellings}
    return {x: classes.names.index(name) for x, name in found.items() if name} | classes.codes
