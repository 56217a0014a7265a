"""Tries a case against the laws."""

import traceback
from importlib import import_module

from tests.laws.generator import omitting
from tests.laws.law import LAWS, Trial

# Importing a module registers its laws.
for module in (
    "outputs",
    "invariance",
    "weights",
    "subsets",
    "own_files",
    "sharing",
    "picking",
    "returning",
    "privacy",
    "attribution",
    "first_page",
):
    import_module(f"tests.laws.{module}")


def subject(case, law):
    """The case as this law is tried on it, or None if the law does not apply."""
    omitted = LAWS[law].omit
    case = omitting(case, omitted) if case.has(*omitted) else case
    return case if LAWS[law].when(case) else None


def breaches(case, laws=LAWS):
    """How the case breaks each law that it breaks."""
    trials, found = {}, {}
    for law in laws:
        if not (own := subject(case, law)):
            continue
        try:
            trials.setdefault(own.name, Trial(own)).check(law)
        except AssertionError as error:
            found[law] = str(error) or traceback.format_exc(-1)
        except Exception:
            found[law] = traceback.format_exc(-3)
        if "no_crash" in found:
            break
    return found


def shrunk(case, law):
    """The case with every feature removed that it does not need in order to break the law."""
    for feature in reversed(case.features):
        smaller = omitting(case, [feature])
        if len(smaller.features) < len(case.features) and breaches(smaller, [law]):
            case = smaller
    return case
