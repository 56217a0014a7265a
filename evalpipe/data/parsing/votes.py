"""One label from the votes of several raters."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence

import numpy as np
import polars as pl

from evalpipe.data.parsing.distinct import value_counts
from evalpipe.data.parsing.vocabulary import Vocabulary, unaliased


def majority(
    votes: Sequence[pl.Series], recode: Mapping[str, str], classes: Collection[str]
) -> tuple[pl.Series, pl.Series]:
    """Each row's commonest vote, and whether there is a tie for that, which leaves it null.

    A null is no vote, and spellings of one label count together.

    >>> votes = [pl.Series(each) for each in (["a", "yes", "b"], ["b", "YES", None])]
    >>> [each.to_list() for each in majority(votes, {}, ())]
    [[None, 'yes', 'b'], [True, False, False]]
    """
    written = [each.cast(pl.String) for each in votes]
    spellings = value_counts(pl.concat(written))["value"]
    meant = {each: unaliased(each, recode) for each in spellings}
    names = Vocabulary.of(Counter(meant.values()), "", classes).names
    places = {name: at for at, name in enumerate(names.values())}
    code_of = {spelled: places[names[label]] for spelled, label in meant.items()}
    codes = np.array(
        [x.replace_strict(code_of, default=-1, return_dtype=pl.Int64) for x in written]
    )
    support = np.array([(codes == own).sum(axis=0) * (own >= 0) for own in codes])
    most, rows = support.max(axis=0), np.arange(codes.shape[1])
    is_tied = pl.Series((most > 0) & ((support == most).sum(axis=0) > most))
    winners = pl.concat(written).gather(support.argmax(axis=0) * len(rows) + rows)
    return winners.set(is_tied, None), is_tied
