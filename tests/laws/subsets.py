"""Laws of the form: a part of the rows gives what a run on just those rows gives."""

from datetime import date

import polars as pl

from tests.laws import running
from tests.laws.case import pick
from tests.laws.facts import describe, differing, facts, without
from tests.laws.law import at_one_response_rate, law

KEYS_THAT_MEASURE = ("dataset", "models", "intervals", "costs", "top_k", "metrics")
OF_ALL_ROWS = ("stated_prevalence", "recalibrated")  # a part would get other weights or maps
SHIFTED = "_shifted"
PERIODS = {"day": "1d", "week": "1w", "month": "1mo"}


def _at_the_same_cutoffs(case, document, rows):
    """A case that only measures these rows, at the cutoffs that a document prints."""
    alone = case.copy(rows=rows.with_columns(file=pl.lit("rows")))
    alone.config = {key: alone.config[key] for key in KEYS_THAT_MEASURE if key in alone.config}
    alone.dataset.pop("join", None)
    alone.dataset["classes"] = [x.removesuffix(" kind") for x in document["dataset"]["classes"]]
    for each in document["thresholds"]:
        if each["class_cutoffs"]:
            _move_cutoffs_to_zero(alone, each)
        elif each["cutoff"] is not None:
            rule = {"confidence": each["cutoff"]} if each["on_confidence"] else each["cutoff"]
            rules = alone.config.setdefault("thresholds", {})
            rules.setdefault(each["name"], {"per_model": {}})["per_model"][each["model"]] = rule
    return alone


def _move_cutoffs_to_zero(case, threshold):
    """A config cannot give each tag a cutoff, so add a model whose scores are less the cutoffs."""
    model, name = threshold["model"], threshold["name"]
    shifted = {tag: f"{model}_{name}_{tag}" for tag in case.classes}
    for tag, column in case.models[model]["scores"].items():
        case.add(**{shifted[tag]: pl.col(column) - threshold["class_cutoffs"].get(tag, 2)})
    case.models[model + SHIFTED] = {"scores": shifted, "probability": False}
    rule = case.config.setdefault("thresholds", {}).setdefault(name, {"per_model": {}})
    rule["per_model"][model + SHIFTED] = 0


def _assert_measures(document, records, alone, fields):
    """Assert that each record has the fields of the estimate that the case `alone` gives."""
    (other,) = running.documents(alone).values()
    names = {(x["model"].removesuffix(SHIFTED), x["name"]) for x in other["thresholds"]}
    measured = [
        each | {"model": each["model"].removesuffix(SHIFTED)}
        for each in other["estimates"]
        if each["threshold"] or not each["model"].endswith(SHIFTED)
    ]
    # A `costs` rule prices the errors too, and its cutoff alone does not.
    prices = {(x["model"], x["name"]): (x["cost_fp"], x["cost_fn"]) for x in other["thresholds"]}
    repriced = {
        (each["model"], each["name"], "expected_cost")
        for each in document["thresholds"]
        if prices.get((each["model"], each["name"])) != (each["cost_fp"], each["cost_fn"])
    }

    def view(estimates):
        keys = ("model", "resampling", "threshold", "class", "metric", *fields)
        kept = [
            {key: each[key] for key in keys}
            for each in estimates
            if each["threshold"] is None or (each["model"], each["threshold"]) in names
            if (each["model"], each["threshold"], each["metric"]) not in repriced
        ]
        return facts({"dataset": {"classes": []}, "estimates": kept})

    ours, theirs = view(records), view(measured)
    listed = {place.record for place in ours}
    places = [place for place in differing(ours, theirs) if place.record in listed]
    assert not places, describe(places, ours, theirs)


def _one_report(trial, random):
    """A document, and the rows of every file that its level of `for_each` has."""
    level = pick(random, *sorted(trial.documents))
    rows = trial.case.rows
    return trial.documents[level], rows.filter(market=level) if level else rows


def _has_labels(case, rows):
    return len(rows.drop_nulls(case.label_columns)) > 0


@law(lambda case: "samples" in case.config, omit=("recalibrated",))
def sample_alone(trial, random):
    """A sample's estimates, with their intervals, are those of a run on its rows."""
    case, (document, rows) = trial.case, _one_report(trial, random)
    name, keys = pick(random, *case.config["samples"].items())
    rows = rows.filter(file="reference" if "path" in keys else "rows")
    alone = _at_the_same_cutoffs(case, document, rows)
    alone.dataset.pop("window", None)
    alone.dataset["where"] = keys.get("where")
    records = [x for x in document["sample_estimates"] if (x["sample"], x["slice"]) == (name, None)]
    assert records or case.is_degenerate
    if case.has("no_labels"):
        # The sample itself then chose the cutoffs, so its figures allow for selection bias.
        chosen = {each["name"] for each in document["thresholds"] if each["kind"] != "fixed"}
        records = [each for each in records if each["threshold"] not in chosen - {"default"}]
    # A further model, which stands in for each tag's cutoff, gets other bootstrap draws.
    intervals = () if case.has("rule_for_each_tag") else ("low", "high")
    if records:
        _assert_measures(document, records, alone, ("value", "n", *intervals))


@law(
    lambda case: case.has("time") and not case.trains and not case.has("no_labels"),
    omit=OF_ALL_ROWS,
)
@at_one_response_rate
def period_alone(trial, random):
    """A period's values are those of a run on its rows."""
    case, (document, rows) = trial.case, _one_report(trial, random)
    levels = sorted({each["level"] for each in document["periods"] if each["n"]})
    assert levels or case.is_degenerate
    if levels:
        level = pick(random, *levels)
        start = pl.col("day").dt.truncate(PERIODS[case.dataset["period"]])
        rows = rows.filter(start == date.fromisoformat(level), file="rows")
        _assert_part(case, document, rows, [x for x in document["periods"] if x["level"] == level])


@law(
    lambda case: case.has("slices") and not case.trains and not case.has("no_labels"),
    omit=OF_ALL_ROWS,
)
@at_one_response_rate
def slice_alone(trial, random):
    """The values of a slice's level are those of a run on its rows."""
    case, (document, rows) = trial.case, _one_report(trial, random)
    within = [each for each in document["estimates"] if each["slice"] == "site"]
    level = pick(random, *sorted({each["level"] for each in within if each["n"]}))
    rows = rows.filter(pl.col("site").fill_null("(missing)") == level, file="rows")
    _assert_part(case, document, rows, [each for each in within if each["level"] == level])


def _assert_part(case, document, rows, records):
    # A budget shares a tie at its cutoff between the rows, which no cutoff can do.
    shared = {each["name"] for each in document["thresholds"] if each["kind"] == "top"}
    records = [x for x in records if x["threshold"] not in shared and x["undefined"] != "withheld"]
    if not records:
        return
    # All the levels share one bootstrap, so a level's intervals are not those of a run of its own.
    _assert_measures(document, records, _at_the_same_cutoffs(case, document, rows), ("value", "n"))


@law(lambda case: case.has("for_each"))
def level_alone(trial, random):
    """A level of `for_each` gives the whole document of a run on its rows."""
    level = pick(random, "fr", "de")
    # A diagnosis draws rows by their position in the file, so the level's rows come first in both.
    rows = trial.case.rows.with_row_index("item")
    both = trial.case.copy(rows=rows.sort(pl.col("market") != level, maintain_order=True))
    alone = trial.case.copy(rows=rows.filter(market=level))
    del alone.config["for_each"]
    # These say which level it is, and that the other rows were left out.
    naming = r"name|title|dataset\.(source|excluded|excluded_by\.for_each|notes)|samples\.source"
    ours = without(facts(running.documents(both)[level]), naming)
    theirs = without(facts(running.documents(alone)[None]), naming)
    places = differing(ours, theirs)
    assert not places, describe(places, ours, theirs)
