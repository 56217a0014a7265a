"""Try many cases by hand, or replay one: `python -m tests.laws --help`."""

import argparse
import sys
from pathlib import Path

from tests.laws import running
from tests.laws.checking import LAWS, breaches, shrunk
from tests.laws.generator import build


def _names(arguments):
    for each in arguments:
        first, is_range, end = each.partition("..")
        yield from range(int(first), int(end)) if is_range else [each]


def _arguments():
    parser = argparse.ArgumentParser(prog="python -m tests.laws")
    parser.add_argument("cases", nargs="+", help="17, 0..1000, or 17:scores,weights")
    parser.add_argument("--law", action="append", choices=LAWS, help="only this law; may repeat")
    parser.add_argument("--shrink", action="store_true", help="drop the features not needed")
    parser.add_argument("--write", type=Path, help="write the case's config and files here")
    return parser.parse_args()


def main():
    asked, tried, broken = _arguments(), 0, 0
    for case in map(build, _names(asked.cases)):
        if asked.write:
            asked.write.mkdir(parents=True, exist_ok=True)
            print(running.write(case, asked.write), case.options)
        found = breaches(case, asked.law or LAWS)
        tried, broken = tried + 1, broken + bool(found)
        print(f"\rcase {case.seed}", end="", file=sys.stderr, flush=True)
        for law, how in found.items():
            culprit = shrunk(case, law) if asked.shrink else case
            how = how if culprit is case else breaches(culprit, [law])[law]
            print(f"\n{law} is broken by {culprit.name}\n{how}", flush=True)
    print(f"\n{broken} of {tried} cases break a law.")
    return 1 if broken else 0


if __name__ == "__main__":
    sys.exit(main())
