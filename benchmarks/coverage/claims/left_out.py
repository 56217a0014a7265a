"""Gates when some rows have no prediction, or no label, or never arrive."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl

from benchmarks.coverage.claims.study import Event, Outcomes, Study
from benchmarks.coverage.running import FEW_REPLICATES, judged, measured, raises
from benchmarks.coverage.shapes import population
from evalpipe.config.dataset import Window
from evalpipe.data.windows import Arrivals

WRONG_PASS = Event("Rows without a prediction", "let a gate pass that all rows miss", most=0.05)
RIGHT_PASS = Event("Rows without a prediction", "leave a pass that is 3 errors clear of them", 0.8)
_LABELS = "Rows without a label"
WRONG_ALARM = Event(_LABELS, "raise `selective-labels` when they are fair", most=0.01)
RIGHT_ALARM = Event(_LABELS, "raise it when they go by the score", least=0.9)
BIASED_PASS = Event(_LABELS, "then let a gate pass that all rows miss", most=0.05)
PRECISION_STANDS = Event(_LABELS, "leave precision to pass, if flagged rows have one", least=0.8)
WRONGLY_STALE = Event("`stale-data`", "is raised on a morning when the feed is running", most=0.02)
STALE = Event("`stale-data`", "is raised once ten days with rows were due", least=0.9)


def _or_null(values: np.ndarray, is_known: np.ndarray) -> pl.Series:
    return pl.Series(values).set(pl.Series(~is_known), None)


def _unanswered(random: np.random.Generator, silent: float, room: float) -> Outcomes:
    """The model is silent on rows that it would get wrong."""
    label, uniform = random.random(2000) < 0.4, random.random(2000)
    truth = 0.95 - silent
    bound = truth - room * np.sqrt(truth * (1 - truth) / 2000)
    document = measured(
        {"y": label, "s": _or_null(label == (uniform < truth), uniform < 1 - silent)},
        ["unpredicted rows"],
        models={"m": {"predictions": "s"}},
        gates=[{"metric": "accuracy", "min": float(bound)}],
        **FEW_REPLICATES,
    )
    yield RIGHT_PASS if room else WRONG_PASS, judged(document).verdict == "pass"


def _unscored(random: np.random.Generator) -> Outcomes:
    """The positives with the lowest scores have none."""
    source = population(0.2, 0.85)
    rows = source.draw(3000, random)
    document = measured(
        rows | {"s": _or_null(rows["s"], ~rows["y"] | (rows["s"] > 0.05))},
        ["unpredicted rows"],
        gates=[{"metric": "roc_auc", "min": source.ranking["roc_auc"]}],
        **FEW_REPLICATES,
    )
    yield WRONG_PASS, judged(document).verdict == "pass"


def _unlabelled(
    random: np.random.Generator, rows: int, flagged: float, others: float, weighted: bool = False
) -> Outcomes:
    """The shares of the flagged rows, and of the others, that are labelled."""
    source = population(0.1, 0.85)
    columns, truth = source.draw(rows, random), source.at(0.25)
    chance = np.where(columns["s"] >= 0.25, flagged, others)
    columns |= {"y": _or_null(columns["y"], random.random(rows) < chance), "w": 1 / chance}
    document = measured(
        columns,
        ["selective labels"],
        dataset={"weight": "w"} if weighted else {},
        thresholds=[0.25],
        gates=[
            {"metric": "recall", "min": truth["recall"]},
            {"metric": "precision", "min": truth["precision"] - 0.08},
        ],
        **FEW_REPLICATES,
    )
    is_fair = weighted or flagged == others
    yield WRONG_ALARM if is_fair else RIGHT_ALARM, raises(document, "selective-labels")
    if not is_fair:
        recall, precision = judged(document).gates
        yield BIASED_PASS, recall.status == "pass"
        if flagged == 1:
            yield PRECISION_STANDS, precision.status == "pass"


def _feed(random: np.random.Generator, weekdays: int, chance: float, history: int) -> Outcomes:
    """Each of the week's first `weekdays` has rows by this chance. They come the next morning."""
    today = datetime(2025, 1, 1, 6) + timedelta(int(random.integers(365)))

    def with_rows(offsets: range) -> list[datetime]:
        days = (today + timedelta(offset) for offset in offsets)
        return [day for day in days if day.weekday() < weekdays and random.random() < chance]

    if times := with_rows(range(-history, 0)):
        window = Window(last="30d")
        yield WRONGLY_STALE, Arrivals(times, today, window).is_overdue
        morning_after = with_rows(range(1000))[9] + timedelta(1)
        yield STALE, Arrivals(times, morning_after, window).is_overdue


STUDIES = [
    Study("a feed that misses 3% of days", _feed, (7, 0.97, 90), 1, quick=100),
    Study("a weekday feed that misses 4% of days, 3 weeks old", _feed, (5, 0.96, 21), 1),
    Study("a feed with rows on 60% of days", _feed, (7, 0.6, 90), 1),
    Study("a feed with rows on 15% of days", _feed, (7, 0.15, 365), 1, quick=100),
    Study("a feed with rows on 30% of days, a month old", _feed, (7, 0.3, 30), 1),
    Study("a feed that misses 10% of Mondays, its only day", _feed, (1, 0.9, 365), 1),
    Study("accuracy, 20% silent", _unanswered, (0.2, 0), 0.2, quick=6),
    Study("accuracy, 1% silent", _unanswered, (0.01, 0), 0.2),
    Study("ROC AUC, the hardest positives unscored", _unscored, effort=0.2),
    Study("accuracy, 2% silent", _unanswered, (0.02, 3), 0.2, quick=6),
    Study("30% labelled at random", _unlabelled, (3000, 0.3, 0.3), 0.4, quick=8),
    Study("flagged rows and 5% of others, weighted", _unlabelled, (8000, 1, 0.05, True), 0.4),
    Study("flagged rows and 5% of others", _unlabelled, (5000, 1, 0.05), 0.1, quick=4),
    Study("60% of flagged rows and 40% of others", _unlabelled, (5000, 0.6, 0.4), 0.1),
]
