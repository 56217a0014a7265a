"""Laws of the form: this change to the input changes nothing in the results."""

import json
import math
import re

import numpy as np
import polars as pl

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
    by_position = (
        r"examples\.(row|label|answer|score|columns\..*)" if has_ties else r"examples\.row"
    )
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
        for gate in document["gates"]:
            gate["skipped"].sort()  # they are listed in the classes' order
        for each in document["findings"]:  # any of several equally rare classes is the example
            each["message"] = re.sub("such as “.*?”", "", each["message"])
        found, classes = facts(document), document["dataset"]["classes"]
        majority = document["majority"]
        counts = sorted(majority["class_weights"] or majority["class_counts"])
        if case.has("weights") and document["confusions"]:
            matrix = document["confusions"][0]
            counts = sorted(np.sum(matrix["counts"], axis=1) + (matrix["unanswered"] or 0))
        if math.isclose(counts[-1], counts[-2]):  # either is then the commonest class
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
        # The negated edges do not suit a model whose scores were not negated.
        grades = [x | {"grade": None} for x in document["grades"] if x["model"] in negated_models]
        # Net benefit is compared only between cutoffs that are the same number.
        comparisons = [each for each in document["comparisons"] if each["metric"] != "net_benefit"]
        curves = list(map(_distinct_points, document["curves"]))
        changed = {"grades": grades, "comparisons": comparisons, "curves": curves}
        changed["distributions"] = list(map(_in_any_direction, document["distributions"]))
        found = without(facts(document | changed), in_score_units)
        if any(document["dataset"][key] for key in ("weight", "prevalence", "inclusion")):
            # A stop lies at the other end of the gap between two scores, and a weighted interval
            # leaves room for the rows that such a gap may hide.
            found = without(found, r"curves\.metrics\.\w+\.(low|high)")
        # The recommendation's words give the cutoff too.
        cutoff = r"(?<=cutoff )−?[\d.]*\d( \(scores below it are flagged\))?"
        return {at: re.sub(cutoff, "", x) if isinstance(x, str) else x for at, x in found.items()}

    trial.assert_same(negated, view, one=plain)


@law(lambda case: not case.models_with("estimator", "file"))
def streaming(trial, random):
    """Streaming gives what memory gives."""
    options = trial.case.options | {"streaming": not trial.case.has("streaming")}
    trial.assert_same(
        trial.case.copy(options=options),
        lambda document: without(facts(document), "roc_auc_error_bound"),
    )
