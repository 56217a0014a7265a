"""The law that whole weights count as copies, and the figures of which that cannot be asked."""

import numpy as np

from evalpipe.checks.drift.broken import is_any_broken
from evalpipe.data.prepare.classes.strays import SHARED_BY
from evalpipe.results.lookup import grouped
from evalpipe.results.monitoring import BrokenFeature
from evalpipe.results.privacy import FEWEST_ROWS_SHOWN
from tests.laws import running
from tests.laws.facts import are_equal, describe, differing, facts, without
from tests.laws.law import at_one_response_rate, law

# Copies of a row are taken for evidence, and a weight is not. So these differ between the two.
RESTS_ON_THE_NUMBER_OF_ROWS = (
    # Counts of rows, and lists of single rows.
    r".*\.(n|rows|reference_rows|positives|class_counts.*|unknown_rows|unknown_answers\..*)",
    r"(dataset|examined|examples|flips|label_doubts|labelling|fresh\.volume)\..*",
    # Intervals and tests.
    r".*\.(se|p|p_adjusted|method|outcome|(\w+_)?(low|high))|thresholds\.fold_cutoffs",
    r"(calibration_tests|weak_levels|worst_levels|segments|(ended_)?shifts|luck|distributions)\..*",
    r".*\.missing(_fall|_rise)?|history\.first_look_rows",
    r"grades\.(understated|out_of_order)|drift\.drifted|expected\.dropped",
    r"history\.(moves\.(beyond_noise|by_prevalence)|splits\..*)",
    r"(pooled|effective_labels)\..*",
    # What is concluded from them.
    r"(findings|checks|check_results|skipped|recommendation|conclusions)\..*",
    r"(history\.\w+\.)?verdict|failed_on|doubt|.*\.(status|reason|note|notes|description)",
    r"gates\.(\w+_needed|bound_within_reach|hangs_on|skipped|caveat|blocked_by|waived)",
    # Bins and levels that are chosen by their number of rows.
    r"(calibration|gaps)\..*|drift\.new_levels|slices\.reference",
    # More rows earn a spline more knots, and less of Firth's shrinkage.
    r"smooth_calibration\.observed\.value",
    # A shuffle parts the copies of a row.
    r"importance\.value",
    # scikit-learn has no weighted form of some metrics.
    r"cross_check\..*",
)


def _weighted_values(document):
    fitted = {each["name"] for each in document["thresholds"] if each["kind"] == "fitted"}

    names = grouped(document["thresholds"], lambda each: each["model"])

    def has_a_fitted_side(place):
        """A baseline that lacks the threshold is compared at its own first one."""
        theirs = [each["name"] for each in names.get(place.get("baseline_model"), [])]
        name = place.get("threshold")
        return name in fitted or bool(name and name not in theirs and fitted & {*theirs[:1]})

    def is_comparable(place):
        if place.field.startswith(("drift.", "history.drift.")) or place.get("metric") == "psi":
            # An empty bin counts as half a row, and a number that three rows share has a bin.
            return place.get("column") == "colour" and not place.get("period")
        if place.field.startswith("history.baseline.splits"):
            return False  # the mix of rows is tested only without weights
        if place.field.startswith(("comparisons.", "head_to_head.", "gates.", "history.")):
            # These are net of selection bias, which more rows make smaller.
            return not has_a_fitted_side(place) and place.get("metric") != "volume"
        if place.field.startswith("smooth_calibration."):
            return not place.get("slice")  # a level has a curve if its test finds it off
        return True

    counted = [
        each | {"value": each["as_counted"], "as_counted": None} if each["as_counted"] else each
        for each in document["estimates"]
    ]
    unranked = sorted(document["importance"], key=lambda each: each["features"])
    changed = {"estimates": counted, "importance": unranked}
    found = without(facts(document | changed), *RESTS_ON_THE_NUMBER_OF_ROWS)
    return {place: value for place, value in found.items() if is_comparable(place)}


def _described_in_both(pair):
    """The characteristics of a weighted run and of its copies, less those that few rows hide."""

    def key(cell):
        return tuple(cell[x] for x in ("column", "kind", "level", "class", "sample"))

    cells = [{key(x): x for x in each["characteristics"]} for each in pair]
    hidden = {
        place
        for each in cells
        for place, cell in each.items()
        if cell["rows"] is None or 0 < cell["rows"] < FEWEST_ROWS_SHOWN
    }
    # A category of few rows is among the other values, and its copies may earn a line.
    merged = {place[:2] for place in cells[0] if place[1:3] == ("feature", "(other)")}
    hidden |= {x for x in cells[0] | cells[1] if x[:2] in merged and x[2] == "(other)"}
    hidden |= {x for x in cells[1] if x[:2] in merged and x not in cells[0]}
    return lambda cell: key(cell) not in hidden


def _shown_in_both(document, pair):
    """The document, less the records that only enough rows earn, in either of the pair."""
    # A test finds the periods in which a feed was broken. Where they agree, so must the rest.
    stretches = [
        {(x["column"], x["since"], x["ended"]) for x in each["broken_features"]} for each in pair
    ]
    agreed = stretches[0] & stretches[1]
    broken = [
        x for x in document["broken_features"] if (x["column"], x["since"], x["ended"]) in agreed
    ]
    # An expectation takes a least number of rows, which the copies may reach alone.
    expecting = {each["model"] for each in pair[0]["expected"]}
    expected = [x for x in document["expected"] if x["model"] in expecting]
    # While a feed is broken, it is given only if a test finds a drop.
    faults = [BrokenFeature(**x) for each in pair for x in each["broken_features"]]
    expected = [x for x in expected if not is_any_broken(x["period"], faults)]
    described = list(filter(_described_in_both(pair), document["characteristics"]))
    # `min_n` excuses a level by its rows.
    excused = {(x["gate"], y) for each in pair for x in each["gates"] for y in x["skipped"]}
    gates = [
        x
        for x in document["gates"]
        if not (x["level"] and any(x["gate"] == gate and x["level"] in y for gate, y in excused))
    ]
    changed = {"broken_features": broken, "expected": expected, "characteristics": described}
    return document | changed | {"gates": gates}


def _levels_that_few_rows_hide(pair):
    """The levels that show only their size in either run, or that one leaves out of a crossing."""
    withheld = {
        each.get("level") or each["grade"]
        for document in pair
        for each in (*document["estimates"], *document["periods"], *document["grades"])
        if each.get("undefined") == "withheld" or each.get("events", 0) is None
    }
    one, other = (
        {x["level"] for x in document["estimates"] if " × " in (x["slice"] or "")}
        for document in pair
    )
    return withheld | (one ^ other)


def _has_rare_colours(case):
    """Categories that too few rows share are binned together, and their copies are not."""
    return case.rows.group_by("file", "colour").len()["len"].min() < SHARED_BY


# A guarantee is a test. A split deals copies to both sides, and a sampler draws among them.
@law(lambda case: case.has("weights"), omit=("guarantee_rule", "trained", "proxy", "recalibrated"))
@at_one_response_rate
def repeated_rows(trial, random):
    """Whole weights give the values of that many copies of each row."""
    case = trial.case
    repeated = case.copy(rows=case.rows[np.repeat(np.arange(len(case.rows)), case.rows["w"])])
    del repeated.dataset["weight"]
    ours, theirs = trial.documents, running.documents(repeated)
    assert ours.keys() == theirs.keys()
    for level in ours:
        pair = ours[level], theirs[level]
        # Whether a level shows only its size goes by its rows and the table's, which copies change.
        small = _levels_that_few_rows_hide(pair)
        one, other = (
            {
                place: value
                for place, value in _weighted_values(_shown_in_both(each, pair)).items()
                if small.isdisjoint(map(place.get, ("level", "period", "grade")))
            }
            for each in pair
        )
        # An expected share is kept half a row from 0 and 1. Under a stated prevalence, the fit
        # also gets one more row of the heavier outcome, which may outweigh all the events.
        slack = 1 if case.has("stated_prevalence") else 0.005
        places = differing(one, other, {"expected.value": slack})
        if _has_rare_colours(case):
            places = [x for x in places if x.get("column") != "colour"]
        # Alpha's chance agreement is among all the votes but one, and a vote has its row's weight.
        rated = max((each["rows"] for each in pair[0]["agreement"]), default=1)
        places = [
            x
            for x in places
            if x.get("metric") != "krippendorff_alpha"
            or not are_equal(one.get(x), other.get(x), 1 / rated)
        ]
        assert not places, describe(places, one, other)
