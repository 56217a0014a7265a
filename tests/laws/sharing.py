"""Laws about how the work is shared out, which must never show in the results."""

from unittest.mock import patch

from tests.laws import running
from tests.laws.facts import describe, facts
from tests.laws.law import law


@law()
def threads(trial, random):
    """Three threads give what one gives, to the last digit."""
    threaded = trial.case.copy(options=trial.case.options | {"jobs": 3})
    with patch("evalpipe.measure.reduce.source._ACCUMULATORS_AT_ONCE", 2):
        documents = running.documents(threaded)
    for level, document in trial.documents.items():
        ours, theirs = facts(document), facts(documents[level])
        places = [place for place in ours | theirs if ours.get(place) != theirs.get(place)]
        assert not places, describe(places, ours, theirs)


@law()
def small_batches(trial, random):
    """Rows that are summed in several batches, by several threads, give what one batch gives."""
    threaded = trial.case.copy(options=trial.case.options | {"jobs": 3})
    assert trial.documents  # made before the batches shrink
    with patch("evalpipe.measure.reduce.source.BATCH_ROWS", int(random.integers(40, 120))):
        trial.assert_same(threaded, reshuffled=True)
