"""What a law is, and how a case is tried against the laws."""

import re
from dataclasses import dataclass
from functools import cached_property, wraps
from unittest.mock import patch

from evalpipe import InputError
from evalpipe.data.prepare.pool import Picks
from tests.laws import running
from tests.laws.case import stream
from tests.laws.facts import describe, differing, facts

# No seed may change these, so sampling error is no excuse for a difference in them.
POINT_ESTIMATES = re.compile(
    r"(estimates|sample_estimates|periods|gates)\.value|(comparisons|head_to_head)\.difference"
    r"|(thresholds|confusions|swaps|dataset|majority|slices|samples)\..*"
)
INFERENCE = re.compile(
    r"(?<=\.)(se|(\w+_)?(low|high)|p|p_adjusted|outcome|status|reason|method"
    r"|\w+_needed|bound_within_reach)$"
    r"|(?<=pooled\.)(value|i2)$"  # levels are weighted by their errors
)
MOST_SEEDS = 12


@dataclass(frozen=True)
class Law:
    check: object
    when: object
    omit: tuple[str, ...]


LAWS: dict[str, Law] = {}


def law(when=lambda case: True, omit=()):
    """Register `check(trial, random)`, which asserts something of the cases that meet `when`.

    `omit` names features under which the law cannot hold. A case is tried without them.
    """

    def register(check):
        LAWS[check.__name__] = Law(check, when, omit)
        return check

    return register


def at_one_response_rate(check):
    """For a law that copies or removes rows, which changes the share of picks that are blank.

    That share is of rows, whatever their weight, and it scales every count.
    """

    @wraps(check)
    def patched(trial, random):
        if not trial.case.has("inclusion"):
            return check(trial, random)
        with patch.object(Picks, "response_rate", 0.9):
            return check(Trial(trial.case), random)

    return patched


class Trial:
    """One case, with the runs that its laws share."""

    def __init__(self, case):
        self.case, self._reseeded = case, {}

    @cached_property
    def published(self):
        return running.publish(self.case)

    @cached_property
    def documents(self):
        """The results, by level of `for_each`: those that were published, if any were."""
        if "published" in vars(self) and self.published.exit_code in (0, 3, 4):
            return self.published.documents
        return running.documents(self.case)

    def _with_seed(self, seed):
        if seed not in self._reseeded:
            config = self.case.config | {"seed": seed}
            self._reseeded[seed] = running.documents(self.case.copy(config=config))
        return self._reseeded[seed]

    def check(self, name):
        """Raise if the case breaks this law."""
        try:
            LAWS[name].check(self, stream(self.case.seed, name))
        except InputError:
            # Degenerate data may be refused, but not in one form and accepted in another.
            if not (self.case.is_degenerate and self._is_refused):
                raise

    @cached_property
    def _is_refused(self):
        try:
            running.documents(self.case)
        except InputError:
            return True
        return False

    def assert_same(self, other, view=facts, *, one=None, reshuffled=False):
        """Assert that the case `other` gives what this case gives, or the case `one`.

        `view` turns a document into the facts to compare. `reshuffled` says that the change deals
        the random numbers to other rows or classes, as another seed would. Then what `seed` itself
        changes cannot be equal: bootstrap intervals, and verdicts on their edge. That is found by
        trying seeds, and never covers a point estimate.
        """
        ours = running.documents(one) if one else self.documents
        theirs = running.documents(other)
        assert ours.keys() == theirs.keys()
        ours, theirs = _by_level(ours, view), _by_level(theirs, view)
        places = differing(ours, theirs)
        fixed = [place for place in places if POINT_ESTIMATES.fullmatch(place.field)]
        assert not (reshuffled and fixed), describe(fixed, ours, theirs)
        for seed in range(1, MOST_SEEDS + 1):
            if not (reshuffled and places):
                break
            moved = set(map(_kind, differing(ours, _by_level(self._with_seed(seed), view))))
            places = [place for place in places if _kind(place) not in moved]
        assert not places, describe(places, ours, theirs)


def _kind(place):
    """What is random in the same way: one metric's interval, with all that is read from it."""
    # A range says that two periods' intervals are apart, which may be so for one seed in fifty.
    field = "periods.low" if place.field.startswith("conclusions.period_ranges") else place.field
    # So does a caveat on a comparison, of two models' intervals.
    field = "estimates.low" if field.startswith("conclusions.interval_caveats") else field
    return INFERENCE.sub("", field), place.get("metric"), place.get("code")


def _by_level(documents, view):
    return {
        place._replace(record=(("report", level), *place.record)) if level else place: value
        for level, document in documents.items()
        for place, value in view(document).items()
    }
