"""What the schema cannot say: which keys go together, and which names must exist elsewhere."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from evalpipe.config.dataset import DatasetConfig, Read
from evalpipe.config.gate_checks import demand_problems, name_problems, waiver_problems
from evalpipe.config.keys import KeyGroup
from evalpipe.config.models import ModelConfig
from evalpipe.config.problems import (
    Problems,
    bad_bounds,
    given_keys,
    in_backticks,
    unknown_metric,
    unknown_name,
)
from evalpipe.config.schema import Config, Rule, SplitConfig
from evalpipe.errors import InputError, KeyPath, Problem
from evalpipe.metrics import Catalogue, Metric, groups
from evalpipe.metrics.catalogue import of_measure
from evalpipe.metrics.formula import Formula

_SPLIT_KEYS = {
    "holdout": ("test_size", "stratify"),
    "kfold": ("folds", "repeats", "stratify"),
    "time": ("test_size", "folds"),
    "column": ("column", "test"),
    "file": ("path",),
}
_OWN_FILE_KEYS = ("path", "key", "read", "where")
CALLING_KEYS = ("input", "batch_size", "higher", "probability", "logits", "abstain")
_MODEL_KEYS = {
    "estimator": ("params", "preprocess", "search", "calibrate"),
    "file": ("classes", "calibrate", *CALLING_KEYS),
    "function": ("classes", "calibrate", *CALLING_KEYS),
    "fitted": ("classes", "calibrate", *CALLING_KEYS),
    "scores": ("higher", "probability", "classes", "logits", "calibrate", *_OWN_FILE_KEYS),
    "predictions": ("classes", "confidence", "abstain", *_OWN_FILE_KEYS),
}
_RULE_KEYS = {
    "maximize": ("subject_to", "guarantee"),
    "costs": (),
    "top": ("per",),
    "confidence": (),
    "per_model": (),
}
_NEEDS_TIME = "This needs `dataset.time`, the column of dates."


def find_conflicts(config: Config) -> list[Problem]:
    """Every conflict between the keys of a config whose values have the right types."""
    formula_problems = list(_custom_metrics(config))
    # A faulty formula is one problem, not one more for each gate that names it.
    faulty = {str(problem.at[1]): {"formula": "tp"} for problem in formula_problems}
    metrics = Catalogue({**config.metrics, **faulty}, measures=config.measures)
    found = [*_dataset(config.dataset), *_split(config), *formula_problems, *_measures(config)]
    for name, model in config.models.items():
        found += _model(model, ("models", name), metrics)
        found += _own_file(model, ("models", name), config.dataset)
        for key in given_keys(model, ("confidence", "abstain")) if config.dataset.has_tags else ():
            found.append(Problem("This is for one class to a row.", ("models", name, key)))
    if config.dataset.inclusion and config.trains:
        message = (
            "Rows are picked by the outputs of models that are already fitted. Save the model and "
            "name it under `file`, or give 1 / inclusion as `dataset.weight`."
        )
        found.append(Problem(message, ("dataset", "inclusion")))
    if config.dataset.proxy and config.trains:
        message = (
            "A judge's labels sharpen the figures of models that are already fitted. Save the "
            "model and name it under `file`, or remove this."
        )
        found.append(Problem(message, ("dataset", "proxy")))
    if config.dataset.prevalence and config.for_each:
        message = (
            "One prevalence cannot be that of every level of `for_each`. Give each row a weight "
            "under `dataset.weight`, or use `slices`."
        )
        found.append(Problem(message, ("dataset", "prevalence")))
    found += _samples(config)
    found += _resampling(config)
    for name, rule in (config.thresholds or {}).items():
        found += _rule(rule, ("thresholds", name), config, metrics)
    found += _slices(config, metrics)
    found += _judging(config, metrics)
    for index, gate in enumerate(config.gates):
        found += demand_problems(gate, ("gates", index), metrics)
        found += name_problems(gate, ("gates", index), config)
    return [*found, *waiver_problems(config)]


def idle_keys(section: SplitConfig | ModelConfig) -> set[str]:
    """The keys that mean nothing for this split's method, or this kind of model."""
    if isinstance(section, ModelConfig):
        kinds = given_keys(section, _MODEL_KEYS)
        used = {key for kind in kinds for key in (kind, *_MODEL_KEYS[kind])}
        used -= set() if section.path else set(_OWN_FILE_KEYS)
        used |= {"measures"} if section.measures else set()
    else:
        used = {"method", *_SPLIT_KEYS[section.method]}
        if section.method == "time":
            used.remove("test_size" if section.folds else "folds")
    return set(type(section).model_fields) - used


def _one_kind(section: KeyGroup, kinds: dict[str, tuple[str, ...]], at: KeyPath) -> Problems:
    """The problems if a section has other than one of the `kinds`, or a key of another kind."""
    given = given_keys(section, kinds)
    offered = [kind for kind in kinds if kind != "fitted"]  # only Python writes that one
    if len(given) != 1:
        has = f"This has {in_backticks(given, 'and')}. " if given else ""
        yield Problem(f"{has}Give exactly one of {in_backticks(offered, 'or')}.", at)
        return
    for key in dict.fromkeys(key for keys in kinds.values() for key in keys):
        is_set = key in section.model_fields_set and getattr(section, key) != {}
        if is_set and key not in kinds[given[0]]:
            owners = in_backticks((kind for kind in offered if key in kinds[kind]), "or")
            yield Problem(f"This goes with {owners}, not `{given[0]}`. Remove it.", (*at, key))


def _repeats(names: Sequence[str], section: str, cure: str) -> Problems:
    seen = set()
    for index, name in enumerate(names):
        if name in seen:
            yield Problem(f"{name!r} is listed twice. {cure}", (section, index))
        seen.add(name)


def _dataset(dataset: DatasetConfig) -> Problems:
    def problem(key: str, message: str) -> Problem:
        return Problem(message, ("dataset", key))

    # With no source at all, the Python API may still be given a frame.
    if len(sources := given_keys(dataset, ("builtin", "path", "query"))) > 1:
        yield problem(sources[1], f"This has {in_backticks(sources, 'and')}. Keep one source.")
    if dataset.query and not dataset.connection:
        yield problem("query", "A query needs `connection`, the database's URI.")
    if dataset.connection and not dataset.query:
        yield problem("connection", "A connection needs `query`, the SQL to run.")
    for key in given_keys(dataset, ("window", "period")):
        if dataset.time is None:
            yield problem(key, _NEEDS_TIME)
    if dataset.join and bool(dataset.join.key) == dataset.join.by_position:
        cure = "or `by_position: true` if they have the same rows in the same order"
        yield problem("join", f"Give either `key`, the column that both files share, {cure}.")
    if dataset.prevalence and dataset.has_pool:
        yield problem("prevalence", "The pool of unlabelled rows gives the prevalence. Remove it.")
    if dataset.inclusion and dataset.join and dataset.join.unmatched is not None:
        cure = "Remove `join.unmatched`, which would give each of them a label."
        yield problem("inclusion", f"Rows with no match were not picked. {cure}")
    if dataset.classes and len(set(dataset.classes)) < len(dataset.classes):
        yield problem("classes", "A class is listed twice. Remove one.")
    if len(set(dataset.targets)) < len(dataset.targets):
        key = "raters" if dataset.raters else "target"
        yield problem(key, "A column is listed twice. Remove one.")
    if dataset.raters and dataset.target:
        yield problem("raters", "The raters' majority is the label. Remove `target`, or this.")
    if dataset.proxy and not dataset.targets:
        yield problem("proxy", "This needs `target`: people's labels for a random sample of rows.")
    for key in ("positive", "ordered", "raters", "proxy"):
        if dataset.has_tags and getattr(dataset, key):
            yield problem(key, "This is for one class to a row. With tags, remove it.")
    reads: dict[KeyPath, Read] = {("dataset", "read"): dataset.read}
    reads |= {("dataset", "join", "read"): dataset.join.read} if dataset.join else {}
    for at, read in reads.items():
        if read.separator and read.separator in (read.quote or '"', read.escape):
            yield Problem("The separator cannot also quote or escape. Change one.", at)
    if dataset.id in (dataset.features or ()):
        yield problem("id", "An identifier is never a feature. Remove it from `features`.")
    if dataset.window and not given_keys(dataset.window, ("last", "lag")):
        yield problem("window", "Give `last`, `lag` or both, as in {last: 30d, lag: 45d}.")


def _samples(config: Config) -> Problems:
    for name in config.samples:
        at = ("samples", name)
        if name in (*config.models, "previous"):
            yield Problem("A gate could take this for a model. Choose another name.", at)
        own = config.dataset.for_sample(config.samples[name])
        if own.has_tags != config.dataset.has_tags:
            yield Problem("Only one of this and the dataset has tags. Set `tags` in both.", at)
        yield from (
            replace(each, at=(*at, *each.at[1:]))
            for each in _dataset(own)
            if each.at[1] in config.samples[name].model_fields_set
        )
    if config.samples and config.trains:
        message = (
            "Samples are scored by a model that is already fitted. Save the model and name it "
            "under `file`, or write its scores to a column."
        )
        yield Problem(message, ("samples",))


def _split(config: Config) -> Problems:
    split = config.split
    for key in sorted(idle_keys(split) & split.model_fields_set):
        methods = [method for method, keys in _SPLIT_KEYS.items() if key in keys]
        message = (
            "A split by time takes `test_size` or `folds`. Keep one."
            if split.method in methods
            else f"This goes with the method {in_backticks(methods, 'or')}, not `{split.method}`."
        )
        yield Problem(message, ("split", key))
    if split.method in ("column", "file"):
        for key in _SPLIT_KEYS[split.method]:
            if getattr(split, key) is None:
                yield Problem(f"The method `{split.method}` needs this key.", ("split", key))
    if split.method == "file" and config.dataset.join and config.dataset.join.by_position:
        yield Problem("Two files of rows cannot share one join by position. Use a key.", ("split",))
    if split.method == "time" and config.dataset.time is None:
        yield Problem(_NEEDS_TIME, ("split", "method"))


def _custom_metrics(config: Config) -> Problems:
    built_in = Catalogue()
    for name, metric in config.metrics.items():
        if taken := built_in.resolve(name):
            cure = "Give yours another id, here and wherever the config names it."
            yield Problem(f"This already means the built-in {taken!r}. {cure}", ("metrics", name))
        try:
            Formula(metric.formula)
        except InputError as error:
            yield from (Problem(p.message, ("metrics", name, "formula")) for p in error.problems)


def _measures(config: Config) -> Problems:
    others = Catalogue(config.metrics)
    for label, model in config.models.items():
        for name in model.measures:
            own = [metric.id for metric in of_measure(name)]
            taken = [*map(others.resolve, own), *(id for id in own[1:] if id in config.measures)]
            if clash := next(filter(None, taken), None):
                message = f"This would give a second meaning to {clash!r}. Choose another name."
                yield Problem(message, ("models", label, "measures", name))


def _model(model: ModelConfig, at: KeyPath, metrics: Catalogue) -> Problems:
    if at[-1] in ("each", "previous"):
        yield Problem("Gates give this word a meaning of its own. Choose another name.", at)
    yield from _one_kind(model, _MODEL_KEYS, at)
    if model.function and not re.fullmatch(r"\w+(\.\w+)*:\w+(\.\w+)*", model.function):
        message = "Write module:name, as in scoring:predict for `predict` in scoring.py."
        yield Problem(message, (*at, "function"))
    is_misshapen = isinstance(model.classes, list) != isinstance(model.scores, str)
    if model.classes and is_misshapen and not model.is_fitted:
        message = (
            "With one column of lists in `scores`, list the class at each position. With "
            "`predictions`, map the model's labels to the data's, as in {LABEL_0: no}."
        )
        yield Problem(message, (*at, "classes"))
    elif model.classes and isinstance(model.scores, dict):
        yield Problem("`scores` names the classes already. Remove this.", (*at, "classes"))
    elif isinstance(model.classes, list) and len(set(model.classes)) < len(model.classes):
        yield Problem("A class is listed twice. Remove one.", (*at, "classes"))
    if model.logits and (model.higher == "negative" or model.probability is False):
        message = "Logits give probabilities. Remove this, or `higher` and `probability`."
        yield Problem(message, (*at, "logits"))
    if model.search:
        yield from unknown_metric(model.search.metric, metrics, (*at, "search", "metric"))
        if (goal := metrics.get(model.search.metric)) and goal.measure:
            message = "No parameter changes a column of the data. Use a metric such as roc_auc."
            yield Problem(message, (*at, "search", "metric"))


def _own_file(model: ModelConfig, at: KeyPath, dataset: DatasetConfig) -> Problems:
    if model.path and not dataset.id:
        message = "This needs `dataset.id`, the column that says which item each row is."
        yield Problem(message, (*at, "path"))
    for key in _OWN_FILE_KEYS:
        if not model.path and getattr(model, key) not in (None, Read()):
            yield Problem("This needs `path`, the model's own file.", (*at, key))


def _resampling(config: Config) -> Problems:
    names = [resampling.name for resampling in config.resampling]
    yield from _repeats(names, "resampling", "Give each a `name` of its own.")
    for index, resampling in enumerate(config.resampling):
        if resampling.params and resampling.method == "none":
            message = "`none` takes no parameters. Remove them."
            yield Problem(message, ("resampling", index, "params"))
        if resampling.name == "none" and resampling.method != "none":
            message = "`none` stands for no resampling. Choose another name."
            yield Problem(message, ("resampling", index, "name"))


def _rule(rule: float | Rule, at: KeyPath, config: Config, metrics: Catalogue) -> Problems:
    if not isinstance(rule, Rule):
        return
    yield from _one_kind(rule, _RULE_KEYS, at)
    named: dict[KeyPath, str] = {(*at, "subject_to", name): name for name in rule.subject_to}
    if rule.maximize:
        named[(*at, "maximize")] = rule.maximize
    on_confidence = config.is_on_confidence(rule)
    for where, name in named.items():
        yield from unknown_metric(name, metrics, where)
        if name in metrics and (message := _why_no_cutoff(name, metrics[name], on_confidence)):
            yield Problem(message, where)
    if (goal := metrics.get(rule.maximize or "")) and goal.better == "lower":
        message = (
            f"Lower is better for {rule.maximize}, so this would choose the worst cutoff. "
            "Maximize its opposite, or use `costs`."
        )
        yield Problem(message, (*at, "maximize"))
    for name, bounds in rule.subject_to.items():
        yield from bad_bounds(bounds, metrics.get(name), (*at, "subject_to", name))
    if rule.guarantee and rule.maximize:
        yield from _guarantee(rule, at)
    if rule.costs and rule.costs.abstain is not None:
        yield Problem("This belongs in the top-level `costs`.", (*at, "costs", "abstain"))
    if config.dataset.has_tags and (rule.top or on_confidence):
        message = "With tags, give one cutoff, or a `maximize` or `costs` rule to fit for each."
        yield Problem(message, at)
    if rule.costs and rule.costs.fp == rule.costs.fn == 0:
        yield Problem("Both costs are 0. Give at least one error a cost.", (*at, "costs"))
    if rule.per and config.dataset.time is None:
        yield Problem(_NEEDS_TIME, (*at, "per"))
    for model, own in (rule.per_model or {}).items():
        where = (*at, "per_model", model)
        yield from unknown_name(model, list(config.models), "model", where)
        if isinstance(own, Rule) and own.per_model is not None:
            yield Problem("Give this model a number or a rule, not another `per_model`.", where)
        else:
            yield from _rule(own, where, config, metrics)


def _why_no_cutoff(name: str, metric: Metric, on_confidence: bool) -> str | None:
    """Why a rule cannot choose its cutoff by this metric; None if it can."""
    if (metric.only_for == "abstaining") != on_confidence:
        both = in_backticks(groups.ANSWERING, "and")
        return f"A cutoff on confidence trades {both}, and no other metric. Use those two."
    if metric.only_for and not on_confidence:
        return f"A cutoff is chosen for one class, which {name} is not about. Use f1."
    if not metric.needs_threshold:
        return f"No cutoff changes {name}. Use a metric such as f1, recall or precision."
    if metric.priced_by_cutoff:
        return "Each cutoff prices errors anew, so this cannot choose one. Use `costs`."
    return None


def _guarantee(rule: Rule, at: KeyPath) -> Problems:
    if not rule.subject_to:
        yield Problem("This needs `subject_to`, the bounds to guarantee.", (*at, "guarantee"))
    if rule.guarantee and rule.guarantee < 0.5:
        yield Problem("This is the chance that the bounds hold, such as 0.95.", (*at, "guarantee"))
    for name, bounds in rule.subject_to.items():
        if name not in groups.GUARANTEED:
            message = (
                f"A guarantee is for {in_backticks(groups.GUARANTEED, 'or')}. Bound one of those."
            )
            yield Problem(message, (*at, "subject_to", name))
        elif bounds.min == 1 or bounds.max == 0:
            message = "No number of rows can guarantee no error at all. Loosen the bound."
            yield Problem(message, (*at, "subject_to", name))


def _judging(config: Config, metrics: Catalogue) -> Problems:
    yield from unknown_name(config.champion, list(config.models), "model", ("champion",))
    if config.primary:
        yield from unknown_metric(config.primary, metrics, ("primary",))
    metric = metrics.get(config.primary or "")
    if metric and (metric.better is None or metric.kind == "count"):
        message = f"{metric.id} cannot say which model is better. Use one such as roc_auc or f1."
        yield Problem(message, ("primary",))


def _slices(config: Config, metrics: Catalogue) -> Problems:
    yield from _repeats([each.name for each in config.slices], "slices", "Keep one.")
    yield from _repeats([each.name for each in config.fairness], "fairness", "Keep one.")
    for at, each in config.sliced.items():
        yield from _increasing(each.bins if isinstance(each.bins, list) else [], (*at, "bins"))
        if each.order and each.bins not in (None, "none") and len(each.columns) == 1:
            yield Problem("Bins are in order already. Remove this.", (*at, "order"))
        if each.pool and each.bins not in (None, "none"):
            message = "Ranges of a number are no sample of places. Remove `bins`, or this."
            yield Problem(message, (*at, "pool"))
        if each.where and (each.columns[1:] or each.bins or each.pool):
            message = "A condition makes one column of two levels: give one name, no bins, no pool."
            yield Problem(message, (*at, "where"))
        for name in each.metrics or ():
            yield from unknown_metric(name, metrics, (*at, "metrics"))
    for index, group in enumerate(config.fairness):
        if group.pool:
            message = "Only `slices` are pooled. List the column there too, and move this key."
            yield Problem(message, ("fairness", index, "pool"))
        for same in (each for each in config.slices if each.name == group.name):
            for key in given_keys(group, ("bins", "order", "metrics", "where")):
                if getattr(group, key) != getattr(same, key):
                    message = "This column is in `slices` too. Give this key there, or remove that."
                    yield Problem(message, ("fairness", index, key))
    if grades := config.grades:
        yield from _one_kind(grades, {"column": ("order",), "edges": ()}, ("grades",))
        yield from _increasing(grades.edges or [], ("grades", "edges"))


def _increasing(edges: Sequence[float], at: KeyPath) -> Problems:
    if any(a >= b for a, b in pairwise(edges)):
        yield Problem("List the edges in rising order, each once.", at)
