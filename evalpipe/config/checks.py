"""What the schema cannot say: which keys go together, and which names must exist elsewhere."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from evalpipe.config.codes import CODES, SEVERITIES
from evalpipe.config.dataset import DatasetConfig, Read
from evalpipe.config.keys import KeyGroup
from evalpipe.config.schema import Bounds, Config, Gate, ModelConfig, Rule, SplitConfig
from evalpipe.errors import InputError, KeyPath, Problem, suggest
from evalpipe.metrics import Catalogue, Metric, groups
from evalpipe.metrics.formula import Formula

Problems = Iterator[Problem]

_SPLIT_KEYS = {
    "holdout": ("test_size", "stratify"),
    "kfold": ("folds", "repeats", "stratify"),
    "time": ("test_size", "folds"),
    "column": ("column", "test"),
    "file": ("path",),
}
_MODEL_KEYS = {
    "estimator": ("params", "preprocess", "search", "calibrate"),
    "file": ("classes",),
    "fitted": ("classes",),
    "scores": ("higher", "probability", "classes", "logits"),
    "predictions": ("classes", "confidence", "abstain"),
}
_RULE_KEYS = {
    "maximize": ("subject_to", "guarantee"),
    "costs": (),
    "top": ("per",),
    "confidence": (),
    "per_model": (),
}


def cross_check(config: Config) -> list[Problem]:
    formula_problems = list(_custom_metrics(config))
    # A faulty formula is one problem, not one more for each gate that names it.
    faulty = {str(problem.at[1]): {"formula": "tp"} for problem in formula_problems}
    metrics = Catalogue({**config.metrics, **faulty})
    found = [*_dataset(config.dataset), *_split(config), *formula_problems]
    for name, model in config.models.items():
        found += _model(model, ("models", name), metrics)
        for key in _given(model, ("confidence", "abstain")) if config.dataset.has_tags else ():
            found.append(Problem("This is for one class to a row.", ("models", name, key)))
    found += _resampling(config)
    for name, rule in (config.thresholds or {}).items():
        found += _rule(rule, ("thresholds", name), config, metrics)
    found += _slices(config, metrics)
    found += _judging(config, metrics)
    for index, gate in enumerate(config.gates):
        found += _gate_requirement(gate, ("gates", index), metrics)
        found += _gate_names(gate, ("gates", index), config)
    return found


def idle_keys(section: SplitConfig | ModelConfig) -> set[str]:
    """The keys that mean nothing for this split's method, or this kind of model."""
    if isinstance(section, ModelConfig):
        kinds = _given(section, _MODEL_KEYS)
        used = {key for kind in kinds for key in (kind, *_MODEL_KEYS[kind])}
    else:
        used = {"method", *_SPLIT_KEYS[section.method]}
        if section.method == "time":
            used.remove("test_size" if section.folds else "folds")
    return set(type(section).model_fields) - used


def _given(section: KeyGroup, keys: Iterable[str]) -> list[str]:
    return [key for key in keys if getattr(section, key) is not None]


def _listed(keys: Iterable[str], last_word: str) -> str:
    *most, last = (f"`{key}`" for key in keys)
    return f"{', '.join(most)} {last_word} {last}" if most else last


def _one_kind(section: KeyGroup, kinds: dict[str, tuple[str, ...]], at: KeyPath) -> Problems:
    given = _given(section, kinds)
    offered = [kind for kind in kinds if kind != "fitted"]  # only Python writes that one
    if len(given) != 1:
        has = f"This has {_listed(given, 'and')}. " if given else ""
        yield Problem(f"{has}Give exactly one of {_listed(offered, 'or')}.", at)
        return
    for key in dict.fromkeys(key for keys in kinds.values() for key in keys):
        is_set = key in section.model_fields_set and getattr(section, key) != {}
        if is_set and key not in kinds[given[0]]:
            owners = _listed((kind for kind in offered if key in kinds[kind]), "or")
            yield Problem(f"This goes with {owners}, not `{given[0]}`. Remove it.", (*at, key))


def _known(name: str | None, choices: Sequence[str], what: str, at: KeyPath) -> Problems:
    if name is not None and name not in choices:
        cure = suggest(name, choices) if choices else f"Add it under `{what}s`."
        yield Problem(f"There is no {what} {name!r}. {cure}", at)


def _known_metric(name: str, metrics: Catalogue, at: KeyPath) -> Problems:
    return _known(None if name in metrics else name, list(metrics), "metric", at)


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
    if len(sources := _given(dataset, ("builtin", "path", "query"))) > 1:
        yield problem(sources[1], f"This has {_listed(sources, 'and')}. Keep one source.")
    if dataset.query and not dataset.connection:
        yield problem("query", "A query needs `connection`, the database's URI.")
    if dataset.connection and not dataset.query:
        yield problem("connection", "A connection needs `query`, the SQL to run.")
    for key in _given(dataset, ("window", "period")):
        if dataset.time is None:
            yield problem(key, "This needs `dataset.time`, the column of dates.")
    if dataset.join and bool(dataset.join.key) == dataset.join.by_position:
        cure = "or `by_position: true` if they have the same rows in the same order"
        yield problem("join", f"Give either `key`, the column that both files share, {cure}.")
    if dataset.classes and len(set(dataset.classes)) < len(dataset.classes):
        yield problem("classes", "A class is listed twice. Remove one.")
    if isinstance(dataset.target, list) and len(set(dataset.target)) < len(dataset.target):
        yield problem("target", "A column is listed twice. Remove one.")
    for key in ("positive", "ordered"):
        if dataset.has_tags and getattr(dataset, key):
            yield problem(key, "This is for one class to a row. With tags, remove it.")
    reads: dict[KeyPath, Read] = {("dataset", "read"): dataset.read}
    reads |= {("dataset", "join", "read"): dataset.join.read} if dataset.join else {}
    for at, read in reads.items():
        if read.separator and read.separator in (read.quote or '"', read.escape):
            yield Problem("The separator cannot also quote or escape. Change one.", at)
    if dataset.window and not _given(dataset.window, ("last", "lag")):
        yield problem("window", "Give `last`, `lag` or both, as in {last: 30d, lag: 45d}.")


def _split(config: Config) -> Problems:
    split = config.split
    for key in sorted(idle_keys(split) & split.model_fields_set):
        methods = [method for method, keys in _SPLIT_KEYS.items() if key in keys]
        message = (
            "A split by time takes `test_size` or `folds`. Keep one."
            if split.method in methods
            else f"This goes with the method {_listed(methods, 'or')}, not `{split.method}`."
        )
        yield Problem(message, ("split", key))
    if split.method in ("column", "file"):
        for key in _SPLIT_KEYS[split.method]:
            if getattr(split, key) is None:
                yield Problem(f"The method `{split.method}` needs this key.", ("split", key))
    if split.method == "file" and config.dataset.join and config.dataset.join.by_position:
        yield Problem("Two files of rows cannot share one join by position. Use a key.", ("split",))
    if split.method == "time" and config.dataset.time is None:
        yield Problem("This needs `dataset.time`, the column of dates.", ("split", "method"))


def _custom_metrics(config: Config) -> Problems:
    built_in = Catalogue()
    for name, metric in config.metrics.items():
        if taken := built_in.reserved(name):
            yield Problem(f"This already means {taken!r}. Choose another id.", ("metrics", name))
        try:
            Formula(metric.formula)
        except InputError as error:
            yield from (Problem(p.message, ("metrics", name, "formula")) for p in error.problems)


def _model(model: ModelConfig, at: KeyPath, metrics: Catalogue) -> Problems:
    if at[-1] in ("each", "previous"):
        yield Problem("Gates give this word a meaning of its own. Choose another name.", at)
    yield from _one_kind(model, _MODEL_KEYS, at)
    if model.classes and isinstance(model.classes, list) != isinstance(model.scores, str):
        message = (
            "With one column of lists in `scores`, list the class at each position. With "
            "`predictions` or `file`, map the model's labels to the data's, as in {LABEL_0: no}."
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
        yield from _known_metric(model.search.metric, metrics, (*at, "search", "metric"))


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
        yield from _known_metric(name, metrics, where)
        if name in metrics and (metrics[name].only_for == "abstaining") != on_confidence:
            both = _listed(groups.ANSWERING, "and")
            message = f"A cutoff on confidence trades {both}, and no other metric. Use those two."
            yield Problem(message, where)
        elif name in metrics and metrics[name].only_for and not on_confidence:
            message = f"A cutoff is chosen for one class, which {name} is not about. Use f1."
            yield Problem(message, where)
        elif name in metrics and not metrics[name].needs_threshold:
            message = f"No cutoff changes {name}. Use a metric such as f1, recall or precision."
            yield Problem(message, where)
        elif name in metrics and metrics[name].priced_by_cutoff:
            message = "Each cutoff prices errors anew, so this cannot choose one. Use `costs`."
            yield Problem(message, where)
    if (goal := metrics.get(rule.maximize or "")) and goal.better == "lower":
        message = (
            f"Lower is better for {rule.maximize}, so this would choose the worst cutoff. "
            "Maximize its opposite, or use `costs`."
        )
        yield Problem(message, (*at, "maximize"))
    for name, bounds in rule.subject_to.items():
        yield from _bounds(bounds, metrics.get(name), (*at, "subject_to", name))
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
        yield Problem("This needs `dataset.time`, the column of dates.", (*at, "per"))
    for model, own in (rule.per_model or {}).items():
        where = (*at, "per_model", model)
        yield from _known(model, list(config.models), "model", where)
        if isinstance(own, Rule) and own.per_model is not None:
            yield Problem("Give this model a number or a rule, not another `per_model`.", where)
        else:
            yield from _rule(own, where, config, metrics)


def _guarantee(rule: Rule, at: KeyPath) -> Problems:
    if not rule.subject_to:
        yield Problem("This needs `subject_to`, the bounds to guarantee.", (*at, "guarantee"))
    if rule.guarantee and rule.guarantee < 0.5:
        yield Problem("This is the chance that the bounds hold, such as 0.95.", (*at, "guarantee"))
    for name, bounds in rule.subject_to.items():
        if name not in groups.GUARANTEED:
            message = f"A guarantee is for {_listed(groups.GUARANTEED, 'or')}. Bound one of those."
            yield Problem(message, (*at, "subject_to", name))
        elif bounds.min == 1 or bounds.max == 0:
            message = "No number of rows can guarantee no error at all. Loosen the bound."
            yield Problem(message, (*at, "subject_to", name))


def _judging(config: Config, metrics: Catalogue) -> Problems:
    yield from _known(config.champion, list(config.models), "model", ("champion",))
    for index, code in enumerate(config.fail_on):
        yield from _known(code, [*SEVERITIES, *CODES], "finding or severity", ("fail_on", index))
    if config.primary:
        yield from _known_metric(config.primary, metrics, ("primary",))
    metric = metrics.get(config.primary or "")
    if metric and (metric.better is None or metric.kind == "count"):
        message = f"{metric.id} cannot say which model is better. Use one such as roc_auc or f1."
        yield Problem(message, ("primary",))


def _bounds(bounds: Bounds | Gate, metric: Metric | None, at: KeyPath) -> Problems:
    if bounds.min is None and bounds.max is None:
        versus = ", or `versus` with `margin`" if isinstance(bounds, Gate) else ""
        yield Problem(f"Give `min`, `max` or both{versus}.", at)
    if bounds.min is not None and bounds.max is not None and bounds.min > bounds.max:
        yield Problem("`min` is above `max`, so nothing can meet both. Swap them.", (*at, "min"))
    for key, bound in (("min", bounds.min), ("max", bounds.max)):
        if metric and bound is not None and not metric.range[0] <= bound <= metric.range[1]:
            low, high = metric.range
            cure = (
                f"Write {bound:g}% as {bound / 100:g}." if 1 < bound <= 100 else "Stay within it."
            )
            message = f"The range of {metric.id} is {low:g} to {high:g}. {cure}"
            yield Problem(message, (*at, key))


def _slices(config: Config, metrics: Catalogue) -> Problems:
    yield from _repeats([each.name for each in config.slices], "slices", "Keep one.")
    for index, each in enumerate(config.slices):
        if isinstance(each.bins, list) and any(a >= b for a, b in pairwise(each.bins)):
            yield Problem("List the edges in rising order, each once.", ("slices", index, "bins"))
        if each.order and each.bins not in (None, "none") and len(each.columns) == 1:
            yield Problem("Bins are in order already. Remove this.", ("slices", index, "order"))
        for name in each.metrics or ():
            yield from _known_metric(name, metrics, ("slices", index, "metrics"))


def _gate_requirement(gate: Gate, at: KeyPath, metrics: Catalogue) -> Problems:
    yield from _known_metric(gate.metric, metrics, (*at, "metric"))
    metric = metrics.get(gate.metric)
    if gate.versus is None:
        if gate.margin is not None:
            yield Problem("This goes with `versus`: a model, or `previous`.", (*at, "margin"))
        else:
            yield from _bounds(gate, metric, at)
        return
    for key in _given(gate, ("min", "max")):
        yield Problem("A gate has bounds or `versus`, not both. Make it two gates.", (*at, key))
    if gate.margin is None:
        message = "`versus` needs `margin`: how much worse is tolerated, as in `margin: 0.01`."
        yield Problem(message, (*at, "margin"))
    elif metric and abs(gate.margin) > metric.range[1] - metric.range[0]:
        message = f"A margin is in the metric's units: {gate.margin:g}% is {gate.margin / 100:g}."
        yield Problem(message, (*at, "margin"))
    if metric and metric.better is None:
        message = f"Neither more nor less {metric.id} is better. Give it `min` and `max` instead."
        yield Problem(message, (*at, "versus"))
    elif metric and metric.kind == "count":
        message = "A count has no interval to compare. Use a rate, such as recall or fpr."
        yield Problem(message, (*at, "metric"))


def _gate_names(gate: Gate, at: KeyPath, config: Config) -> Problems:
    models = list(config.models)
    if gate.model is None and len(models) > 1:
        message = f"With several models a gate must say which: {_listed([*models, 'each'], 'or')}."
        yield Problem(message, (*at, "model"))
    yield from _known(gate.model, [*models, "each"], "model", (*at, "model"))
    yield from _known(gate.versus, [*models, "previous"], "model", (*at, "versus"))
    yield from _known(gate.slice, [each.name for each in config.slices], "slice", (*at, "slice"))
    judged = [model for model in gate.models(config.models) if model in config.models]
    if gate.versus in models and gate.models(config.models) == []:
        message = "This compares a model with itself. Name another model, or `previous`."
        yield Problem(message, (*at, "versus"))
    trained = [model for model in judged if config.models[model].estimator]
    if judged:
        resamplings = [each.name for each in config.resampling] if trained else ["none"]
        yield from _known(gate.resampling, resamplings, "resampling", (*at, "resampling"))
    # Hard labels and three or more classes have the one threshold `default`.
    thresholds = list({*(config.thresholds or ()), "default"})
    yield from _known(gate.threshold, sorted(thresholds), "threshold", (*at, "threshold"))
