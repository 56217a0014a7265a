"""How often each metric's interval holds the true value."""

import zlib

import numpy as np

from benchmarks.coverage.cases import Cell, simulate
from benchmarks.coverage.truth import COSTS
from evalpipe.config.schema import Config
from evalpipe.evaluation.measuring import overall_measures, scope_bootstrap
from evalpipe.evaluation.passes import reduce_rows
from evalpipe.metrics import Catalogue
from evalpipe.workers import Serial


def cover(cell: Cell, simulations: int, first_seed: int = 0) -> list[dict[str, object]]:
    """A record for each metric. Simulations in which it is undefined are counted apart."""
    settings = {"dataset": {}, "models": {"model": {"scores": "score"}}, "costs": COSTS}
    config = Config.model_validate(settings | {"thresholds": {"default": cell.prevalence}})
    bounds, truths = [], []
    for seed in range(first_seed, first_seed + simulations):
        random = np.random.default_rng([seed, zlib.crc32(repr(cell).encode())])
        predictions, truth = simulate(cell, random)
        reduced = reduce_rows(config.model_copy(update={"seed": seed}), predictions, Serial())
        bootstrap = scope_bootstrap(reduced, reduced.design.overall)
        measures = overall_measures(reduced, Catalogue(), bootstrap, 0)
        found = {id: m for (id, _, by_class), m in measures.items() if not by_class}
        bounds.append([np.ravel(found[id].bounds()) for id in truth])
        truths.append(list(truth.values()))
    # Only under cross-validation does the truth vary, and there the target is its expectation.
    expected = np.mean(truths, axis=0)
    low, high = np.moveaxis(np.array(bounds), 2, 0)
    given = np.isfinite(low) & np.isfinite(high)
    return [
        vars(cell)
        | {
            "large": cell.large,
            "metric": id,
            "truth": round(expected[i], 5),
            "intervals": int(given[:, i].sum()),
            "too_high": int((low[:, i] > expected[i]).sum()),
            "too_low": int((high[:, i] < expected[i]).sum()),
            "median_width": round(float(np.nanmedian(high[:, i] - low[:, i])), 4),
        }
        for i, id in enumerate(truth)
    ]
