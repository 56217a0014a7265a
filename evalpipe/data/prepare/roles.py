"""Which column of the data plays which part."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from evalpipe.config.schema import Rule
from evalpipe.data.parsing.nested import length_of, parse_path
from evalpipe.data.parsing.spelling import MISSING
from evalpipe.data.prepare.selection import blaming, condition_columns
from evalpipe.data.readers.columns import resolve
from evalpipe.data.readers.pieces import is_unnamed, matching
from evalpipe.data.readers.sources import Sources
from evalpipe.data.row_set import RowSet
from evalpipe.data.tables import PROXY, vote_column
from evalpipe.errors import InputError, KeyPath, NoLabels, Problem, suggest

_OUTPUT_KEYS = ("scores", "predictions", "confidence")
_LABEL_KEYS = ("dataset", "target"), ("dataset", "raters")
_OF_LABELS = *_LABEL_KEYS, ("dataset", "inclusion"), ("dataset", "proxy")


@dataclass(frozen=True)
class ColumnRoles:
    """Columns by the names the config gives them. Each piece matches those to its own header."""

    target: str  # empty where labels are not read
    marks: list[str]  # a 0/1 column for each tag; `target` is the first
    raters: list[str]  # likewise, a column for each rater
    recode: dict[str, str]  # as the config has it, since votes are counted after it
    proxy: str | None
    tags: str | bool  # whether a row has several; as text, what separates them
    weight: str | None
    inclusion: str | None
    has_pool: bool  # rows with no label are part of the design
    group: str | None
    time: str | None
    split: str | None
    scores: list[str]
    predictions: list[str]
    may_be_blank: list[str]  # those of the predictions in which a blank is an abstention
    confidences: list[str]
    measures: list[str]
    lists: dict[str, int]  # columns of score lists, and how long each list must be
    slices: list[str]
    derived: dict[str, tuple[str, KeyPath]]  # further columns of slices, made by these conditions
    condition: list[str]  # those that any condition reads
    features: list[str]
    listed_features: bool
    trains: bool
    spare: list[str]  # other columns that a fitted model may ask for by name
    examined: list[str]  # those in which segments are sought
    exported: list[str]
    joined: list[str]  # those that come from the join's file
    in_both: list[str]  # those that the join's file has too, and in which the two must agree
    keys: list[tuple[str, ...]]  # rows that share any of these are one unit
    item: str | None  # the `id`, where it is looked up in models' own files
    keeps_unlabelled: bool
    watched: list[str] | None  # set where rows are kept whatever they lack
    described: list[str]  # for the table of characteristics; they are read as watched ones are
    is_reference: bool  # it sets the bins of listed features, so each of their cells must be read
    level: str | None  # the column of `for_each`
    declared: dict[str, list[str]]  # by column: values that never stand for a missing one

    @property
    def tagged(self) -> list[str]:
        """The columns that are read as tags."""
        return [self.target, *self.marks, *self.predictions] if self.tags else []

    @property
    def where_labelled(self) -> str:
        """It completes "no label …"."""
        return "from the raters" if self.raters else f"in {self.target!r}"

    @property
    def labellers(self) -> dict[str, str]:
        """The raters' and the judge's columns, under the names with which they travel."""
        votes = {vote_column(at): name for at, name in enumerate(self.raters)}
        return votes | ({PROXY: self.proxy} if self.proxy else {})

    @property
    def numeric(self) -> list[str]:
        """The columns that must hold numbers."""
        return [
            *self.scores,
            *self.confidences,
            *self.measures,
            *filter(None, [self.weight, self.inclusion]),
        ]

    @property
    def carried(self) -> list[str]:
        """The features that travel with the rows. A fitted model reads its own afterwards."""
        return self.features if self.trains else []

    @property
    def looked_at(self) -> list[str]:
        """The columns that are watched or described. Each travels as a `watched_column`."""
        return list(dict.fromkeys([*(self.watched or ()), *self.described]))

    @property
    def key_columns(self) -> list[str]:
        """The columns of the `id` and of the join key."""
        return list(dict.fromkeys(name for key in self.keys for name in key))

    @cached_property
    def columns(self) -> list[str]:
        """Every column that has a role."""
        return self.columns_with(self.features + self.examined)

    def columns_with(self, features: list[str]) -> list[str]:
        """The columns that have a role other than that of a feature, and these features."""
        several = self.numeric + self.predictions + self.slices + self.condition + features
        several += [*map(length_of, self.lists), *self.looked_at, *self.exported]
        several += [*self.key_columns, *self.labellers.values()]
        single = self.target, *self.marks, self.weight, self.group, self.time, self.split
        return list(dict.fromkeys([*filter(None, [*single, self.level, self.item]), *several]))


def mentions(rows: RowSet) -> Iterator[tuple[str, KeyPath]]:
    """Every column that these rows must have, with the config key that names it."""
    keys = rows.keys
    yield from ((name, ("dataset", "raters" if keys.raters else "target")) for name in rows.targets)
    for key in ("weight", "group", "time"):
        if name := getattr(keys, key):
            yield name, ("dataset", key)
    for key in ("inclusion", "proxy") if rows.is_judged else ():
        if name := getattr(keys, key):
            yield name, ("dataset", key)
    if keys.id and (rows.is_reported or rows.is_picked_from or rows.models_with_files):
        yield keys.id, ("dataset", "id")
    if rows.split_method == "column":
        yield rows.config.split.column or "", ("split", "column")
    for label, model in rows.models_in_table.items():
        for class_name, name in model.class_columns.items():
            at = ("models", label, "scores")
            yield name, at if model.classes else (*at, class_name)
        for key in ("predictions", "confidence") if model.class_columns else _OUTPUT_KEYS:
            if name := getattr(model, key):
                yield name, ("models", label, key)
        if model.input:
            yield model.input, ("models", label, "input")
    for (label, measure), name in rows.measures.items():
        if label in rows.models_in_table:
            yield name, ("models", label, "measures", measure)
    for place, division in rows.divisions.items():
        yield from ((name, place) for name in division.columns if name not in rows.derived)
    for where, place in rows.derived.values():
        with blaming(place):
            columns = condition_columns(where)
        yield from ((name, place) for name in columns)
    if (keeps := rows.is_reported or rows.is_picked_from) or rows.runs_a_model:
        for key in ("features", "exclude", "keep") if keeps else ("features", "exclude"):
            for position, name in enumerate(getattr(keys, key) or []):
                yield name, ("dataset", key, position)
    yield from ((name, ("dataset", "where")) for name in condition_columns(keys.where))
    if keys.join:
        yield from ((name, ("dataset", "join", "key")) for name in keys.join.key)


def expected_columns(rows: RowSet) -> set[str]:
    """The names that a header may hold: each that is mentioned, and the roots of paths."""
    names = [name for name, _ in mentions(rows)] + (
        [str(rows.keys.id)] if rows.is_model_file else []
    )
    return {root for name in names for root, _ in parse_path(name)}


def assign_roles(rows: RowSet, sources: Sources) -> tuple[ColumnRoles, list[str]]:
    """The roles, and notes on what was matched or left out. Raises for every column not found."""
    config, keys, main = rows.config, rows.keys, sources.main.columns
    second = sources.joined.columns if sources.joined else []
    available = [*main, *(name for name in second if not matching(name, main))]
    found, notes = _find_all(rows, sources, available)
    targets, models = rows.targets, rows.models_in_table.values()
    if rows.reads_labels and not targets:
        raise NoLabels("Name the column that holds the labels.", ("dataset", "target"))
    _check_target_is_apart(rows, found)
    _check_inclusion_is_declared(rows, available)
    target = next(iter(targets), "")
    scores, predictions, confidences = (_outputs(rows, key) for key in _OUTPUT_KEYS)
    lists = {m.scores: len(m.classes) for m in models if isinstance(m.scores, str) and m.classes}
    features, spare = _features(rows, sources, available, found, notes)
    watched = _monitored(rows, available) if rows.is_monitored else None
    described = [name for name in rows.described if len(resolve(name, available)[0]) == 1]
    examined: list[str] = []
    if rows.is_reported and "segments" in config.diagnose:
        offered = features or keys.features or _without_a_role(rows, main)
        examined = [name for name in offered if name not in keys.exclude]
    outputs = [*scores, *predictions]
    has_outputs = any(resolve(name, second)[0] and not resolve(name, main)[0] for name in outputs)
    # In a file of a model's outputs, a column with the target's name may hold its answers.
    has_labels = not has_outputs or (keys.join and keys.join.unmatched is not None)
    in_second = [
        name
        for name in dict.fromkeys(
            [*found, *features, *(watched or ()), *described, *map(length_of, lists)]
        )
        if keys.join and name not in keys.join.key and resolve(name, second)[0]
    ]
    of_labels = [*targets, keys.inclusion] if has_labels else []
    joined = [x for x in in_second if x in of_labels or not resolve(x, main)[0]]
    # A labelling sheet's other columns are copies, which a spreadsheet may have reformatted.
    in_second = joined if keys.inclusion in joined else in_second
    used = {name for name, at in mentions(rows) if at[1:2] not in [("exclude",), ("keep",)]}
    row_keys: list[tuple[str, ...]] = []
    if keys.id and (keys.id in found or resolve(keys.id, main)[0]):
        row_keys.append((keys.id,))
    if keys.join and keys.join.key and {*targets, *outputs}.intersection(joined):
        row_keys.append(tuple(keys.join.key))
    if sources.joined and target in joined and resolve(target, main)[0]:
        notes.append(f"Both files have {target!r}; it was read from {sources.joined.description}.")
    roles = ColumnRoles(
        target=target,
        marks=targets if targets[1:] and not keys.raters else [],
        raters=targets if keys.raters else [],
        recode=keys.recode or {},
        proxy=keys.proxy if rows.is_judged else None,
        tags=keys.tags or keys.has_tags,
        weight=keys.weight,
        inclusion=keys.inclusion if rows.is_judged else None,
        has_pool=rows.is_picked_from or (keys.has_pool and rows.is_judged),
        group=keys.group,
        time=keys.time,
        split=config.split.column if rows.split_method == "column" else None,
        scores=scores,
        predictions=predictions,
        may_be_blank=[
            name
            for name in predictions
            if all(model.abstains_on_blanks for model in models if model.predictions == name)
        ],
        confidences=confidences,
        measures=_outputs(rows, "measures"),
        lists=lists,
        declared=_declared(rows, target),
        slices=[*{x: None for x, at in mentions(rows) if at in rows.divisions}],
        derived=rows.derived,
        condition=[
            *{x: None for x, at in mentions(rows) if at[-1] == "where" and at[0] != "models"}
        ],
        features=features,
        listed_features=keys.features is not None,
        trains=rows.trains,
        spare=spare,
        examined=examined,
        exported=[
            x for x in keys.exported if rows.is_reported or (rows.is_picked_from and x in joined)
        ],
        joined=joined,
        in_both=[name for name in in_second if name in used and name not in joined],
        keys=[x for x in dict.fromkeys(row_keys) if x != (keys.group,) or rows.is_picked_from],
        item=keys.id if rows.models_with_files else None,
        watched=watched,
        described=described,
        is_reference=rows.features is not None and [rows.sample] == [*config.samples][:1],
        level=config.for_each if config.for_each and resolve(config.for_each, main)[0] else None,
        keeps_unlabelled=keys.has_pool
        or bool(keys.raters)
        or any(
            isinstance(rule, Rule) and rule.top is not None
            for model in rows.models
            for rule in config.thresholds_for(model).values()
        ),
    )
    return roles, notes


def _features(
    rows: RowSet,
    sources: Sources,
    available: Sequence[str],
    found: dict[str, str],
    notes: list[str],
) -> tuple[list[str], list[str]]:
    """The columns that a model is offered, and the others that a fitted one may ask for by name."""
    if not rows.runs_a_model:
        return [], []
    keys = rows.keys
    excluded = {found[name] for name in keys.exclude}
    if keys.features is None:
        taken = [name for name, at in mentions(rows) if at[0] == "models" and at[2] != "input"]
        taken += filter(None, [rows.config.split.column, *_reserved(rows)])
        unwanted = excluded.union(*(matching(name, available) for name in taken))
        features = [name for name in available if name not in unwanted and not is_unnamed(name)]
        if numbering := [name for name in available if is_unnamed(name)]:
            notes.append(f"Columns with no name are not features: {', '.join(numbering)}.")
    else:
        listed = {found[name]: name for name in keys.features}
        features = [name for column, name in listed.items() if column not in excluded]
    inputs = [name for name in _outputs(rows, "input") if name not in features]
    if not (features or all(model.input for model in rows.models.values() if model.runs_here)):
        raise InputError("No column is left to be a feature.", ("dataset", "features"))
    # Beside a model that is trained, `features` and `exclude` are about that one.
    if keys.features is not None and not rows.trains:
        return features, inputs
    barred = {
        *features,
        *inputs,
        *(column for x in keys.targets for column in matching(x, available)),
    }
    barred |= set() if rows.trains else excluded
    return features, [*inputs, *(name for name in sources.main.columns if name not in barred)]


def _reserved(rows: RowSet) -> Iterator[str]:
    """The columns that are never a feature, even in a row set that does not read them."""
    yield from filter(None, [rows.config.for_each])
    yield from (name for model in rows.models_in_table.values() for name in model.measures.values())
    for keys in (rows.keys, rows.config.dataset):
        yield from keys.targets
        yield from filter(None, [keys.weight, keys.inclusion, keys.group, keys.time, keys.id])
        yield from filter(None, [keys.proxy])
        yield from keys.join.key if keys.join else ()


def _monitored(rows: RowSet, available: Sequence[str]) -> list[str]:
    """The features whose drift is measured. One that the table lacks is skipped."""
    if rows.features is not None:
        return [name for name in rows.features if len(resolve(name, available)[0]) == 1]
    # A column that tells the row sets apart differs between them by design.
    every = [rows.config.dataset, *rows.config.samples.values()]
    taken = [name for keys in every for name in (*condition_columns(keys.where), *keys.targets)]
    return _without_a_role(rows, available, [*taken, *every[0].exclude, *_reserved(rows)])


def _without_a_role(
    rows: RowSet, available: Sequence[str], besides: Sequence[str] = ()
) -> list[str]:
    describing = {"slices", "fairness", "keep"}
    with_roles = [name for name, at in mentions(rows) if describing.isdisjoint(at[:2])]
    taken = {column for name in (*with_roles, *besides) for column in resolve(name, available)[0]}
    return [name for name in available if name not in taken and not is_unnamed(name)]


def _outputs(rows: RowSet, key: str) -> list[str]:
    return list({name: None for name, at in mentions(rows) if at[::2] == ("models", key)})


def _declared(rows: RowSet, target: str) -> dict[str, list[str]]:
    dataset, models = rows.keys, rows.models.values()
    labels = [*(dataset.classes or ()), *(dataset.recode or ()), *filter(None, [dataset.positive])]
    labels += [*rows.coding.classes, *(name for model in models for name in model.class_columns)]
    declared = {
        column: each.order
        for each in rows.divisions.values()
        for column in each.columns
        if each.order
    }
    # A model that answers N/A has answered, unless the config says that this marks a gap.
    words = MISSING if dataset.read.null_values is None else ()
    declared |= {
        m.predictions: [*labels, *m.label_map, *(m.abstain or ()), *words]
        for m in models
        if m.predictions
    }
    holders = filter(None, [target, *(dataset.raters or ()), dataset.proxy])
    return declared | ({} if isinstance(dataset.target, list) else dict.fromkeys(holders, labels))


def _find_all(
    rows: RowSet, sources: Sources, available: Sequence[str]
) -> tuple[dict[str, str], list[str]]:
    found: dict[str, str] = {}
    problems = [
        Problem(f"The data has a column {name!r}. Give this condition's column another name.", at)
        for name, (_, at) in rows.derived.items()
        if matching(name, available)
    ]
    for name, at in mentions(rows):
        matches, steps = resolve(name, available)
        if not matches and f"{name} [2]" in available:
            matches = [column for column in available if column.startswith(f"{name} [")]
        if len(matches) == 1:
            found[name] = name if steps else matches[0]
        elif matches:
            choices = " or ".join(map(repr, matches))
            problems.append(Problem(f"{name!r} could be {choices}. Write the one you mean.", at))
        else:
            name = name.rpartition("[")[0] if _is_listed(rows, at) else name
            problems.append(_not_found(name, at, sources, available))
    if problems:
        only_labels = problems[0].at in _LABEL_KEYS and all(
            problem.at in _OF_LABELS for problem in problems
        )
        raise (NoLabels if only_labels else InputError)(dict.fromkeys(problems))
    return found, [
        f"The column {column!r} was taken for {name!r}."
        for name, column in found.items()
        if name != column
    ]


def _is_listed(rows: RowSet, at: KeyPath) -> bool:
    return at[::2] == ("models", "scores") and bool(rows.models[str(at[1])].classes)


def _not_found(name: str, at: KeyPath, sources: Sources, available: Sequence[str]) -> Problem:
    tables = [table for table in (sources.main, sources.joined) if table]
    where = " or ".join(table.description for table in tables)
    sentences = [f"There is no column {name!r} in {where}.", suggest(name, available)]
    sentences += [table.hint for table in tables]
    if any(re.fullmatch(r"-?[\d.,]+", column) for column in available):
        sentences.append("If the file has no header, name its columns in read.columns.")
    if at[-1] == "where":
        sentences.append("In SQL, text goes in single quotes and column names in double quotes.")
    # In a file with no header, the names that it suggests are the first row's values.
    return Problem(" ".join(filter(None, sentences)), at, shared=sentences[0])


def _check_target_is_apart(rows: RowSet, found: dict[str, str]) -> None:
    problems = [
        Problem(f"{name!r} is the target, so the model would be handed the answer. Remove it.", at)
        for name, at in mentions(rows)
        if found[name] in map(found.get, rows.targets)
        and (at[0] == "models" or at[1] == "features")
    ]
    if (proxy := rows.keys.proxy) in found and found[proxy] in map(found.get, rows.targets):
        message = f"{proxy!r} holds the labels that correct the judge's. Name the judge's column."
        problems.append(Problem(message, ("dataset", "proxy")))
    if problems:
        raise InputError(problems)


def _check_inclusion_is_declared(rows: RowSet, available: Sequence[str]) -> None:
    """Refuse a sample that seems picked as the dataset was, and would be read as random."""
    column, is_unset = rows.config.dataset.inclusion, rows.is_judged and not rows.keys.inclusion
    if rows.sample and is_unset and column and matching(column, available):
        raise InputError.shareable(
            f"It has a column {column!r} too. If its rows were picked with those probabilities, "
            f"give it `inclusion: {column}`. Otherwise remove that column.",
            ("samples", rows.sample),
        )
