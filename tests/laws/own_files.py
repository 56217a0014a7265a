"""Laws about models whose outputs are in a file of their own."""

import json
import re

from tests.laws.facts import facts, without
from tests.laws.features.models import score_columns
from tests.laws.law import law

OF_FILES = ("unmatched-keys", "failed-runs")


def _has_columns(case):
    return case.models_with("scores", "predictions")


def _in_one_table(case):
    one = case.copy()
    one.dataset["id"] = "item"
    return one


def _moved(case, runs):
    other, columns = _in_one_table(case), []
    for name in _has_columns(case):
        model = other.models[name]
        model["path"] = "outputs.parquet"
        columns += score_columns(model) + [model.get(x) for x in ("predictions", "confidence")]
        columns += model.get("measures", {}).values()
    return other.copy(moved=tuple(dict.fromkeys(filter(None, columns))), runs=runs)


def _unqualified(document):
    """Without what names the file, or tells of the other row sets' lines in it."""
    names = "|".join(each["model"] for each in document["candidates"])
    document = json.loads(re.sub(rf"\b({names}):(?=\w)", "", json.dumps(document)))
    for name in ("findings", "checks", "check_results"):
        document[name] = [each for each in document[name] if each["code"] not in OF_FILES]
    return without(facts(document), r"candidates\.own_file.*|skipped\..*")


# Only separate files show whose predictions are missing, and so that a winner owes them nothing.
@law(_has_columns, omit=("missing_scores",))
def own_files(trial, random):
    """Outputs that are matched by id give what they give beside the labels."""
    trial.assert_same(_moved(trial.case, 1), _unqualified, one=_in_one_table(trial.case))


# Recalibration takes an item's runs for a group, and deals groups to other folds than rows.
@law(_has_columns, omit=("recalibrated",))
def identical_runs(trial, random):
    """Three runs that are alike give the values and the counts of one."""
    counted = r"(estimates\.(value|n)|(confusions|swaps|majority|slices)\..*|dataset\.rows)"

    def view(document):
        estimates = [
            each | {"value": each["as_counted"] or each["value"]}
            for each in document["estimates"]
            if each["metric"] != "consistency"
        ]
        found = facts(document | {"estimates": estimates})
        return {place: x for place, x in found.items() if re.fullmatch(counted, place.field)}

    trial.assert_same(_moved(trial.case, 3), view, one=_in_one_table(trial.case))
