"""How often `metric-changed` and `score-drift` fire when nothing has changed.

Each trial runs the whole pipeline on a fresh batch from one population, with the batch before it
as the previous run. Run it alone with: python -m benchmarks.false_alarms [TRIALS]
"""

import sys
from typing import Any

import numpy as np
import polars as pl
from scipy.special import expit

from evalpipe import pipeline
from evalpipe.config.loading import load_config
from evalpipe.results.document import Document

CASES = ((100, 0.5), (500, 0.1), (5000, 0.02), (5000, 0.3))  # rows, prevalence
CODES = ("metric-changed", "score-drift")
SEPARATION = 1.8  # between the classes' means, in standard deviations: ROC AUC 0.90


def batch(rows: int, prevalence: float, random: np.random.Generator) -> pl.DataFrame:
    label = random.random(rows) < prevalence
    label[:2] = True, False  # a batch with one class cannot be evaluated
    evidence = random.normal(SEPARATION * (label - 0.5))
    log_odds = np.log(prevalence / (1 - prevalence)) + SEPARATION * evidence
    return pl.DataFrame({"label": label, "score": expit(log_odds)})


def measure(seeds: int) -> list[dict[str, Any]]:
    """For each size and finding, the share of `seeds` unchanged runs that raised it."""
    records = []
    for case, (rows, prevalence) in enumerate(CASES):
        loaded = load_config(
            {
                "dataset": {"target": "label"},
                "models": {"model": {"scores": "score"}},
                "thresholds": [prevalence],
            }
        )
        raised: list[str] = []
        past: list[Document] = []
        for seed in range(seeds + 1):
            frame = batch(rows, prevalence, np.random.default_rng([case, seed]))
            past = [pipeline.run(loaded, pipeline.Options(jobs=1, frame=frame, past=past)).document]
            raised += [finding.code for finding in past[0].findings]
        records += [
            {
                "finding": code,
                "rows": rows,
                "prevalence": prevalence,
                "runs": seeds,
                "alarms": raised.count(code),
                "rate": raised.count(code) / seeds,
            }
            for code in CODES
        ]
    return records


if __name__ == "__main__":
    print(pl.DataFrame(measure(int(sys.argv[1]) if sys.argv[1:] else 1000)))
