"""Windows count each row once, no run reads past its date, and rows that stop are never a pass."""

from datetime import UTC, date, datetime, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

import polars as pl
import pytest

import evalpipe
from evalpipe import provenance
from evalpipe.config.dataset import Window
from evalpipe.config.loading import load_config
from evalpipe.data.loading import load_rows
from evalpipe.data.row_set import RowSet
from evalpipe.data.windows import Arrivals
from evalpipe.errors import InputError

BERLIN = ZoneInfo("Europe/Berlin")
DAY, HOUR = timedelta(days=1), timedelta(hours=1)
MONDAY = datetime(2025, 3, 3)


def table(times, each=2, **columns):
    frame = pl.DataFrame({"at": times, **columns})
    return frame.join(pl.DataFrame({"y": [0, 1] * (each // 2)}), how="cross").with_columns(
        p=pl.col("y") * 0.6 + 0.2
    )


def config(gates=(), **keys):
    dataset = {"target": "y", "time": "at", **keys}
    return {"dataset": dataset, "models": {"m": {"scores": "p"}}, "gates": list(gates)}


def load(frame, as_of, **keys):
    rows = RowSet.of_dataset(load_config(config(path="unread.csv", **keys)).config)
    return load_rows(rows, frame=frame, as_of=as_of)


def days(first, count):
    return [first + n * DAY for n in range(count)]


def stale(results):
    return [each for each in results._document.findings if each.code == "stale-data"]


@pytest.fixture
def clock(monkeypatch):
    monkeypatch.setattr(provenance, "clock", lambda: datetime(2025, 4, 10, 6, tzinfo=UTC))


@pytest.mark.parametrize("lag", [None, "10d", "1mo"])
def test_month_end_runs_count_each_day_once(lag):
    frame, window = table(days(date(2023, 10, 1), 250)), {"last": "1mo", "lag": lag}
    ends = [datetime(2024, month, 1) - DAY for month in range(2, 7)]
    spans = [load(frame, end, window=window).summary for end in ends]
    for earlier, later in pairwise(spans):
        assert date.fromisoformat(later.first_time) - date.fromisoformat(earlier.last_time) == DAY
    if lag != "10d":
        assert {each.first_time[-2:] for each in spans} == {"01"}


@pytest.mark.parametrize("written", ["typed", "offset", "unix"])
@pytest.mark.parametrize(("day", "hours"), [(date(2025, 3, 30), 23), (date(2025, 10, 26), 25)])
def test_a_day_in_berlin_has_its_own_hours(day, hours, written):
    midnight = datetime(day.year, day.month, day.day, tzinfo=BERLIN)
    times = [midnight.astimezone(UTC) + (n + 0.5) * HOUR for n in range(-30, 50)]
    if written != "typed":
        form = (
            (lambda t: t.astimezone(BERLIN).isoformat())
            if written == "offset"
            else (lambda t: int(t.timestamp()))
        )
        times = [form(each) for each in times]
    for as_of in (midnight + DAY, (midnight + DAY).replace(tzinfo=None)):
        found = load(table(times), as_of, window={"last": "1d"}, timezone="Europe/Berlin")
        assert found.summary.rows == 2 * hours
        assert (found.summary.first_time, found.summary.last_time) == (
            f"{day}T00:30:00",
            f"{day}T23:30:00",
        )


def test_hourly_runs_count_the_repeated_hour_once():
    ends = [datetime(2025, 10, 25, 22, tzinfo=UTC) + n * HOUR for n in range(6)]
    frame = table([end - HOUR / 2 for end in ends])
    keys = {"window": {"last": "1h"}, "timezone": "Europe/Berlin"}
    assert [load(frame, end, **keys).summary.rows for end in ends] == [2] * 6


def test_times_with_no_zone_are_read_in_the_datasets():
    # The second is in the hour that the clocks skip, and the last is after the run.
    frame = table(["2025-03-29 23:30", "2025-03-30 02:30", "2025-03-30 11:59", "2025-03-30 12:01"])
    found = load(frame, datetime(2025, 3, 30, 10, tzinfo=UTC), timezone="Europe/Berlin")
    assert (found.summary.rows, found.summary.excluded) == (6, 2)
    assert found.periods.levels == ["2025-03-29", "2025-03-30"]


def test_a_misspelt_zone_is_refused():
    with pytest.raises(InputError, match="Did you mean 'Europe/Berlin'"):
        load_config(config(path="x.csv", timezone="Europe/Berln"))


WEEKDAYS = [each for each in days(MONDAY - 28 * DAY, 28) if each.weekday() < 5]
MONTHS = [datetime(2024, month, 1) for month in range(1, 13)]
OFFICE_HOURS = [day + hour * HOUR for day in WEEKDAYS for hour in range(9, 17)]
WITH_AN_OUTAGE = days(MONDAY - 40 * DAY, 10) + days(MONDAY - 9 * DAY, 10)


@pytest.mark.parametrize(
    ("times", "last", "still_fine", "overdue"),
    [
        (days(MONDAY - 20 * DAY, 21), "7d", MONDAY + 2.9 * DAY, MONDAY + 3 * DAY),
        (WITH_AN_OUTAGE, "7d", MONDAY + 2 * DAY, MONDAY + 3 * DAY),
        (WEEKDAYS, "7d", MONDAY + DAY, MONDAY + 2 * DAY),
        (WEEKDAYS[-5:], "7d", MONDAY + DAY, MONDAY + 2 * DAY),
        (MONTHS, "3mo", datetime(2025, 1, 31), datetime(2025, 2, 5)),
        (OFFICE_HOURS, "4h", MONDAY + 10 * HOUR, MONDAY + 11 * HOUR),
        ([MONDAY], "7d", MONDAY + 8 * DAY, MONDAY + 9 * DAY),
    ],
)
def test_the_rhythm_decides(times, last, still_fine, overdue):
    assert not Arrivals(times, still_fine, Window(last=last)).is_overdue
    assert Arrivals(times, overdue, Window(last=last)).is_overdue


VOLUME = [{"metric": "volume", "min": 10}]


@pytest.mark.parametrize(
    ("keys", "options"),
    [
        ({"window": {"last": "7d"}}, {}),
        ({"window": {"last": "7d"}}, {"as_of": datetime(2025, 4, 10)}),
        ({"window": {"last": "14d"}}, {"streaming": True}),
        ({"window": {"last": "14d", "lag": "20d"}}, {"as_of": datetime(2025, 4, 10)}),
        ({"window": {"last": "7d"}, "target": None}, {}),
    ],
)
def test_a_feed_that_stopped_is_no_pass_whatever_a_stray_date_says(clock, keys, options):
    frame = table([*days(date(2025, 2, 1), 59), date(2025, 4, 11), date(2052, 1, 1)], each=10)
    results = evalpipe.run(config(VOLUME, **keys), frame, **options)
    [finding] = stale(results)
    assert (results.verdict, finding.severity) == ("inconclusive", "critical")
    assert "since 2025-03-31, which is 10 days before" in finding.message


@pytest.mark.parametrize("streaming", [False, True])
def test_a_few_stray_rows_hide_no_outage_and_a_quiet_weekend_is_none(clock, streaming):
    keys, stray = config(VOLUME, window={"last": "30d"}), table([date(2025, 4, 9)])
    frame = pl.concat([table(days(date(2025, 2, 1), 59), each=40), stray])
    [finding] = stale(evalpipe.run(keys, frame, streaming=streaming))
    assert "since 2025-03-31" in finding.message
    assert "2 later rows" in finding.message
    week = [
        day for day in days(MONDAY - 28 * DAY, 28) for _ in range(100 if day in WEEKDAYS else 1)
    ]
    assert Arrivals(week, MONDAY, Window(last="7d")).newest == MONDAY - DAY


def test_an_empty_window_in_a_feed_that_rests_is_no_error_and_no_pass():
    frame, sunday = table(WEEKDAYS, each=10), MONDAY - DAY
    results = evalpipe.run(config(VOLUME, window={"last": "1d"}), frame, as_of=sunday)
    [finding] = results._document.findings
    assert (results.verdict, finding.code) == ("inconclusive", "empty-window")
    assert "after 2025-03-01 and up to 2025-03-02" in finding.message
    assert "newest row is of 2025-02-28" in finding.message
    with pytest.raises(InputError, match="None of the 200 rows"):
        evalpipe.run(config(VOLUME, window={"last": "1d", "lag": "1y"}), frame, as_of=sunday)


def test_a_study_of_old_data_sets_its_date(clock):
    frame = table(days(date(2025, 2, 1), 59), each=10)
    results = evalpipe.run(config(VOLUME, window={"last": "7d"}) | {"as_of": "2025-03-01"}, frame)
    assert (results.verdict, stale(results)) == ("pass", [])


def test_each_level_has_its_own_rhythm_and_a_tiny_one_shows_only_its_size(clock):
    markets = {"on": days(date(2025, 3, 1), 40), "off": days(date(2025, 3, 1), 35)}
    frame = pl.concat(
        [table(times, 10, market=name) for name, times in markets.items()]
        + [table([date(2025, 4, 9)], 4, market="tiny")]
    )
    found = evalpipe.run(config(VOLUME, window={"last": "14d"}) | {"for_each": "market"}, frame)
    assert (found["on"].verdict, found["off"].verdict) == ("pass", "inconclusive")
    assert "since 2025-04-04" in stale(found["off"])[0].message
    tiny = found["tiny"]._document
    assert (tiny.verdict, tiny.estimates, tiny.dataset.class_counts) == ("inconclusive", [], [])
    assert "has 4 rows" in tiny.findings[0].message
