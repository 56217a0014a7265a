"""Config keys that are accepted, and yet have no effect on this data and these models."""

from collections.abc import Iterator

from evalpipe.config.schema import Config, Costs, Rule
from evalpipe.data.tables import Dataset
from evalpipe.metrics import Catalogue
from evalpipe.results.judgement import Finding

_Unused = Iterator[tuple[str, str, str]]  # the key, why it does nothing, and the cure
_REMOVE = "Remove it."


def unused_keys(config: Config, dataset: Dataset) -> list[Finding]:
    found = [*_of_decisions(config, dataset), *_of_training(config), *_of_gates(config)]
    found += [(key, "this source has no use for it", _REMOVE) for key in dataset.unused_keys]
    return [
        Finding(
            code="ignored-key",
            severity="warning",
            message=f"The config's {key} has no effect: {why}.",
            advice=cure,
        )
        for key, why, cure in found
    ]


def _of_decisions(config: Config, dataset: Dataset) -> _Unused:
    if not dataset.task.takes_cutoffs:
        many = f"it is for two classes, and there are {len(dataset.task.classes):,}"
        if isinstance(config.costs, Costs):
            yield "costs", many, "Price the errors as `costs: {matrix: {ACTUAL: {PREDICTED: 5}}}`."
        if config.thresholds:
            yield "thresholds", many, _REMOVE
        return
    labels = {name for name, model in config.models.items() if model.predictions}
    if config.thresholds and labels == set(config.models):
        yield "thresholds", "every model gives labels, not scores", _REMOVE
        return
    for name, rule in (config.thresholds or {}).items():
        named = rule.per_model if isinstance(rule, Rule) else None
        for model in sorted(labels.intersection(named or ())):
            yield f"thresholds.{name}.per_model.{model}", "that model gives labels", _REMOVE
    ranks = {each.model for each in dataset.candidates if each.output == "score"}
    if config.costs and not config.thresholds and ranks == set(config.models):
        yield "costs", "with no threshold, no error is counted", "Set one under `thresholds`."


def _of_training(config: Config) -> _Unused:
    models = config.models.values()
    if not any(model.estimator for model in models):
        for key in sorted({"split", "resampling"} & config.model_fields_set):
            if getattr(config, key) != Config.model_fields[key].default:
                cure = "Remove it. To evaluate only some of the rows, use `dataset.where`."
                yield key, "no model is trained here", cure if key == "split" else _REMOVE
    if not any(model.runs_here for model in models):
        for key in ("features", "exclude"):
            if getattr(config.dataset, key):
                yield f"dataset.{key}", "no model reads features here", _REMOVE


def _of_gates(config: Config) -> _Unused:
    catalogue = Catalogue(config.metrics)
    for index, gate in enumerate(config.gates):
        if gate.threshold and not catalogue[gate.metric].needs_threshold:
            yield f"gates[{index}].threshold", f"{gate.metric} needs no threshold", _REMOVE
