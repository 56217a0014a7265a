"""Features with clean types. They are typed on the whole table, which is always in memory."""

from collections.abc import Sequence

import polars as pl

from evalpipe.config.models import Preprocess
from evalpipe.config.schema import Config
from evalpipe.data.parsing.dtypes import is_plain
from evalpipe.data.parsing.inference import stray_word, typed
from evalpipe.data.parsing.numbers import refuse_infinite
from evalpipe.data.parsing.spelling import Ambiguous, BadValue, Spelling, text
from evalpipe.data.parsing.vocabulary import Vocabulary
from evalpipe.data.prepare.classes.labels import MOST_CLASSES
from evalpipe.data.prepare.profile import ValueCounts
from evalpipe.data.prepare.rows import AmbiguousFormat, RowReader, shared_spelling
from evalpipe.data.readers.columns import stacked
from evalpipe.data.readers.pieces import locate
from evalpipe.data.tables import ROW
from evalpipe.errors import InputError


def with_features(
    config: Config,
    frames: Sequence[pl.DataFrame],
    readers: Sequence[RowReader],
    starts: list[int],
    preprocesses: bool,
) -> tuple[pl.DataFrame, list[str], list[str]]:
    """The pieces' frames as one, the features in it, and notes.

    Unless a model is given these columns (`preprocesses`), they serve only the search for leaks, so
    nothing in them is refused or remarked on.
    """
    features = readers[0].roles.features
    nested = [name for name in features if not all(is_plain(each[name]) for each in frames)]
    notes = [f"{name!r} holds lists, records or bytes, so it is not a feature." for name in nested]
    features = [name for name in features if name not in nested]
    frame = stacked([each.drop(nested) for each in frames])
    categorical = {
        name
        for model in config.models.values()
        if isinstance(model.preprocess, Preprocess)
        for name in model.preprocess.categorical + model.preprocess.text
    }
    columns, problems, error = [], [], InputError
    for name in features:
        spelling = shared_spelling(readers, name)
        try:
            columns.append(
                typed_feature(frame[name], spelling, notes, categorical=name in categorical)
            )
        except BadValue as bad:
            if not preprocesses:
                continue
            where = locate([each.piece for each in readers], starts, frame[ROW][bad.index])
            cure = "To do without the column, add it to dataset.exclude."
            error = AmbiguousFormat if isinstance(bad, Ambiguous) else error
            problems.append(bad.problem(where, ("dataset",), cure))
    if problems:
        raise error(problems[:10])
    return frame.with_columns(columns), features, notes if preprocesses else []


def typed_feature(
    values: pl.Series, spelling: Spelling, notes: list[str], *, categorical: bool = False
) -> pl.Series:
    """One column as numbers, booleans, dates or categories. What was decided joins `notes`."""
    try:
        clean = typed(values, spelling)
    except BadValue:
        if not categorical:
            raise
        clean = text(values, spelling)
    refuse_infinite(clean, values)
    if clean.dtype != pl.String or clean.n_unique() > MOST_CLASSES:
        return clean
    if not categorical and stray_word(clean) is not None:
        notes.append(f"{values.name!r} holds some text, so its numbers were read as categories.")
    vocabulary = Vocabulary.of(ValueCounts.of(clean).counts, values.name)
    if vocabulary.notes:
        notes.append(f"In {values.name!r}, different spellings of one value were merged.")
    return (
        clean.replace(vocabulary.names) if len(vocabulary.counts) < len(vocabulary.names) else clean
    )
