"""Falls among like days, labels that come late, and gates that are judged night after night."""

import math
from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import pytest

from benchmarks.coverage.running import FEW_REPLICATES, judged, measured, raises
from evalpipe.compare.change_point import Fall, Points, find_falls
from evalpipe.report.view import View
from evalpipe.report.wording.latest import lead_sentences, verdict_dates
from evalpipe.verdict.history.baseline import can_be_baseline
from evalpipe.verdict.history.timeline import Timeline

MONDAY = date(2025, 3, 3)
DAILY = {"time": "day", "period": "day"}


def falls(values, known=None):
    days = np.arange(len(values)) + MONDAY.toordinal()
    found = find_falls(Points(np.array(values), np.full(len(values), 0.01), days), known)
    return [(each.at, each.end) for each in found]


def test_falls_get_their_starts_and_ends():
    assert falls([0.9] * 9 + [0.6] * 2 + [0.9] * 12 + [0.8] * 3) == [(9, 11), (23, None)]


def test_a_fall_from_a_level_that_had_risen():
    assert falls([0.7] * 15 + [0.9] * 15 + [0.8] * 3) == [(30, None)]


def test_a_weekend_neither_starts_a_fall_nor_ends_one():
    week = [0.87] * 5 + [0.75] * 2
    assert falls(week * 4) == []
    assert falls(week * 3 + [0.87] * 5 + [0.62] * 2) == [(26, None)]
    better_at_weekends = np.array(([0.75] * 5 + [0.87] * 2) * 5)
    assert falls(better_at_weekends - 0.12 * (np.arange(35) >= 22)) == [(22, None)]


def test_a_fall_from_before_the_series_stays_until_it_is_back():
    known = Fall(0, 0.9, 0.6)
    assert falls([0.6] * 4, known) == [(0, None)]
    assert falls([0.6] * 4 + [0.9], known) == [(0, 4)]


def days(recalls, rows=1000):
    """Exact counts: 40% are positive, and a tenth of the others are flagged."""
    day, place = np.divmod(np.arange(len(recalls) * rows), rows)
    y = place < 0.4 * rows
    flagged = np.where(
        y, place < np.round(np.array(recalls)[day] * 0.4 * rows), place >= 0.94 * rows
    )
    dates = pl.Series([MONDAY + timedelta(k) for k in range(len(recalls))])
    score = np.where(flagged, np.where(place % 20 < 13, 0.9, 0.6), 0.1)
    return pl.DataFrame({"y": y, "s": score, "day": dates.gather(day)}).with_columns(
        other=pl.when(pl.col("s") > 0.7).then(0.9).otherwise(0.1)
    )


def night(table, day, past=(), last=None, **keys):
    """The run at the end of a day, counted from 0."""
    as_of = datetime.combine(MONDAY + timedelta(day), datetime.max.time())
    dataset = DAILY | ({"window": {"last": last}} if last else {})
    rows = table.filter(pl.col("day") <= as_of.date()).to_dict()
    return judged(
        measured(rows, ["periods", "slices"], as_of, dataset=dataset, **keys, **FEW_REPLICATES),
        past,
    )


@pytest.mark.parametrize(
    ("edit", "cause"),
    [({"thresholds": [0.7]}, "0.7"), ({"models": {"m": {"scores": "other"}}}, "s → other")],
)
def test_a_fall_that_an_edit_caused_stays_under_a_rolling_window(edit, cause):
    table, past = days([0.9] * 20), []
    for day in (6, 7, 8, 9, 10, 18):
        past.insert(0, night(table, day, past, "7d", **(edit if day >= 9 else {})))
    for run in past[:3]:
        (shift,) = (each for each in run.shifts if each.metric == "recall")
        assert (shift.since, shift.before, shift.after) == ("2025-03-12", 0.9, pytest.approx(0.585))
        assert cause in " ".join(shift.changes)
    undone = night(table, 19, past, "7d")
    assert not raises(undone, "metric-shifted")
    assert {(x.since, x.ended) for x in undone.ended_shifts} == {("2025-03-12", "2025-03-22")}


def test_daily_runs_compare_a_saturday_with_saturdays():
    table, past = days(([0.87] * 5 + [0.75] * 2) * 2, 2000), []
    for day in range(14):
        past.insert(0, night(table, day, past, "1d"))
    assert not any(raises(run, "metric-shifted") for run in past)
    assert not raises(past[1], "metric-changed")


def test_a_fall_that_ended_is_no_finding():
    run = night(days([0.9] * 8 + [0.5] * 2 + [0.9] * 10), 19)
    assert not raises(run, "metric-shifted")
    assert {(x.since, x.ended) for x in run.ended_shifts} == {("2025-03-11", "2025-03-13")}


def test_late_positives_are_named_with_their_lag_and_hide_no_real_fall():
    def with_delay(table):
        age = 39.5 - np.arange(table.height) // 1000
        delay = np.random.default_rng(0).exponential(7, table.height)
        return table.with_columns(pl.col("y") & pl.Series(delay < age))

    run = night(with_delay(days([0.9] * 40)), 39)
    (found,) = run.immature_labels
    assert found.lag_days == pytest.approx(7 * math.log(20), abs=4)
    assert f"`lag: {found.lag_days}d`" in lead_sentences(View(run))
    assert not raises(run, "metric-shifted")
    fallen = night(with_delay(days([0.9] * 30 + [0.5] * 10)), 39)
    assert "recall" in {each.metric for each in fallen.shifts}


def test_a_pass_on_growing_rows_must_clear_a_confidence_sequence():
    # Recall is 0.9. On 800 positives its lower end is 0.877 at 1.96 errors and 0.869 at 2.64.
    table = days([0.9] * 9)
    gates = {"gates": [{"metric": "recall", "min": 0.873}]}
    first = night(table, 0, **gates)
    assert night(table, 1, **gates).verdict == "pass"
    second = night(table, 1, [first], **gates)
    assert (second.verdict, second.gates[0].blocked_by) == ("inconclusive", ["repeated-looks"])
    last = night(table, 8, [second], **gates)
    assert (last.verdict, last.history.first_look_rows) == ("pass", 1000)
    rolling = night(table, 2, [night(table, 1, last="2d", **gates)], "2d", **gates)
    assert rolling.verdict == "pass"
    assert verdict_dates(View(rolling)) == "This is about the rows from 2025-03-04 to 2025-03-05."


def test_a_pass_against_another_model_must_clear_a_confidence_sequence_too():
    # A tenth of the positives are flagged by one model each, so on 800 the error is √(0.1/800).
    swapped = pl.int_range(pl.len()) % 1000
    table = days([0.9] * 2).with_columns(
        other=pl.when(swapped < 20)
        .then(0.1)
        .when(swapped.is_between(380, 399))
        .then(0.9)
        .otherwise("s")
    )
    keys = {
        "models": {"old": {"scores": "other"}, "m": {"scores": "s"}},
        "gates": [{"metric": "recall", "model": "m", "versus": "old", "margin": 0.026}],
    }
    rows, analyses = table.to_dict(), ["comparisons"]
    first = judged(measured(table[:1000].to_dict(), analyses, dataset=DAILY, **keys))
    second = measured(rows, analyses, dataset=DAILY, **keys)
    assert judged(second).verdict == "pass"
    assert judged(second, [first]).gates[0].blocked_by == ["repeated-looks"]


@pytest.mark.parametrize("metric", ["recall", "fnr"])
def test_after_a_fall_a_run_must_be_within_half_the_margin_to_be_the_baseline(metric):
    table, past = days([0.9, 0.84, 0.865, 0.88]), []
    for day in range(4):
        gate = {"metric": metric, "versus": "previous", "margin": 0.05}
        past.insert(0, night(table, day, past, "1d", gates=[gate]))
    assert {run.verdict for run in past} == {"inconclusive"}
    assert [can_be_baseline(run) for run in reversed(past)] == [True, False, False, True]


def test_a_rolling_window_is_held_to_the_latest_run_that_shares_none_of_its_rows():
    table, past = days([0.9] * 5), []
    for day in range(1, 5):
        gate = {"metric": "recall", "versus": "previous", "margin": 0.05}
        past.insert(0, night(table, day, past, "2d", gates=[gate]))
    assert past[0].history.baseline.id == past[2].run.id


def test_an_outage_pushes_no_run_out_of_the_history():
    table = days([0.9] * 3)
    sound, *later = (night(table, day, last="1d") for day in range(3))
    empty = [run.model_copy(update={"has_rows": False}) for run in later]
    assert Timeline([sound, *empty]).kept(1) == {sound.run.id, empty[-1].run.id}


def test_the_lead_says_since_when_runs_have_failed():
    table, past = days([0.9, 0.6, 0.6]), []
    for day in range(3):
        past.insert(0, night(table, day, past, "1d", gates=[{"metric": "recall", "min": 0.8}]))
    assert "Every run has failed since 2025-03-04" in lead_sentences(View(past[0]))


def test_the_lead_names_the_only_level_that_fell():
    north, south = days([0.9] * 4 + [0.4]), days([0.9] * 5)
    table = pl.concat([north.with_columns(area=pl.lit("n")), south.with_columns(area=pl.lit("s"))])
    past = []
    for day in range(5):
        past.insert(0, night(table, day, past, "1d", slices=["area"]))
    lead = lead_sentences(View(past[0]))
    assert lead.startswith("Since 2025-03-07, m has stayed lower: recall from 90% to 65%")
    assert "It began where area = n." in lead
