"""Which column of the data plays which part."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from evalpipe.config.schema import Rule
from evalpipe.data.parsing.nested import length_of
from evalpipe.data.parsing.spelling import MISSING
from evalpipe.data.prepare.named_columns import OUTPUT_KEYS, find_columns, mentions
from evalpipe.data.prepare.selection import condition_columns
from evalpipe.data.readers.columns import resolve
from evalpipe.data.readers.pieces import is_unnamed, matching
from evalpipe.data.readers.sources import Sources
from evalpipe.data.row_set import RowSet
from evalpipe.data.tables import PROXY, vote_column
from evalpipe.errors import InputError, KeyPath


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
        """The label's source in words, to follow "no label" in a message."""
        return "from the raters" if self.raters else f"in {self.target!r}"

    @property
    def labellers(self) -> dict[str, str]:
        """The raters' and the judge's columns, under the names with which they travel."""
        votes = {vote_column(at): name for at, name in enumerate(self.raters)}
        return votes | ({PROXY: self.proxy} if self.proxy else {})

    @property
    def numeric(self) -> list[str]:
        """The columns that must hold numbers."""
        of_design = filter(None, [self.weight, self.inclusion])
        return [*self.scores, *self.confidences, *self.measures, *of_design]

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

    @property
    def separator(self) -> str | None:
        """The text between a row's tags, if the config names one."""
        return self.tags if isinstance(self.tags, str) else None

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


def assign_roles(rows: RowSet, sources: Sources) -> tuple[ColumnRoles, list[str]]:
    """The roles, and notes on what was matched or left out. Raises for every column not found."""
    config, keys, main = rows.config, rows.keys, sources.main.columns
    second = sources.joined.columns if sources.joined else []
    available = [*main, *(name for name in second if not matching(name, main))]
    found = find_columns(rows, sources, available)
    notes = [f"The column {own!r} was taken for {x!r}." for x, own in found.items() if x != own]
    targets, models = rows.targets, rows.models_in_table.values()
    target = next(iter(targets), "")
    scores, predictions, confidences = (_outputs(rows, key) for key in OUTPUT_KEYS)
    lists = {m.scores: len(m.classes) for m in models if isinstance(m.scores, str) and m.classes}
    features, spare = _features(rows, sources, available, found, notes)
    watched = _monitored(rows, available) if rows.is_monitored else None
    described = [name for name in rows.described if len(resolve(name, available)[0]) == 1]
    examined: list[str] = []
    if rows.is_reported and "segments" in config.diagnose:
        offered = features or keys.features or _without_a_role(rows, main)
        examined = [name for name in offered if name not in keys.exclude]
    outputs = [*scores, *predictions]
    read = [*found, *features, *(watched or ()), *described, *map(length_of, lists)]
    joined, in_both = _of_the_join(rows, main, second, read, outputs)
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
        inclusion=keys.inclusion if rows.reads_labels else None,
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
        in_both=in_both,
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


def _of_the_join(
    rows: RowSet, main: Sequence[str], second: Sequence[str], read: list[str], outputs: list[str]
) -> tuple[list[str], list[str]]:
    """The columns to take from the join's file, and the others in use that both files have."""
    if not (join := rows.keys.join):
        return [], []
    in_second = [x for x in dict.fromkeys(read) if x not in join.key and resolve(x, second)[0]]
    # In a file of a model's outputs, a column with the target's name may hold its answers.
    has_outputs = any(resolve(name, second)[0] and not resolve(name, main)[0] for name in outputs)
    has_labels = not has_outputs or join.unmatched is not None
    of_labels = [*rows.targets, rows.keys.inclusion] if has_labels else []
    joined = [name for name in in_second if name in of_labels or not resolve(name, main)[0]]
    if rows.keys.inclusion in joined:
        # A labelling sheet's other columns are copies, which a spreadsheet may have reformatted.
        return joined, []
    used = {name for name, at in mentions(rows) if at[1:2] not in [("exclude",), ("keep",)]}
    return joined, [name for name in in_second if name in used and name not in joined]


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
