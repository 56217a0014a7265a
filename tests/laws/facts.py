"""A results document as a flat map, so that two can be compared whole.

Every field is compared unless a law excludes it by name. So a new record or field is held to the
laws from the day that it is added.
"""

import math
import re
from collections import Counter
from typing import NamedTuple

# The fields that tell the records of one list apart.
IDENTIFIERS = (
    *("model", "resampling", "baseline_model", "baseline_resampling", "sample", "period", "gate"),
    *("threshold", "slice", "level", "class", "metric", "column", "grade", "name", "code"),
    *("analysis", "where", "what", "rater"),
)
# Lists in the order of `dataset.classes`.
BY_CLASS = re.compile(
    r"(dataset|majority)\.class_(counts|weights)|dataset\.prices|confusions\.(counts|unanswered)"
    r"|unpredicted\.(rows|weight|known)|candidates\.counts_(before|after)"
)
# These describe the run and its input files, which every law changes.
PROVENANCE = (
    r"run\..*|config\..*|digest|history\.(previous|changes\..*|(trend|baseline)\.(id|time))"
)
RUN_ID = re.compile(r"\d{8}T\d+Z-\w{6}")


class Place(NamedTuple):
    field: str  # such as "estimates.value"
    record: tuple  # the identifiers of each record on the way, and positions in plain lists

    def get(self, identifier):
        return dict(self.record).get(identifier)

    def __str__(self):
        return f"{self.field}[{' '.join(f'{key}={value}' for key, value in self.record)}]"


def facts(document):
    """Every number and text of a document that is not null, by its place."""
    found, classes = {}, document["dataset"]["classes"]

    def visit(value, field, record):
        if isinstance(value, dict):
            for key, each in value.items():
                visit(each, f"{field}.{key}" if field else key, record)
        elif isinstance(value, list):
            seen = Counter()
            for position, each in enumerate(value):
                if isinstance(each, dict):
                    own = tuple(
                        (key, each[key]) for key in IDENTIFIERS if each.get(key) is not None
                    )
                    seen[own] += 1
                    own += (("occurrence", seen[own]),) if seen[own] > 1 else ()
                    rest = {key: x for key, x in each.items() if key not in IDENTIFIERS}
                    each = rest | {"exists": True}
                elif BY_CLASS.fullmatch(field) and position < len(classes):
                    own = (("of", classes[position]),)
                else:
                    own = (("at", position),)
                visit(each, field, record + own)
        elif isinstance(value, str):
            found[Place(field, record)] = RUN_ID.sub("RUN", value)
        elif value is not None:
            found[Place(field, record)] = value

    visit(document, "", ())
    return without(found, PROVENANCE)


def without(found, *patterns):
    """The facts whose field matches none of these regular expressions."""
    pattern = re.compile("|".join(patterns))
    excluded = {field for field in {place.field for place in found} if pattern.fullmatch(field)}
    return {place: value for place, value in found.items() if place.field not in excluded}


def are_equal(one, other, tolerance):
    """Numbers to a part in a million, which a solver's last steps allow; all else exactly."""
    if isinstance(one, int | float) and isinstance(other, int | float):
        return math.isclose(one, other, rel_tol=1e-6, abs_tol=tolerance)
    return one == other


def differing(one, other, tolerances=None):
    """The places at which two sets of facts differ, or that only one has."""
    tolerances = tolerances or {}
    return [
        place
        for place in one | other
        if not are_equal(one.get(place), other.get(place), tolerances.get(place.field, 1e-7))
    ]


def describe(places, one, other):
    """A line for each of the first fields that differ, with an example."""
    lone = {(x.field.split(".")[0], x.record) for x in places if x.field.endswith(".exists")}
    places = [
        x
        for x in places
        if x.field.endswith(".exists") or (x.field.split(".")[0], x.record) not in lone
    ]
    first, counts = {}, Counter(place.field for place in places)
    for place in places:
        first.setdefault(place.field, place)
    return "\n".join(
        f"{counts[field]} × {place}: {one.get(place)!r} against {other.get(place)!r}"
        for field, place in list(first.items())[:8]
    )
