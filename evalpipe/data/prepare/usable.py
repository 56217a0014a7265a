"""Which of a piece's columns and rows can be used."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace

import polars as pl

from evalpipe.data.parsing.dtypes import is_plain
from evalpipe.data.parsing.nested import LIST_CURE, as_list, length_of
from evalpipe.data.prepare.joining import MATCHED, JoinedColumns
from evalpipe.data.prepare.roles import ColumnRoles
from evalpipe.data.readers.pieces import Piece
from evalpipe.data.tables import GROUP, LABEL, TIME, WEIGHT
from evalpipe.errors import InputError

TIED = "__tied"  # Boolean: the raters' votes tie
TAGS = "__tags"  # a row's tags as a list, beside a LABEL that only says whether they are known
TIE = "a tie among the raters"
SEVERAL_TAGS = "For several tags to a row, set dataset.tags."


def score_column(name: str) -> str:
    """The name under which a column of scores travels, once it is parsed."""
    return f"__score {name}"


def amount_column(name: str) -> str:
    """The name under which a column of one of the `measures` travels, once it is parsed."""
    return f"__measure {name}"


def predicted_column(name: str) -> str:
    """The name under which a column of predicted labels travels, before it is coded."""
    return f"__predicted {name}"


def slice_column(name: str) -> str:
    """The name under which a slice's column travels, as the file has it."""
    return f"__slice {name}"


def check_plain(frame: pl.DataFrame, roles: ColumnRoles, piece: Piece) -> None:
    """Refuse nested values where single ones are needed, and score lists of a wrong length."""
    for name in replace(roles, watched=None, described=[]).columns_with(
        roles.carried if roles.listed_features else []
    ):
        if not is_plain(frame[name]) and (name in roles.slices or name not in roles.tagged):
            raise InputError(f"{name!r} in {piece.origin} {_inside(frame[name], roles.target)}")
    for name, length in roles.lists.items():
        if (wrong := (lengths := frame[length_of(name)]).cast(int) != length).any():
            at = wrong.arg_true()[0]
            raise InputError(
                f"{piece.locate(at)}: {name!r} holds {lengths[at]} scores, but the model "
                f"has {length} classes. List the class at every position."
            )


def _inside(values: pl.Series, target: str) -> str:
    kind, name = as_list(values).dtype, values.name
    if isinstance(kind, pl.Struct):
        paths = ", ".join(f"{name}.{field.name}" for field in kind.fields[:8])
        return f"holds records. Name what to read in them: {paths}."
    if kind != pl.List:
        return "holds bytes or objects. Export it as numbers or text."
    if name == target:
        return f"holds lists. {SEVERAL_TAGS} To take the first of each, write {name}[0]."
    return f"holds lists. {LIST_CURE.format(name)}"


def needed_outputs(scores: Iterable[str], predictions: Iterable[str]) -> dict[str, str]:
    """The parsed column of each of these outputs, under the words for a row that lacks it."""
    needed = {f"no score in {name!r}": score_column(name) for name in scores}
    return needed | {f"no prediction in {name!r}": predicted_column(name) for name in predictions}


def divide_rows(
    frame: pl.DataFrame,
    dropped: Counter[str],
    roles: ColumnRoles,
    required: JoinedColumns | None,
    looked_up: Mapping[str, str],
) -> list[pl.DataFrame]:
    """The usable, unlabelled and unpredicted rows. A pool's unlabelled rows are usable too.

    So are those that a `top` rule ranks. `required` is a join in which a row must have a match.
    `looked_up` are the `needed_outputs` from models' own files.
    """
    needed = {**needed_outputs(roles.scores, roles.predictions), **looked_up}
    outputs = list(needed.values())
    for role, column in (("weight", WEIGHT), ("group", GROUP), ("time", TIME)):
        if name := getattr(roles, role):
            needed[f"no {role} in {name!r}"] = column
    lacking = {cause: frame[column].is_null() for cause, column in needed.items()}
    unlabelled = {f"no label {roles.where_labelled}": frame[LABEL].is_null()}
    if required:
        no_match = {f"no match in {required.description}": ~frame[MATCHED]}
        unlabelled = no_match | unlabelled
        lacking |= {} if roles.target in roles.joined else no_match
    if roles.has_pool:
        unlabelled = {}
    if roles.raters and not roles.inclusion:  # else they are among the picks that have no label
        unlabelled = {TIE: frame[TIED]} | unlabelled
    if roles.watched is not None:
        unlabelled = {}
        lacking = {why: lacking[why] for why, column in needed.items() if column not in outputs}

    gone = unusable = pl.repeat(False, frame.height, eager=True)
    for cause, mask in (unlabelled | lacking).items():
        if count := int((mask & ~gone).sum()):
            dropped[cause] = count
        gone = gone | mask
        if cause in lacking or not roles.keeps_unlabelled:
            unusable = unusable | mask
    if not (dropped or roles.has_pool):
        return [frame, frame.clear(), frame.clear()]
    if roles.watched is not None:
        return [frame.filter(~unusable), frame.clear(), frame.clear()]
    has_label = pl.col(LABEL).is_not_null()
    is_placed = [pl.col(name).is_not_null() for name in needed.values() if name != WEIGHT]
    if required and roles.target not in roles.joined:
        is_placed.append(pl.col(MATCHED))
    return [
        frame.filter(~unusable) if dropped else frame,
        frame.filter(~has_label, *is_placed),
        frame.filter(has_label, pl.any_horizontal(False, pl.col(list(needed.values())).is_null())),
    ]
