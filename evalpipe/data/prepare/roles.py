"""Which column of the data plays which part."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from evalpipe.config.schema import Config, Rule
from evalpipe.data.parsing.nested import length_of, parse_path
from evalpipe.data.prepare.scope import Watch
from evalpipe.data.prepare.selection import condition_columns
from evalpipe.data.readers.columns import resolve
from evalpipe.data.readers.pieces import is_unnamed, matching
from evalpipe.data.readers.sources import BUILTIN_TARGET, Sources, split_method
from evalpipe.errors import InputError, KeyPath, NoLabels, Problem, suggest

_OUTPUT_KEYS = ("scores", "predictions", "confidence")


@dataclass(frozen=True)
class ColumnRoles:
    """Columns by the names the config gives them. Each piece matches those to its own header."""

    target: str  # empty where labels are not read
    marks: list[str]  # a 0/1 column for each tag; `target` is the first
    tags: str | bool  # whether a row has several; as text, what separates them
    weight: str | None
    group: str | None
    time: str | None
    split: str | None
    scores: list[str]
    predictions: list[str]
    may_be_blank: list[str]  # those of the predictions in which a blank is an abstention
    confidences: list[str]
    lists: dict[str, int]  # columns of score lists, and how long each list must be
    slices: list[str]
    condition: list[str]
    features: list[str]
    listed_features: bool
    trains: bool
    spare: list[str]  # other columns that a fitted model may ask for by name
    examined: list[str]  # those in which segments are sought
    exported: list[str]
    joined: list[str]  # those that come from the join's file
    ranks_unlabelled: bool
    watched: list[str] | None  # set where rows are kept whatever they lack
    level: str | None  # the column of `for_each`
    declared: dict[str, list[str]]  # by column: values that the config names, so never missing

    @property
    def single(self) -> list[str]:
        named = (self.target, *self.marks, self.weight, self.group, self.time, self.split)
        return [name for name in (*named, self.level) if name]

    @property
    def tagged(self) -> list[str]:
        """The columns that are read as tags."""
        return [self.target, *self.marks, *self.predictions] if self.tags else []

    @property
    def numeric(self) -> list[str]:
        return [*self.scores, *self.confidences, *filter(None, [self.weight])]

    @property
    def carried(self) -> list[str]:
        """The features that travel with the rows. A fitted model reads its own afterwards."""
        return self.features if self.trains else []

    @cached_property
    def columns(self) -> list[str]:
        return self.columns_with(self.features + self.examined)

    def columns_with(self, features: list[str]) -> list[str]:
        several = self.numeric + self.predictions + self.slices + self.condition + features
        several += [*map(length_of, self.lists), *(self.watched or ()), *self.exported]
        return list(dict.fromkeys(self.single + several))


def mentions(config: Config) -> Iterator[tuple[str, KeyPath]]:
    """Every column that the config names, with the key that names it."""
    dataset = config.dataset
    yield from ((name, ("dataset", "target")) for name in _targets(config))
    for key in ("weight", "group", "time", "id"):
        if name := getattr(dataset, key):
            yield name, ("dataset", key)
    if split_method(config) == "column":
        yield config.split.column or "", ("split", "column")
    for label, model in config.models.items():
        for class_name, name in model.class_columns.items():
            yield name, ("models", label, "scores", *[class_name] * (not model.classes))
        for key in ("predictions", "confidence") if model.class_columns else _OUTPUT_KEYS:
            if name := getattr(model, key):
                yield name, ("models", label, key)
    for at, division in config.divisions.items():
        yield from ((name, at) for name in division.columns)
    for key in ("features", "exclude", "keep"):
        for position, name in enumerate(getattr(dataset, key) or []):
            yield name, ("dataset", key, position)
    yield from ((name, ("dataset", "where")) for name in condition_columns(dataset.where))
    if dataset.join:
        yield from ((name, ("dataset", "join", "key")) for name in dataset.join.key)


def expected_columns(config: Config) -> set[str]:
    """The names that a header may hold: each that is mentioned, and the roots of paths."""
    return {root for name, _ in mentions(config) for root, _ in parse_path(name)}


def assign_roles(
    config: Config, sources: Sources, watch: Watch | None = None
) -> tuple[ColumnRoles, list[str]]:
    """The roles, and notes on what was matched or left out. Raises for every column not found."""
    dataset, main = config.dataset, sources.main.columns
    second = sources.joined.columns if sources.joined else []
    available = [*main, *(name for name in second if not matching(name, main))]
    found, notes = _find_all(config, sources, available)
    targets = _targets(config)
    if not targets and watch is None:
        raise NoLabels("Name the column that holds the labels.", ("dataset", "target"))
    target, keys = next(iter(targets), ""), dataset.join.key if dataset.join else []
    level = config.for_each if config.for_each and resolve(config.for_each, main)[0] else None
    scores, predictions, confidences = (_outputs(config, key) for key in _OUTPUT_KEYS)
    lists = {
        model.scores: len(model.classes)
        for model in config.models.values()
        if isinstance(model.scores, str) and model.classes
    }
    _check_target_is_apart(config, found)

    features: list[str] = []
    spare: list[str] = []
    trains = any(model.estimator for model in config.models.values())
    if any(model.runs_here for model in config.models.values()):
        taken = [
            *targets,
            dataset.weight,
            dataset.group,
            dataset.time,
            dataset.id,
            *keys,
            *scores,
            *predictions,
        ]
        used = {found[name] for name in [*taken, *confidences] if name}
        used.update(
            matching(config.split.column or "", available), matching(level or "", available)
        )
        excluded = {found[name] for name in dataset.exclude}
        numbering = [name for name in available if is_unnamed(name)]
        if dataset.features is None:
            unwanted = {*used, *excluded, *numbering}
            features = [name for name in available if name not in unwanted]
            if numbering:
                notes.append(f"Columns with no name are not features: {', '.join(numbering)}.")
        else:
            listed = {found[name]: name for name in dataset.features}
            features = [name for column, name in listed.items() if column not in excluded]
        if not features:
            raise InputError("No column is left to be a feature.", ("dataset", "features"))
        # Beside a model that is trained, `features` and `exclude` are about that one.
        if trains or dataset.features is None:
            barred = {*map(found.get, targets), *features, *(() if trains else excluded)}
            spare = [name for name in main if name not in barred]

    watched = _watched(config, watch, available) if watch else None
    examined: list[str] = []
    if "segments" in config.diagnose and not watch:
        offered = features or dataset.features or _watched(config, Watch(None), main)
        examined = [name for name in offered if name not in dataset.exclude]
    named = [
        n
        for n in dict.fromkeys([*found, *features, *(watched or ()), *map(length_of, lists)])
        if n not in keys
    ]
    joined = [
        n for n in named if resolve(n, second)[0] and (n in targets or not resolve(n, main)[0])
    ]
    if sources.joined and target in joined and resolve(target, main)[0]:
        notes.append(f"Both files have {target!r}; it was read from {sources.joined.description}.")
    roles = ColumnRoles(
        target=target,
        marks=targets if targets[1:] else [],
        tags=dataset.tags or dataset.has_tags,
        weight=dataset.weight,
        group=dataset.group,
        time=dataset.time,
        split=config.split.column if split_method(config) == "column" else None,
        scores=scores,
        predictions=predictions,
        may_be_blank=[
            name
            for name in predictions
            if all(m.abstains_on_blanks for m in config.models.values() if m.predictions == name)
        ],
        confidences=confidences,
        lists=lists,
        declared=_declared(config, target),
        slices=list(
            dict.fromkeys(name for each in config.divisions.values() for name in each.columns)
        ),
        condition=condition_columns(dataset.where),
        features=features,
        listed_features=dataset.features is not None,
        trains=trains,
        spare=spare,
        examined=examined,
        exported=[] if watch else dataset.exported,
        joined=joined,
        watched=watched,
        level=level,
        ranks_unlabelled=any(
            isinstance(rule, Rule) and rule.top is not None
            for model in config.models
            for rule in config.thresholds_for(model).values()
        ),
    )
    return roles, notes


def _targets(config: Config) -> list[str]:
    dataset = config.dataset
    if dataset.target is None and dataset.builtin is None:
        return []
    return (
        dataset.target if isinstance(dataset.target, list) else [dataset.target or BUILTIN_TARGET]
    )


def _watched(config: Config, watch: Watch, available: Sequence[str]) -> list[str]:
    if watch.features is not None:
        return [name for name in watch.features if len(resolve(name, available)[0]) == 1]
    describing = {"slices", "fairness", "keep"}
    with_roles = [name for name, at in mentions(config) if describing.isdisjoint(at[:2])]
    taken = {
        column for name in (*with_roles, *watch.besides) for column in resolve(name, available)[0]
    }
    return [name for name in available if name not in taken and not is_unnamed(name)]


def _outputs(config: Config, key: str) -> list[str]:
    return list({name: None for name, at in mentions(config) if at[::2] == ("models", key)})


def _declared(config: Config, target: str) -> dict[str, list[str]]:
    dataset, models = config.dataset, config.models.values()
    labels = [*(dataset.classes or ()), *(dataset.recode or ()), *filter(None, [dataset.positive])]
    labels += [name for model in models for name in model.class_columns]
    declared = {
        column: each.order
        for each in config.divisions.values()
        for column in each.columns
        if each.order
    }
    declared |= {
        m.predictions: [*labels, *m.label_map, *(m.abstain or ())] for m in models if m.predictions
    }
    return declared | ({} if isinstance(dataset.target, list) else {target: labels})


def _find_all(
    config: Config, sources: Sources, available: Sequence[str]
) -> tuple[dict[str, str], list[str]]:
    found: dict[str, str] = {}
    problems = []
    for name, at in mentions(config):
        matches, steps = resolve(name, available)
        if not matches and f"{name} [2]" in available:
            matches = [column for column in available if column.startswith(f"{name} [")]
        if len(matches) == 1:
            found[name] = name if steps else matches[0]
        elif matches:
            choices = " or ".join(map(repr, matches))
            problems.append(Problem(f"{name!r} could be {choices}. Write the one you mean.", at))
        else:
            name = name.rpartition("[")[0] if _is_listed(config, at) else name
            problems.append(Problem(_not_found(name, at, sources, available), at))
    if problems:
        only_labels = all(problem.at == ("dataset", "target") for problem in problems)
        raise (NoLabels if only_labels else InputError)(dict.fromkeys(problems))
    return found, [
        f"The column {column!r} was taken for {name!r}."
        for name, column in found.items()
        if name != column
    ]


def _is_listed(config: Config, at: KeyPath) -> bool:
    return at[::2] == ("models", "scores") and bool(config.models[str(at[1])].classes)


def _not_found(name: str, at: KeyPath, sources: Sources, available: Sequence[str]) -> str:
    tables = [table for table in (sources.main, sources.joined) if table]
    where = " or ".join(table.description for table in tables)
    sentences = [f"There is no column {name!r} in {where}.", suggest(name, available)]
    sentences += [table.hint for table in tables]
    if any(re.fullmatch(r"-?[\d.,]+", column) for column in available):
        sentences.append("If the file has no header, name its columns in read.columns.")
    if at == ("dataset", "where"):
        sentences.append("In SQL, text goes in single quotes and column names in double quotes.")
    return " ".join(filter(None, sentences))


def _check_target_is_apart(config: Config, found: dict[str, str]) -> None:
    problems = [
        Problem(f"{name!r} is the target, so the model would be handed the answer. Remove it.", at)
        for name, at in mentions(config)
        if found[name] in map(found.get, _targets(config))
        and (at[0] == "models" or at[1] == "features")
    ]
    if problems:
        raise InputError(problems)
