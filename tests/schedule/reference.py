"""What a team should see each morning, worked out with no statistics and no files.

A market's rows on a day are either good or bad, and far enough apart that the gate on the previous
run is never in doubt. Days are numbers.
"""

from collections import defaultdict
from dataclasses import dataclass, field

EXITS = {"pass": 0, "no gates": 0, "fail": 3, "inconclusive": 4, "no data": 4, "stale": 4}
WHOLE = "all"  # the report on all the markets together, whose gate any rows pass
DAYS_TO_STALE = 3


@dataclass
class Run:
    day: int
    cutoff: float
    is_manual: bool
    is_good: bool | None  # None where no rows arrived
    state: str


@dataclass
class Report:
    runs: list[Run] = field(default_factory=list)
    day: int = -1  # that its page is about
    state: str | None = None

    def record(self, run):
        """A manual run leaves the page to a schedule that has had rows on two days."""
        days = {x.day for x in self.runs if not x.is_manual and x.is_good is not None}
        self.runs.append(run)
        if not (run.is_manual and len(days) > 1):
            self.show(run.day, run.state)

    def show(self, day, state):
        if day >= self.day:
            self.day, self.state = day, state

    def baseline(self, day, cutoff):
        """The latest scheduled run that did not fail, of an earlier day if there is one."""
        last = {(x.day, x.cutoff): x for x in self.runs if not x.is_manual and x.day <= day}
        last.pop((day, cutoff), None)
        fit = [x for x in last.values() if x.state in ("pass", "inconclusive")]
        earlier = sorted((x for x in fit if x.day < day), key=lambda x: x.day)
        return (earlier or fit or [None])[-1]

    def judge(self, day, cutoff, is_manual, is_good):
        baseline = self.baseline(day, cutoff)
        if is_good is None:
            return "no data"
        if is_manual:
            return "no gates"
        if baseline is None:
            return "inconclusive"
        return "fail" if baseline.is_good and not is_good else "pass"


class Folder:
    def __init__(self):
        self.reports = defaultdict(Report)

    def states(self):
        return {market: each.state for market, each in self.reports.items() if each.state}

    def known(self):
        return {market for market, each in self.reports.items() if each.runs} - {WHOLE}

    def run(self, day, feed, cutoff, is_manual=False):
        """`feed` says of each (day, market) that has rows whether they are good.

        Returns the exit code, and the state of each market that was judged.
        """
        judged = {}
        for market in self.known() | {market for _, market in feed}:
            report, is_good = self.reports[market], feed.get((day, market))
            days_with_rows = [x.day for x in report.runs if x.is_good is not None]
            if is_good is None and day < min(days_with_rows, default=day):
                continue  # it had not yet opened
            state = judged[market] = report.judge(day, cutoff, is_manual, is_good)
            report.record(Run(day, cutoff, is_manual, is_good, state))
        is_stale = day - max(when for when, _ in feed if when <= day) >= DAYS_TO_STALE
        judged[WHOLE] = "stale" if is_stale else "pass"
        if is_manual:
            judged[WHOLE] = "no gates"
        self.reports[WHOLE].record(Run(day, cutoff, is_manual, True, judged[WHOLE]))
        return min({EXITS[state] for state in judged.values()} - {0}, default=0), judged

    def break_down(self, day, markets):
        for market in markets:
            self.reports[market].show(day, "could not run")
