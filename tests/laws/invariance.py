"""Laws of the form: this change to the input changes nothing in the results."""

import json
import math
import re

import numpy as np
import polars as pl

from tests.laws import running
from tests.laws.facts import facts, without
from tests.laws.features.models import score_columns
from tests.laws.law import law

# In the reverse of the classes' alphabetical order.
OTHER_NAMES = {"amber": "zircon", "birch": "yttrium", "cedar": "xenon", "dune": "wolfram"}


def _trains_on_random_rows(case):
    """Random splits, inner folds and samplers are scikit-learn's, which follow any order."""
    inner_folds = ("maximize_rule", "guarantee_rule", "cost_rule", "confidence_rule")
    inner_folds += ("rule_for_each_tag",)
    return case.trains and (
        not case.has("column_split", "time_split")
        or case.has("resampling", "search_and_calibration", *inner_folds)
    )


def _unordered(found, names):
    """Lists of these names as sets, and texts as sorted words, since both follow their order."""
    unordered = {}
    for place, value in found.items():
        if value in names and place.get("at") is not None:
            place = place._replace(record=(*place.record[:-1], ("is", value)))
        is_text = isinstance(value, str)
        unordered[place] = sorted(re.findall(r"[\w.]*\w", value.lower())) if is_text else value
    return unordered


# Recalibration deals rows into folds by their position.
@law(lambda case: not _trains_on_random_rows(case), omit=("recalibrated",))
def row_order(trial, random):
    """Shuffling the rows changes nothing."""
    rows = trial.case.rows.with_row_index("item")
    shuffled = trial.case.copy(rows=rows[random.permutation(len(rows))])
    # An example's `row` is its position, which also chooses among errors that are equally sure.
    has_ties = trial.case.has("answers", "tied_scores", "constant_scores")
    by_position = r"examples\.(row|label|answer|columns\..*)" if has_ties else r"examples\.row"
    by_position += r"|flips\..*"  # the first few are listed
    trial.assert_same(shuffled, lambda x: without(facts(x), by_position), reshuffled=True)


def _renamed(text, names):
    return re.sub("|".join(names), lambda found: names[found[0].lower()], text, flags=re.I)


@law(lambda case: not _trains_on_random_rows(case))
def class_names(trial, random):
    """Renaming the classes, which reverses their sorted order, changes nothing."""
    case, original = trial.case, {new: old for old, new in OTHER_NAMES.items()}
    rows = case.rows.with_columns(pl.col(pl.String).replace(OTHER_NAMES))
    renamed = case.copy(
        rows=rows.rename(lambda column: _renamed(column, OTHER_NAMES)),
        config=json.loads(_renamed(json.dumps(case.config), OTHER_NAMES)),
    )

    def view(document):
        document = json.loads(_renamed(json.dumps(document), original))
        found, classes = facts(document), document["dataset"]["classes"]
        counts = sorted(document["majority"]["class_counts"])
        if counts[-1] == counts[-2]:  # either is then the commonest class
            found = without(found, r"majority\.class")
        return _unordered(found, classes)

    trial.assert_same(renamed, view, reshuffled=True)


# Labels are doubted by the first model that can.
@law(lambda case: len(case.models) > 1, omit=("label_doubts",))
def model_order(trial, random):
    """Listing the models in reverse, with the same champion, changes nothing."""
    case = trial.case
    champion = case.config.get("champion", next(iter(case.models)))
    order = list(reversed(case.models))
    # The first model's first threshold leads the report. Where the models' first thresholds have
    # different names, another first model asks another question, so only the rest change places.
    thresholds = reversed(next(iter(trial.documents.values()))["thresholds"])
    if len(set({each["model"]: each["name"] for each in thresholds}.values())) > 1:
        order = [order[-1], *order[:-1]]
    models = {name: case.models[name] for name in order}
    # Where the front runner has no threshold, these are of the first model that has one.
    of_the_first = r"examples\..*"

    def view(document):
        # A gate on the rows themselves is filed under the first model.
        gates = [
            gate | {"model": None} if gate["column"] or gate["metric"] == "volume" else gate
            for gate in document["gates"]
        ]
        return _unordered(without(facts(document | {"gates": gates}), of_the_first), models)

    reordered = case.copy(config=case.config | {"models": models, "champion": champion})
    named = case.copy(config=case.config | {"champion": champion})  # which declares it in use
    trial.assert_same(reordered, view, one=named if case.trains else None, reshuffled=True)


def _can_be_negated(case):
    return case.has("binary") and case.models_with("scores") and not case.has("higher_negative")


def _distinct_points(curve):
    """A curve repeats a point where a configured cutoff lies between two scores."""
    _, kept = np.unique(np.c_[curve["tp"], curve["fp"]], axis=0, return_index=True)

    def thinned(value):
        if isinstance(value, dict):
            return {key: thinned(each) for key, each in value.items()}
        return [value[at] for at in kept] if value and isinstance(value, list) else value

    return thinned(curve)


def _in_any_direction(distribution):
    """A score's bins are named and ordered in its own units."""
    if distribution["kind"] != "scores":
        return distribution
    shares = {side: sorted(distribution[side]) for side in ("reference", "fresh")}
    return distribution | shares | {"bins": None}


@law(_can_be_negated, omit=("recalibrated",))
def negated_scores(trial, random):
    """Negated scores with `higher: negative`, at the negated cutoffs, give the same results."""
    plain = trial.case.copy()
    negated_models = plain.models_with("scores")
    # Scores with `higher: negative` are never probabilities, and so have no default cutoff.
    plain.config.setdefault("thresholds", {"fixed": 0.5})
    for name in negated_models:
        plain.models[name]["probability"] = False
    negated = plain.copy()
    for name in negated_models:
        (column,) = score_columns(negated.models[name])
        negated.models[name]["higher"] = "negative"
        negated.add(**{column: -pl.col(column)})
    scored = plain.models_with("scores", "estimator", "file")
    for name, rule in plain.config["thresholds"].items():
        cutoffs = rule.get("per_model") if isinstance(rule, dict) else dict.fromkeys(scored, rule)
        if cutoffs:
            plain.config["thresholds"][name] = {"per_model": cutoffs}
            # `score >= c` is `-score < -c`, but for a score of exactly c.
            mirrored = {model: math.nextafter(-cutoffs[model], 0) for model in negated_models}
            negated.config["thresholds"][name] = {"per_model": cutoffs | mirrored}
    if plain.has("grades_by_edges"):
        negated.config["grades"]["edges"] = sorted(-x for x in plain.config["grades"]["edges"])
    in_score_units = r".*\.(cutoff|printed|fold_cutoffs|last_flagged|higher)|examples\.score"

    def view(document):
        # A grade is named by its edges, so it is matched by its place from safest to riskiest.
        grades = [each | {"grade": None} for each in document["grades"]]
        # Net benefit is compared only between cutoffs that are the same number.
        comparisons = [each for each in document["comparisons"] if each["metric"] != "net_benefit"]
        curves = list(map(_distinct_points, document["curves"]))
        changed = {"grades": grades, "comparisons": comparisons, "curves": curves}
        changed["distributions"] = list(map(_in_any_direction, document["distributions"]))
        return without(facts(document | changed), in_score_units)

    trial.assert_same(negated, view, one=plain)


# Copies of a row are taken for evidence, and a weight is not. So these differ between the two.
RESTS_ON_THE_NUMBER_OF_ROWS = (
    # Counts of rows, and lists of single rows.
    r".*\.(n|rows|reference_rows|positives|class_counts.*|unknown_rows|unknown_answers\..*)",
    r"(dataset|examined|examples|label_doubts|labelling|fresh\.volume)\..*",
    # Intervals and tests.
    r".*\.(se|p|p_adjusted|method|outcome|(\w+_)?(low|high))|thresholds\.fold_cutoffs",
    r"(calibration_tests|weak_levels|worst_levels|segments|(ended_)?shifts|luck|distributions)\..*",
    r".*\.missing(_fall|_rise)?|history\.first_look_rows",
    r"grades\.(understated|out_of_order)|drift\.drifted|expected\.dropped",
    r"history\.(moves\.(beyond_noise|by_prevalence)|splits\..*)",
    r"pooled\..*",
    # What is concluded from them.
    r"(findings|checks|check_results|skipped|recommendation|conclusions)\..*",
    r"verdict|failed_on|doubt|.*\.(status|reason|note|notes|description)",
    r"gates\.(\w+_needed|bound_within_reach|hangs_on|skipped|caveat|blocked_by|waived)",
    # Bins and levels that are chosen by their number of rows.
    r"(calibration|gaps)\..*|drift\.new_levels|slices\.reference",
    # A shuffle parts the copies of a row.
    r"importance\.value",
    # scikit-learn has no weighted form of some metrics.
    r"cross_check\..*",
)


def _weighted_values(document):
    fitted = {each["name"] for each in document["thresholds"] if each["kind"] == "fitted"}

    def is_comparable(place):
        if place.field.startswith(("drift.", "history.drift.")) or place.get("metric") == "psi":
            # An empty bin counts as half a row, and a number that three rows share has a bin.
            return place.get("column") == "colour" and not place.get("period")
        if place.field.startswith(("comparisons.", "head_to_head.", "gates.", "history.")):
            # These are net of selection bias, which more rows make smaller.
            return place.get("threshold") not in fitted and place.get("metric") != "volume"
        return True

    counted = [
        each | {"value": each["as_counted"], "as_counted": None} if each["as_counted"] else each
        for each in document["estimates"]
    ]
    found = without(facts(document | {"estimates": counted}), *RESTS_ON_THE_NUMBER_OF_ROWS)
    return {place: value for place, value in found.items() if is_comparable(place)}


# A guarantee is a test. A split deals copies to both sides, and a sampler draws among them.
@law(lambda case: case.has("weights"), omit=("guarantee_rule", "trained", "proxy", "recalibrated"))
def repeated_rows(trial, random):
    """Whole weights give the values of that many copies of each row."""
    case = trial.case
    repeated = case.copy(rows=case.rows[np.repeat(np.arange(len(case.rows)), case.rows["w"])])
    del repeated.dataset["weight"]
    # An expectation takes a least number of rows, which the copies may reach alone.
    expecting = {(x["name"], y["model"]) for x in trial.documents.values() for y in x["expected"]}
    # Whether a level shows only its size goes by its rows and the table's, which copies change.
    small = {
        each.get("level") or each["grade"]
        for document in (*trial.documents.values(), *running.documents(repeated).values())
        for each in (*document["estimates"], *document["periods"], *document["grades"])
        if each.get("undefined") == "withheld" or each.get("events", 0) is None
    }

    def view(document):
        kept = [x for x in document["expected"] if (document["name"], x["model"]) in expecting]
        return {
            place: value
            for place, value in _weighted_values(document | {"expected": kept}).items()
            if small.isdisjoint(map(place.get, ("level", "period", "grade")))
        }

    # An expected share is kept half a row from 0 and 1.
    trial.assert_same(repeated, view, tolerances={"expected.value": 0.005})


@law(lambda case: not case.models_with("estimator", "file"))
def streaming(trial, random):
    """Streaming gives what memory gives."""
    options = trial.case.options | {"streaming": not trial.case.has("streaming")}
    trial.assert_same(
        trial.case.copy(options=options),
        lambda document: without(facts(document), "roc_auc_error_bound"),
    )
