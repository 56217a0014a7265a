"""Gates over many levels, classes and models, and the rows that they ask for."""

import math

import numpy as np

from benchmarks.coverage.cases import Cell
from benchmarks.coverage.claims.study import Event, Outcomes, Study
from benchmarks.coverage.running import FEW_REPLICATES, judged, measured
from benchmarks.coverage.samples import draw, roles
from benchmarks.coverage.shapes import population

WRONG_FAIL = Event("A gate fails", "though every level, class and model meets it", most=0.05)
RIGHT_FAIL = Event("A gate fails", "when one level of 50 is 4.5 errors under", least=0.8)
SETTLED = Event("Rows to settle it", "do so, if the truth is the estimate", 0.75, 0.9)


def _levels(random: np.random.Generator, positives: int, bound: float, under: float) -> Outcomes:
    recall = np.full(50, bound)
    recall[0] -= under * math.sqrt(bound * (1 - bound) / positives)
    site = np.repeat(np.arange(50), positives + 5)
    label = np.tile(np.arange(positives + 5) < positives, 50)
    columns = {"y": label, "s": label & (random.random(len(site)) < recall[site])}
    document = measured(
        columns | {"site": site.astype(str)},
        ["slices"],
        models={"m": {"predictions": "s"}},
        slices=[{"column": "site", "bins": "none"}],
        gates=[{"metric": "recall", "slice": "site", "min": bound}],
        **FEW_REPLICATES,
    )
    yield RIGHT_FAIL if under else WRONG_FAIL, judged(document).verdict == "fail"


def _classes_and_models(random: np.random.Generator) -> Outcomes:
    label, names = random.integers(8, size=900), np.array(list("abcdefgh"))
    answers = {
        model: names[(label + (random.random(900) > 0.7) * random.integers(1, 8, 900)) % 8]
        for model in ("one", "two", "three")
    }
    document = measured(
        {"y": names[label], **answers},
        models={model: {"predictions": model} for model in answers},
        gates=[{"metric": "recall", "class": "each", "model": "each", "min": 0.7}],
        **FEW_REPLICATES,
    )
    yield WRONG_FAIL, judged(document).verdict == "fail"


def _ranking_by_level(random: np.random.Generator) -> Outcomes:
    source = population(0.2, 0.85)
    document = measured(
        source.draw(3000, random) | {"site": random.integers(15, size=3000).astype(str)},
        ["slices"],
        slices=["site"],
        gates=[{"metric": "roc_auc", "slice": "site", "min": source.ranking["roc_auc"]}],
        **FEW_REPLICATES,
    )
    yield WRONG_FAIL, judged(document).verdict == "fail"


def _settling(random: np.random.Generator, cell: Cell, metric: str, room: float) -> Outcomes:
    """The bound is `room` from the estimate, and then as far from the truth of a second sample."""

    def gate_on(rows: int, centre: float | None) -> tuple[str, int | None]:
        columns = draw(Cell(**vars(cell) | {"rows": rows}), random)
        keys = {"dataset": roles(columns), "thresholds": [cell.prevalence]}
        document = measured(columns, **keys, intervals={"replicates": 300})
        if centre is None:
            centre = next(e.value for e in document.estimates if e.metric == metric)
        (result,) = judged(document, gates=[{"metric": metric, "min": centre - room}]).gates
        return result.status, result.rows_needed

    if rows := gate_on(cell.rows, None)[1]:
        truth = population(cell.prevalence, cell.auc, cell.shape).truth(cell.prevalence)
        yield SETTLED, gate_on(rows, truth[metric])[0] == ("pass" if room > 0 else "fail")


STUDIES = [
    Study("recall of 0.8 at 50 sites of 40 positives", _levels, (40, 0.8, 0), 0.2, quick=8),
    Study("recall of 0.95 at 50 sites of 200 positives", _levels, (200, 0.95, 0), 0.2),
    Study("8 classes and 3 models", _classes_and_models, effort=0.2),
    Study("ROC AUC at 15 sites", _ranking_by_level, effort=0.2),
    Study("recall of 0.6, sites of 100 positives", _levels, (100, 0.6, 4.5), 0.2, quick=6),
    Study("recall of 0.8, sites of 400 positives", _levels, (400, 0.8, 4.5), 0.2),
    Study("recall", _settling, (Cell("plain", 500, 0.2, 0.93), "recall", 0.05), quick=12),
    Study("precision, to fail", _settling, (Cell("plain", 500, 0.2, 0.8), "precision", -0.04)),
    Study("ROC AUC", _settling, (Cell("plain", 400, 0.2, 0.8), "roc_auc", 0.03)),
    Study("MCC, groups", _settling, (Cell("grouped", 600, 0.3, 0.8, 5), "mcc", 0.05)),
]
