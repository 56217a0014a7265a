"""A team's days with the command line, checked against the reference after every command.

`python -m tests.schedule.quarter SEED DAYS` runs a longer one than the tests do.
"""

import io
import random
import re
import shutil
import signal
import sys
from collections import Counter
from contextlib import chdir, redirect_stderr, redirect_stdout
from datetime import date, timedelta
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch
from xml.etree import ElementTree

import polars as pl

from evalpipe.cli import main
from evalpipe.helper import Helper
from evalpipe.report import templating
from tests.schedule.reference import DAYS_TO_STALE, WHOLE, Folder

CONFIG = """\
dataset: {{path: feed.csv, target: y, time: day, window: {{last: 1d}}}}
for_each: market
models: {{m: {{scores: s}}}}
thresholds: [{cutoff}]
gates: [{{metric: recall, versus: previous, margin: 0.2}}]
intervals: {{replicates: 100}}
report: {{sections: [summary]}}
"""
WHOLE_CONFIG = """\
dataset: {path: feed.csv, target: y, time: day, window: {last: 7d}}
models: {m: {scores: s}}
gates: [{metric: specificity, min: 0.5}]
intervals: {replicates: 100}
report: {sections: [summary]}
"""
EVENTS = (
    *("market falls", "market leaves", "market opens", "market recovers", "respelling", "edit"),
    *("outage", "bad input", "kill", "retry", "backfill", "failed backfill", "manual run"),
    *("stray date", "lost cache"),
)
DAYS_IN_FEED, DATES_KEPT = 15, 12
_JUNIT = {"fail": "failure", "inconclusive": "skipped", "no data": "skipped", "stale": "skipped"}


def iso(day):
    return str(date(2025, 1, 1) + timedelta(day))


def rows(day, market, is_good):
    """Of 200 positives, 190 or 90 are found at any of the cutoffs."""
    found = 190 if is_good else 90
    scores = [0.9] * found + [0.1] * (200 - found) + [0.9] * 10 + [0.1] * 190
    table = pl.DataFrame({"y": [1] * 200 + [0] * 200, "s": scores})
    return table.with_columns(day=pl.lit(iso(day)), market=pl.lit(market))


def state_on_page(market):
    page = Path(f"reports/job-{market}.html").read_text()
    shown = re.search(r'<p class="verdict [^"]*"><span class="status [^"]*">([^<]*)', page)
    if shown and shown[1] == "Inconclusive" and "No row has arrived since" in page:
        return "stale"
    return shown[1].lower().removeprefix("inconclusive: ") if shown else "no gates"


def states_in_index():
    states = {}
    for entry in Path("reports/index.html").read_text().split("<li>")[1:]:
        words = [word.lower() for word in re.findall(r'class="status [^"]*">([^<]*)', entry)]
        verdicts = ("could not run", "missing data", "fail", "inconclusive", "pass", "no gates")
        market = re.search(r"job-(\w+)\.html", entry)[1]
        word = next(each for each in verdicts if each in words)
        is_stale = market == WHOLE and word == "inconclusive" and "stale data" in words
        states[market] = "stale" if is_stale else word.replace("missing", "no")
    return states


class Team:
    def __init__(self, seed):
        self.random, self.expected = random.Random(seed), Folder()
        self.open, self.closed = {"de": True, "fr": True}, ["es"]  # an open market is good or bad
        self.feed, self.cutoff, self.spelling = {}, 0.5, str.lower
        # Two weeks of rows show the feed's rhythm. Those of an outage arrive after it.
        self.produced = {(day, "de"): True for day in range(-DAYS_IN_FEED, 0)}
        self.outage_ends = 0
        self.log, self.seen = [], Counter()

    def live(self, days):
        """Two plain days, and then each event in turn, two to a day, in a random order."""
        events = []
        for day in range(days):
            if day > 1 and len(events) < 2:
                events += self.random.sample(EVENTS, len(EVENTS))
            self.one_day(day, events[:2])
            events = events[2:]

    def one_day(self, day, events):
        self.log.append(f"day {day}: {events}")
        self.change(events)
        self.produced |= {(day, market): is_good for market, is_good in self.open.items()}
        if "outage" in events and day > self.outage_ends:
            self.outage_ends = day + DAYS_TO_STALE
        if day >= self.outage_ends:
            self.feed = {key: x for key, x in self.produced.items() if key[0] > day - DAYS_IN_FEED}
        if "lost cache" in events:
            shutil.rmtree("reports/.evalpipe")
        if "bad input" in events:
            self.refused(day)
        if "kill" in events:
            self.killed(day)
        if not {"bad input", "kill"} & {*events}:
            self.run(day)
        past = self.random.randrange(max(day - 3, 0), max(day, 1))
        if "backfill" in events:
            self.run(past)
        if "failed backfill" in events:
            self.refused(past)
        if {"retry", "manual run", "stray date"} & {*events}:
            self.run(day)
        if "manual run" in events:
            self.run(day, is_manual=True)
        if "stray date" in events:
            self.check(self.command(day + 10_000), 4)
        self.seen.update(events)

    def change(self, events):
        market = self.random.choice(sorted(self.open))
        if "market falls" in events:
            self.open[market] = False
        if "market recovers" in events:
            self.open = dict.fromkeys(self.open, True)
        if "market opens" in events and self.closed:
            self.open[self.closed.pop(0)] = True
        if "market leaves" in events and len(self.open) > 1:
            del self.open[market]
            self.closed.append(market)
            if self.random.random() < 0.5:  # its past rows leave too, unless they are a day's last
                shared = {day for day, other in self.produced if other != market}
                gone = {(day, market) for day in shared}
                self.produced = {key: x for key, x in self.produced.items() if key not in gone}
        if "respelling" in events:
            self.spelling = str.upper if self.spelling is str.lower else str.lower
        if "edit" in events:
            self.cutoff = round(self.random.uniform(0.3, 0.7), 2)

    def run(self, day, is_manual=False):
        code, judged = self.expected.run(day, self.feed, self.cutoff, is_manual)
        self.check(self.command(day, *(["--set", "gates=null"] if is_manual else [])), code)
        outcomes = {
            suite.get("name")[4:]: suite.find("testcase")[0].tag
            for suite in ElementTree.parse("gates.xml").getroot()
        }
        wanted = {market: _JUNIT.get(x, "system-out") for market, x in judged.items()}
        assert outcomes == wanted, f"JUnit says {outcomes} of day {day}, and not {judged}"

    def refused(self, day):
        self.expected.break_down(day, self.expected.states())
        self.check(self.command(day, is_damaged=True), 2)

    def killed(self, day):
        self.expected.break_down(day, {WHOLE, *self.expected.known(), *(x for _, x in self.feed)})
        with patch("evalpipe.pipeline.run", lambda *_: signal.raise_signal(signal.SIGTERM)):
            self.check(self.command(day), 143)
        assert {case[0].tag for case in ElementTree.parse("gates.xml").iter("testcase")} == {
            "error"
        }

    def command(self, day, *flags, is_damaged=False):
        # A market's report is named as it was first spelt, so only known ones change their case.
        known = {run.parent.name[4:] for run in Path().glob("reports/history/*/*/")}
        table = pl.concat(
            rows(when, self.spelling(market) if market in known else market, is_good)
            for (when, market), is_good in self.feed.items()
        )
        (table.drop("market", "y") if is_damaged else table).write_csv("feed.csv")
        Path("job.yaml").write_text(CONFIG.format(cutoff=self.cutoff))
        Path(f"job-{WHOLE}.yaml").write_text(WHOLE_CONFIG)
        flags = [*flags, "--as-of", iso(day), "--keep", str(DATES_KEPT), "--junit", "gates.xml"]
        with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()) as errors:
            try:
                main(["run", "job.yaml", f"job-{WHOLE}.yaml", "--quiet", "--jobs", "1", *flags])
            except SystemExit as stop:
                self.log.append(f"  {flags} gave {stop.code}: {errors.getvalue()[:200]}")
                return stop.code or 0

    def check(self, code, expected_code):
        states, story = self.expected.states(), "\n".join(self.log[-12:])
        assert code == expected_code, f"Expected exit {expected_code}\n{story}"
        pages = {market: state_on_page(market) for market in states}
        assert pages == states, f"The pages say {pages}, and not {states}\n{story}"
        assert states_in_index() == states, f"The index says {states_in_index()}\n{story}"
        self.seen.update(["commands", *states.values()])


def simulate(seed, days):
    """Returns how often each event and each state was met."""
    compiled_once = patch.object(templating, "Templates", cache(templating.Templates))
    no_forks = patch.object(Helper, "start")  # or each command would load the libraries anew
    with TemporaryDirectory() as folder, chdir(folder), compiled_once, no_forks:
        team = Team(seed)
        team.live(days)
    return team.seen


if __name__ == "__main__":
    print(dict(simulate(*map(int, sys.argv[1:]))))
