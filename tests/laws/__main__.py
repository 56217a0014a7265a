"""Try many cases by hand, or replay one: `python -m tests.laws --help`."""

import argparse
import sys
import traceback
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

from tests.laws import running
from tests.laws.catalogue import build
from tests.laws.law import LAWS, Trial


def breach(trial, law):
    """How the case breaks the law, or None."""
    try:
        trial.check(law)
    except AssertionError as error:
        return str(error) or traceback.format_exc(-1)
    except Exception:
        return traceback.format_exc(-3)
    return None


def shrunk(case, law):
    """The case with every feature removed that it does not need in order to break the law."""
    for feature in reversed(case.features):
        smaller = build(f"{case.seed}:{','.join(x for x in case.features if x != feature)}")
        if smaller.models and LAWS[law].when(smaller) and breach(Trial(smaller), law):
            case = smaller
    return case


def names(arguments):
    for each in arguments:
        first, is_range, end = each.partition("..")
        yield from range(int(first), int(end)) if is_range else [each]


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.laws")
    parser.add_argument("cases", nargs="+", help="17, 0..1000, or 17:scores,weights")
    parser.add_argument("--law", action="append", choices=LAWS, help="only this law; may repeat")
    parser.add_argument("--shrink", action="store_true", help="drop the features not needed")
    parser.add_argument("--write", type=Path, help="write the case's config and files here")
    parser.add_argument("--no-charts", action="store_true", help="do not draw the pages' charts")
    asked, tally = parser.parse_args(), Counter()
    with ExitStack() as patches:
        # This process has threads, so it must not fork.
        patches.enter_context(patch("evalpipe.report.charts.svg.start_helper"))
        if asked.no_charts:
            patches.enter_context(patch("vl_convert.vegalite_to_svg", lambda *_, **__: ""))
        for name in names(asked.cases):
            case = build(name)
            if asked.write:
                asked.write.mkdir(parents=True, exist_ok=True)
                print(running.write(case, asked.write), case.options)
            trial = Trial(case)
            tally["cases"] += 1
            for law in asked.law or LAWS:
                if LAWS[law].when(case) and (found := breach(trial, law)):
                    tally["breaches"] += 1
                    culprit = shrunk(case, law) if asked.shrink else case
                    found = found if culprit is case else breach(Trial(culprit), law)
                    print(f"\n{law} is broken by {culprit.name}\n{found}", flush=True)
                    if law == "no_crash":
                        break
    print(f"\n{tally['cases']} cases, {tally['breaches']} breaches")
    return 1 if tally["breaches"] else 0


if __name__ == "__main__":
    sys.exit(main())
