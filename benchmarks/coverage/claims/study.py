"""A claim, tried again and again on samples whose truth is planted."""

import math
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import numpy as np


class Event(NamedTuple):
    """Something that a run may say or do, and the range in which its rate must lie."""

    claim: str
    what: str
    least: float = 0
    most: float = 1


Outcomes = Iterable[tuple[Event, float]]
COVERED, SQUARED_ERROR = " is covered", " has this share of the squared error of random labels"


def covered(claim: str, figure: str) -> Event:
    """The interval of a figure from few labels holds that of the whole pool."""
    return Event(claim, figure + COVERED, least=0.93)


def squared_error(claim: str, metric: str, worth: float | None) -> Event:
    """Its inverse is what a label is worth in random ones, which must be `worth` or more."""
    return Event(claim, f"`{metric}`{SQUARED_ERROR}", most=1 / worth if worth else math.inf)


@dataclass(frozen=True)
class Study:
    case: str
    trial: Callable[..., Outcomes]  # takes a generator, then the settings
    settings: tuple[object, ...] = ()
    effort: float = 0.3  # the share of the simulations that it gets
    quick: int = 0  # trials in the test suite
    table: Path | None = None  # the real rows that it resamples

    @property
    def can_run(self) -> bool:
        return self.table is None or self.table.exists()

    def run(self, trials: int, seed: int = 0) -> list[dict[str, object]]:
        random = np.random.default_rng([seed, zlib.crc32(self.case.encode())])
        seen: dict[Event, list[float]] = defaultdict(list)
        for _ in range(trials):
            for event, outcome in self.trial(random, *self.settings):
                seen[event].append(float(outcome))
        return [
            event._asdict()
            | {"case": self.case, "runs": len(outcomes), "rate": round(fmean(outcomes), 4)}
            | {"is_count": set(outcomes) <= {0, 1}}
            for event, outcomes in seen.items()
        ]


def is_missed(record: Mapping[str, float], errors: float = 2) -> bool:
    """Whether the rate is outside its range by more than so many Monte Carlo errors."""
    nearest = min(max(record["rate"], record["least"]), record["most"])
    error = math.sqrt(abs(nearest * (1 - nearest)) / record["runs"]) * record["is_count"]
    return abs(record["rate"] - nearest) > errors * error
