"""Config keys that are accepted, and yet have no effect on this data and these models."""

from collections.abc import Iterator

from evalpipe.checks.check import Check, Code, Result
from evalpipe.config.schema import Config, Rule
from evalpipe.data.tables import Dataset
from evalpipe.tasks.rules import confidence_rules
from evalpipe.tasks.task import REMOVE_IT, UnusedKey

IGNORED_KEY = Code("ignored-key", "a config key that has no effect")


def _run(given: tuple[Config, Dataset]) -> Iterator[Result]:
    config, dataset = given
    found = [
        *dataset.task.unused_keys(config),
        *_of_top_k(config, dataset),
        *_of_decisions(config, dataset),
    ]
    found += [*_of_training(config), *_of_gates(config)]
    found += [(key, "this source has no use for it", REMOVE_IT) for key in dataset.unused_keys]
    for key, why, cure in found:
        message = f"The config key {key} has no effect: {why}."
        yield IGNORED_KEY.raised(severity="warning", message=message, advice=cure)
    if not found:
        yield IGNORED_KEY.clear()


def _of_top_k(config: Config, dataset: Dataset) -> Iterator[UnusedKey]:
    if idle := [k for k in config.top_k if k not in dataset.task.top_k]:
        why = f"{idle[0]} needs more classes than that, and than two, with one to a row"
        yield "top_k", why, REMOVE_IT
    elif config.top_k and all(model.predictions for model in config.models.values()):
        yield "top_k", "every model gives labels, not scores", REMOVE_IT


def _of_decisions(config: Config, dataset: Dataset) -> Iterator[UnusedKey]:
    written = config.thresholds or {}
    unsure = {each.model for each in dataset.candidates if not each.says_how_sure}
    sure = {m: confidence_rules(config, m) for m in config.models if m not in unsure}
    on_confidence = {name for own in sure.values() for name in own}
    for name in (n for n, rule in written.items() if config.is_on_confidence(rule)):
        if name not in on_confidence:
            yield f"thresholds.{name}", "no model says how sure it is", "Name its `confidence`."
    rest = [
        n for n in written if n not in on_confidence and not config.is_on_confidence(written[n])
    ]
    key = "thresholds" if len(rest) == len(written) else f"thresholds.{', '.join(rest)}"
    if unused := dataset.task.unused_cutoffs(key):
        if rest:
            yield unused
        return
    labels = {name for name, model in config.models.items() if model.predictions}
    if rest and labels == set(config.models):
        yield key, "every model gives labels, not scores", REMOVE_IT
        return
    for name, rule in written.items():
        named = rule.per_model if isinstance(rule, Rule) else None
        for model in sorted(labels.intersection(named or ())):
            if name not in sure.get(model, ()):
                yield f"thresholds.{name}.per_model.{model}", "that model gives labels", REMOVE_IT


def _of_training(config: Config) -> Iterator[UnusedKey]:
    models = config.models.values()
    if not any(model.estimator for model in models):
        for key in sorted({"split", "resampling"} & config.model_fields_set):
            if getattr(config, key) != Config.model_fields[key].default:
                cure = "Remove it. To evaluate only some of the rows, use `dataset.where`."
                yield key, "no model is trained here", cure if key == "split" else REMOVE_IT
    is_read = any(model.runs_here for model in models) or config.reads_features
    if config.dataset.exclude and not (is_read or config.dataset.features):
        yield "dataset.exclude", "no model reads features here", REMOVE_IT


def _of_gates(config: Config) -> Iterator[UnusedKey]:
    catalogue = config.catalogue
    for index, gate in enumerate(config.gates):
        if gate.threshold and not catalogue[gate.metric].needs_threshold:
            yield f"gates[{index}].threshold", f"{gate.metric} needs no threshold", REMOVE_IT


CHECK = Check("unused keys", _run, codes=[IGNORED_KEY])
