"""Each challenger at the cutoff at which it flags as many rows as the champion does."""

from collections.abc import Iterator

import numpy as np

from evalpipe.checks.check import Check, Result
from evalpipe.checks.needs import CUTOFFS, RIVALS, SCORES
from evalpipe.measure.evaluate import Evaluation
from evalpipe.measure.reduce.tally import NEG, POS, Tally
from evalpipe.metrics.groups import GAINS
from evalpipe.results.keys import CandidateId
from evalpipe.results.reviews import SameVolume, is_like_volume
from evalpipe.results.statistics import Records

_NUDGE = 1e-9  # of two cutoffs that are equally near, the one that flags more is taken


def _at_share(evaluation: Evaluation, who: CandidateId, tally: Tally, share: float) -> SameVolume:
    """The figures at the cutoff that flags nearest to this share. A stored curve is too coarse."""
    flagged = tally.weight[0].cumsum(axis=0)
    shares = flagged.sum(axis=1) / flagged[-1].sum()
    at = np.abs(shares - share - _NUDGE).argmin()
    (cutoff,) = tally.printed(tally.cutoffs_at(tally.grid.edges[[at]]).tolist())
    hit, rest = flagged[at], flagged[-1] - flagged[at]
    counts = {"tp": hit[POS], "fp": hit[NEG], "fn": rest[POS], "tn": rest[NEG]}
    formulas = {id: evaluation.catalogue[id].formula for id in GAINS}
    figures = {id: float(formula(counts)) for id, formula in formulas.items() if formula}
    defined = {id: value for id, value in figures.items() if np.isfinite(value)}
    return SameVolume(**who._asdict(), cutoff=cutoff, selection_rate=shares[at], **defined)


def _run(evaluation: Evaluation) -> Iterator[Result]:
    lookup, design, found = evaluation.lookup, evaluation.design, []
    wanted = lookup.value("selection_rate", evaluation.champion)
    for along in evaluation.along_cutoffs:
        who, threshold = along.candidate, lookup.threshold_of(along.candidate)
        own = lookup.value("selection_rate", who)
        if not wanted or own is None or (threshold and threshold.on_confidence):
            continue
        if not is_like_volume(own, wanted):
            tally = evaluation.reduced.tallies[along.ranking][design.overall]
            found.append(_at_share(evaluation, who.who, tally, wanted))
    yield Records(same_volume=found)


CHECK = Check("same volume", _run, [RIVALS, CUTOFFS, SCORES], records=["same_volume"])
