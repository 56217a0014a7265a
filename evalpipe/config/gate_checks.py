"""What a gate's keys must be, together and beside the rest of the config."""

from evalpipe.config.gates import Gate
from evalpipe.config.problems import (
    Problems,
    bad_bounds,
    given_keys,
    in_backticks,
    unknown_metric,
    unknown_name,
)
from evalpipe.config.schema import Config
from evalpipe.errors import KeyPath, Problem
from evalpipe.metrics import Catalogue, groups


def demand_problems(gate: Gate, at: KeyPath, metrics: Catalogue) -> Problems:
    """The problems with what a gate demands: its metric, bounds and margin."""
    yield from unknown_metric(gate.metric, metrics, (*at, "metric"))
    metric = metrics.get(gate.metric)
    if gate.compares_levels:
        for key in given_keys(gate, ("min_ratio", "max_gap", "min", "max", "versus", "margin"))[1:]:
            yield Problem("A gate makes one kind of demand. Make it two gates.", (*at, key))
        if gate.slice is None:
            yield Problem("This compares the levels of a `slice`. Name one.", at)
        if metric and metric.measure:
            message = "Levels cannot be compared on a measure. Give them all one `max` instead."
            yield Problem(message, (*at, "metric"))
        elif metric and (metric.kind == "count" or (gate.min_ratio and metric.range[0] < 0)):
            message = f"Levels cannot be compared in this way on {metric.id}. Use a rate."
            yield Problem(message, (*at, "metric"))
        return
    if gate.versus is None:
        if gate.margin is not None:
            yield Problem("This goes with `versus`: a model, or `previous`.", (*at, "margin"))
        else:
            yield from bad_bounds(gate, metric, at)
        return
    for key in given_keys(gate, ("min", "max")):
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


def name_problems(gate: Gate, at: KeyPath, config: Config) -> Problems:
    """The problems with the models, slices and thresholds that a gate names."""
    models, is_fresh = list(config.models), gate.is_about_fresh_rows
    yield from _of_fresh_rows(gate, at, config) if is_fresh else ()
    if gate.column and not (is_fresh and gate.metric in groups.OF_A_COLUMN):
        yield Problem("This goes with psi and missing_rate. Remove it.", (*at, "column"))
    if gate.model is None and len(models) > 1 and not gate.is_of_the_data:
        message = (
            f"With several models a gate must say which: {in_backticks([*models, 'each'], 'or')}."
        )
        yield Problem(message, (*at, "model"))
    yield from unknown_name(gate.model, [*models, "each"], "model", (*at, "model"))
    yield from unknown_name(
        gate.versus, [*models, *config.samples, "previous"], "model", (*at, "versus")
    )
    yield from unknown_name(
        gate.slice, [each.name for each in config.sliced.values()], "slice", (*at, "slice")
    )
    judged = [model for model in gate.models(config.models) if model in config.models]
    if gate.versus in models and gate.models(config.models) == []:
        message = "This compares a model with itself. Name another model, or `previous`."
        yield Problem(message, (*at, "versus"))
    if (metric := config.catalogue.get(gate.metric)) and metric.measure:
        for model in (name for name in (*judged, gate.versus) if name in config.models):
            if metric.measure not in config.models[model].measures:
                message = f"{model!r} has no {metric.measure!r}. Add it to that model's `measures`."
                yield Problem(message, (*at, "metric"))
    trained = [model for model in judged if config.models[model].estimator]
    if judged:
        resamplings = [each.name for each in config.resampling] if trained else ["none"]
        yield from unknown_name(gate.resampling, resamplings, "resampling", (*at, "resampling"))
    # Hard labels and three or more classes have the one threshold `default`.
    thresholds = list({*(config.thresholds or ()), "default"})
    yield from unknown_name(gate.threshold, sorted(thresholds), "threshold", (*at, "threshold"))


def waiver_problems(config: Config) -> Problems:
    """The problems with what the waivers name, and with the gates' names."""
    names = [gate.name for gate in config.gates if gate.name]
    for index, gate in enumerate(config.gates):
        if gate.name and gate.name in (each.name for each in config.gates[:index]):
            yield Problem("Another gate has this name. Rename one.", ("gates", index, "name"))
    for index, waiver in enumerate(config.waivers):
        at = ("waivers", index)
        if len(given_keys(waiver, ("finding", "gate"))) != 1:
            yield Problem("A waiver names either a `finding` or a `gate`. Give one.", at)
        if not waiver.reason.strip():
            yield Problem("Say why this is accepted.", (*at, "reason"))
        if waiver.gate is not None and not names:
            yield Problem("No gate has a `name`. Give this one to the gate.", (*at, "gate"))
        else:
            yield from unknown_name(waiver.gate, names, "gate", (*at, "gate"))
        yield from unknown_name(waiver.model, list(config.models), "model", (*at, "model"))


def _of_fresh_rows(gate: Gate, at: KeyPath, config: Config) -> Problems:
    if gate.metric not in (*groups.WATCHING, *groups.OF_FRESH_ROWS):
        message = f"{gate.metric} needs labels, which the latest rows may lack. Remove this."
        yield Problem(message, (*at, "rows"))
    for key in given_keys(gate, ("versus", "slice", "class_")):
        yield Problem(
            "The latest rows are judged whole, by a bound. Remove this.", (*at, key.strip("_"))
        )
    if gate.metric == "psi" and not config.samples:
        yield Problem("This needs a reference to compare with. Add one under `samples`.", at)
    if config.trains and not gate.column and gate.metric != "volume":
        yield Problem("A model that is trained here scores only its test rows.", at)
