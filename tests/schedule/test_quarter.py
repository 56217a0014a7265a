from tests.schedule.quarter import EVENTS, simulate


def test_ten_days_agree_with_the_reference():
    seen = simulate(seed=0, days=10)
    states = ("pass", "fail", "inconclusive", "no data", "stale", "could not run")
    assert {*EVENTS, *states} <= set(seen)
