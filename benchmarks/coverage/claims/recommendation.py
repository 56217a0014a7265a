"""Which model is recommended, and what the recommendation says of the others and of its price."""

from functools import cache

import numpy as np
from scipy.special import expit, logit, ndtr

from benchmarks.coverage.claims.models import EQUAL, scores, three_errors_better
from benchmarks.coverage.claims.study import Event, Outcomes, Study
from benchmarks.coverage.real import CENSUS, census
from benchmarks.coverage.running import Columns, judged, measured
from evalpipe.results.judgement import Recommendation

CLAIM = "The recommendation"
WRONG_SWITCH = Event(CLAIM, "switches to a model that is no better", most=0.05)
RIGHT_SWITCH = Event(CLAIM, "switches to a model that is 3 errors better", least=0.8)
AMONG_THREE = Event(CLAIM, "finds that model among three challengers", least=0.8)
WRONG_RANK = Event(CLAIM, "ranks challengers that are equal", most=0.05)
RIGHT_RANK = Event(CLAIM, "ranks two challengers that are 3 errors apart", least=0.8)
# Each of six headline metrics is tested on its own, and may be called worse in 2.5%.
WRONG_LOSS = Event(CLAIM, "names a loss where there is none", most=0.15)
RIGHT_LOSS = Event(CLAIM, "names a fall in recall of 3 errors", least=0.8)
WRONG_GAP = Event(CLAIM, "says that equal models are not interchangeable", most=0.05)
RIGHT_GAP = Event(CLAIM, "says so of a tie whose recalls are 3 errors apart", least=0.8)
_GAP = "not interchangeable"
_WEAK = 0.2  # a champion that every challenger beats
# The champion cannot meet its gate, so that an equal challenger takes its place.
_FORCED = [{"metric": "roc_auc", "model": m, "min": x} for m, x in (("m0", 0.99), ("m1", 0.5))]


def _advice(columns: Columns, **keys: object) -> Recommendation:
    models = {name: {"scores": name} for name in columns if name.startswith("m")}
    keys = {"models": models, "intervals": {"replicates": 400}, **keys}
    advice = judged(measured(columns, ["comparisons"], **keys)).recommendation
    assert advice
    return advice


def _false_alarms(advice: Recommendation) -> Outcomes:
    yield WRONG_SWITCH, advice.action == "switch"
    yield WRONG_GAP, _GAP in advice.reason


def _equal(random: np.random.Generator, models: int, keys: dict[str, object]) -> Outcomes:
    advice = _advice(scores(random, 600, [EQUAL] * models), **keys)
    yield from _false_alarms(advice)


def _equal_in_groups(random: np.random.Generator) -> Outcomes:
    """Each of 150 items is answered four times alike."""
    columns = {name: np.repeat(x, 4) for name, x in scores(random, 150, [EQUAL] * 3).items()}
    advice = _advice(columns | {"g": np.arange(600) // 4}, dataset={"group": "g"})
    yield from _false_alarms(advice)


def _blurred_census(random: np.random.Generator, noises: list[float]) -> Columns:
    rows = census(random, 1000)
    odds = logit(rows["s"].clip(1e-6, 1 - 1e-6))
    blurred = {f"m{k}": expit(random.normal(odds, noise)) for k, noise in enumerate(noises)}
    return {"y": rows["y"], **blurred}


def _equal_on_census(random: np.random.Generator) -> Outcomes:
    yield from _false_alarms(_advice(_blurred_census(random, [0.5] * 3)))


def _better(random: np.random.Generator, primary: str, others: int) -> Outcomes:
    skills = [EQUAL, three_errors_better(primary), *[EQUAL] * others]
    advice = _advice(scores(random, 1000, skills), primary=primary)
    yield AMONG_THREE if others else RIGHT_SWITCH, advice.model == "m1"


def _equal_challengers(random: np.random.Generator, is_real: bool) -> Outcomes:
    if is_real:
        columns = _blurred_census(random, [4, 0.5, 0.5])
    else:
        columns = scores(random, 600, [_WEAK, *[EQUAL] * 4])
    yield WRONG_RANK, "also better than" in _advice(columns).reason


def _unequal_challengers(random: np.random.Generator) -> Outcomes:
    advice = _advice(scores(random, 1000, [_WEAK, EQUAL, three_errors_better("roc_auc")]))
    yield RIGHT_RANK, "It is also better than m1." in advice.reason


def _no_loss(random: np.random.Generator) -> Outcomes:
    yield WRONG_LOSS, "The price" in _advice(scores(random, 600, [EQUAL] * 2), gates=_FORCED).reason


@cache
def _shift_of_three_errors() -> float:
    """How far to lower a challenger's log odds, so that its recall is 3 errors lower."""
    many = scores(np.random.default_rng(0), 50_000, [EQUAL] * 2)
    old, new = (logit(many[name][many["y"]]) for name in ("m0", "m1"))
    positives = 1000 * many["y"].mean()

    def errors(shift: float) -> float:
        fall = ndtr(EQUAL / 2) - ndtr(EQUAL / 2 - shift)
        return fall / np.std((old >= 0) * 1.0 - (new >= shift)) * np.sqrt(positives)

    return float(min(np.linspace(0.1, 0.6, 51), key=lambda each: abs(errors(each) - 3)))


def _with_lower_recall(random: np.random.Generator) -> Columns:
    columns = scores(random, 1000, [EQUAL] * 2)
    return columns | {"m1": expit(logit(columns["m1"]) - _shift_of_three_errors())}


def _fall_in_recall(random: np.random.Generator) -> Outcomes:
    yield RIGHT_LOSS, "recall falls" in _advice(_with_lower_recall(random), gates=_FORCED).reason


def _tie_with_lower_recall(random: np.random.Generator) -> Outcomes:
    yield RIGHT_GAP, _GAP in _advice(_with_lower_recall(random)).reason


STUDIES = [
    Study("2 equal models", _equal, (2, {}), quick=5),
    Study("5 equal models, by cost", _equal, (5, {"costs": {"fp": 1, "fn": 4}}), 0.15),
    Study("3 equal models, in groups", _equal_in_groups, (), 0.15),
    Study("3 equal models, census", _equal_on_census, (), 0.15, table=CENSUS),
    Study("a switch by ROC AUC", _better, ("roc_auc", 0), 0.2, quick=5),
    Study("a switch by F1", _better, ("f1", 0), 0.2),
    Study("a switch among three", _better, ("roc_auc", 2), 0.15),
    Study("4 equal challengers", _equal_challengers, (False,), 0.15),
    Study("2 equal challengers, census", _equal_challengers, (True,), 0.15, table=CENSUS),
    Study("2 unequal challengers", _unequal_challengers, (), 0.15, quick=4),
    Study("a forced switch to an equal model", _no_loss, (), 0.15),
    Study("a forced switch that loses recall", _fall_in_recall, (), 0.15),
    Study("a tie in ranking, with lower recall", _tie_with_lower_recall, (), 0.15),
]
