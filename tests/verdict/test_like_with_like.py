"""No pass by a change of prices or classes, by not answering, or by a check that was not made."""

import numpy as np
import polars as pl
import pytest

from evalpipe.checks.catalogue import CODES
from evalpipe.config.gates import Gate
from evalpipe.results.monitoring import ColumnDrift, Fresh, FreshShare
from evalpipe.verdict import status
from evalpipe.verdict.gates.judging import judge_gates

QUICK = {"intervals": {"replicates": 100}}
LABELS = {"m": {"predictions": "s"}}
A_IS_POSITIVE = {"positive": "a"}
FRESH = Fresh(rows=1000, first_time=None, last_time=None, reference=None, reference_rows=0)


def answers(**counts):
    """`ab=3` is three rows of class a that were given b."""
    pairs = [pair for pair, count in counts.items() for _ in range(count)]
    return {"y": [pair[0] for pair in pairs], "s": [pair[1:] for pair in pairs]}


def every_error_at(price):
    return {"matrix": {a: {b: price for b in "abc" if b != a} for a in "abc"}}


@pytest.mark.parametrize(("price", "verdict"), [(10, "fail"), (1, "inconclusive")])
def test_cheaper_errors_do_not_hide_that_there_are_more(assess, price, verdict):
    keys = {"gates": [{"metric": "expected_cost", "versus": "previous", "margin": 0.1}], **QUICK}
    keys["models"] = LABELS
    before = assess(answers(aa=900, ab=100, bb=500, cc=500), costs=every_error_at(10), **keys)
    rows = answers(aa=600, ab=400, bb=500, cc=500)
    after = assess(rows, costs=every_error_at(price), options={"past": [before]}, **keys)
    assert after.verdict == verdict


@pytest.mark.parametrize("model", [{}, {"abstain": "other"}])
@pytest.mark.parametrize(
    ("costs", "each"), [(every_error_at(100), 100), ({"matrix": {"a": {"b": 100}}}, 1)]
)
def test_giving_no_class_is_not_cheaper_than_every_mistake(assess, pick, model, costs, each):
    rows = answers(aa=100, asorry=300, bb=300, cc=300)
    document = assess(rows, models={"m": LABELS["m"] | model}, costs=costs, **QUICK)
    assert pick(document.estimates, "expected_cost").value == pytest.approx(0.3 * each)


@pytest.mark.parametrize("versus", ["previous", "then"])
@pytest.mark.parametrize(("given", "blocked_by"), [(60, ["missing-class"]), (0, [])])
def test_an_average_does_not_hold_its_level_by_dropping_a_class(
    assess, tmp_path, versus, given, blocked_by
):
    """Class c is no longer given. That is news only if it was given before."""
    rows = answers(aa=2900, bb=2900, ba=100, cc=given, ca=60 - given)
    pl.DataFrame(rows).write_csv(tmp_path / "then.csv")
    keys = {"gates": [{"metric": "precision_macro", "versus": versus, "margin": 0.05}], **QUICK}
    keys |= {"models": LABELS, "samples": {"then": {"path": str(tmp_path / "then.csv")}}}
    past = {"past": [assess(rows, **keys)]}
    (result,) = assess(answers(aa=2900, bb=2901, ba=100, ca=60), options=past, **keys).gates
    assert result.low > -0.05
    assert result.blocked_by == blocked_by


@pytest.mark.parametrize(("dropped", "verdict"), [(0, "pass"), (4000, "inconclusive")])
def test_dropped_rows_could_make_a_middle_level_the_furthest(assess, dropped, verdict):
    """Accuracy is 0.70, 0.775 and 0.78. The dropped rows could lift the second to 0.8125."""
    y, place = np.arange(20_000) % 2, np.arange(20_000)
    levels = [
        pl.DataFrame({"y": y, "s": np.where(place < right, y, 1 - y), "g": name})
        for name, right in {"low": 14_000, "middle": 15_500, "high": 15_600}.items()
    ]
    lost = levels[1].head(dropped).with_columns(s=pl.lit(None, pl.Int64))
    rows = pl.concat([*levels, lost], how="vertical_relaxed")
    gates = [{"metric": "accuracy", "slice": "g", "max_gap": 0.11}]
    document = assess(rows, models=LABELS, slices=["g"], gates=gates, **QUICK)
    assert document.gates[0].level == "low" and document.gates[0].status == verdict


@pytest.mark.parametrize(
    ("code", "second"),
    [
        ("metric-changed", "inconclusive"),
        ("score-drift", "inconclusive"),
        ("understated-grade", "inconclusive"),
        ("looks-like-confidence", "pass"),  # labels cannot have that fault
    ],
)
def test_a_model_is_not_cleared_by_the_check_of_another(assess, scored, code, second):
    rows = scored(1000, seed=1)
    document = assess(
        rows | {"label": (rows["s"] > 0.5) * 1},
        models={"m": {"scores": "s"}, "new": {"predictions": "label"}},
        gates=[{"metric": "accuracy", "model": "each", "min": 0.5}],
        grades={"edges": [0.2, 0.5]},
        fail_on=[code],
        options={"past": [assess(scored(1000), **QUICK)]},
        **QUICK,
    )
    assert [each.status for each in document.candidates] == ["pass", second]
    assert document.verdict == second


def test_the_checks_of_only_some_models_exist():
    assert {*status._OF_SOME_MODELS} <= {code.name for code in CODES}


def test_one_broken_column_does_not_fail_another_that_misses_by_chance(assess, scored):
    # P(66 or more of 1,000 | 0.05) is 0.015, which times 19 is over 0.05.
    figures = [(0.5, 0.469, 0.531), (0.066, 0.0522, 0.0831), *[(0.01, 0.0054, 0.0183)] * 18]
    same = {"metric": "missing_rate", "kind": "feature", "n": 1000}
    shares = [
        FreshShare(**same, column=str(at), value=value, low=low, high=high)
        for at, (value, low, high) in enumerate(figures)
    ]
    fresh = FRESH.model_copy(update={"shares": shares})
    document = assess(scored(200), **QUICK).model_copy(update={"fresh": fresh})
    gate = Gate(metric="missing_rate", column="each", max=0.05)
    found = [result.status for result in judge_gates([gate], document).gates]
    assert found == ["fail", "inconclusive", *["pass"] * 18]


@pytest.mark.parametrize(("confidence", "z"), [(0.8, 1.2816), (0.99, 2.5758)])
def test_the_rows_to_settle_a_psi_gate_follow_the_confidence(assess, scored, confidence, z):
    """With an error of 0.02 and 0.01 of room, it takes ((z + Φ⁻¹(0.81)) · 2)² times the rows."""
    ends = {"psi": 0.09, "low": 0.09 - z * 0.02, "high": 0.09 + z * 0.02}
    drift = ColumnDrift(sample=None, period=None, column="m", kind="scores", drifted=False, **ends)
    document = assess(scored(200), intervals={"confidence": confidence, "replicates": 100})
    document = document.model_copy(update={"fresh": FRESH, "drift": [drift]})
    (result,) = judge_gates([Gate(metric="psi", max=0.1)], document).gates
    assert result.rows_needed == pytest.approx(1000 * ((z + 0.8779) * 2) ** 2, rel=0.03)


@pytest.mark.parametrize(
    ("metric", "positives", "negatives", "dataset", "verdict"),
    [
        ("accuracy", 15, 15, {}, "inconclusive"),
        ("accuracy", 14, 15, {}, "pass"),
        ("accuracy", 490, 490, {"dropped": "ignore"}, "pass"),
        ("recall", 40, 0, {}, "inconclusive"),
        ("recall", 39, 490, {}, "pass"),
        ("precision", 490, 0, {}, "inconclusive"),
        ("specificity", 0, 40, {}, "inconclusive"),
        ("specificity", 490, 39, {}, "pass"),
    ],
)
def test_a_level_is_not_made_small_by_not_answering_it(
    assess, metric, positives, negatives, dataset, verdict
):
    """Level b has ten answered rows of each class, and these unanswered ones."""
    answered = [0, 1] * 510
    rows = {
        "y": answered + [1] * positives + [0] * negatives,
        "s": answered + [None] * (positives + negatives),
        "g": ["a"] * 1000 + ["b"] * (20 + positives + negatives),
    }
    gates = [{"metric": metric, "min": 0.9, "slice": "g", "min_n": 50}]
    document = assess(rows, dataset=dataset, models=LABELS, slices=["g"], gates=gates, **QUICK)
    assert document.verdict == verdict


def test_a_class_is_not_made_small_by_not_answering_it(assess):
    rows = answers(aa=1000, bb=1000, cc=1000, dd=10)
    rows["s"][2020:3000] = [None] * 980
    gates = [{"metric": "recall", "class": "each", "min": 0.5, "min_n": 50}]
    results = assess(rows, models=LABELS, gates=gates, **QUICK).gates
    assert [each.status for each in results] == ["pass", "pass", "inconclusive"]
    assert (results[2].blocked_by, results[0].skipped) == (["unpredicted-rows"], ["d"])


def test_a_tag_is_not_made_small_by_not_answering_its_level(assess):
    tags = ["x", "y", "x;y", "x"] * 500
    rows = {"y": tags, "s": tags[:1020] + [None] * 980, "g": np.repeat(["a", "b"], 1000)}
    gates = [{"metric": "recall", "class": "x", "min": 0.5, "slice": "g", "min_n": 50}]
    document = assess(
        rows, dataset={"tags": ";"}, models=LABELS, slices=["g"], gates=gates, **QUICK
    )
    assert [each.status for each in document.gates] == ["pass", "inconclusive"]


def test_a_level_is_not_made_small_by_requests_that_timed_out(assess):
    rows = {"y": [0, 1] * 1000, "s": [0, 1] * 1000, "g": np.repeat(["a", "b"], 1000)}
    rows["ms"] = [1.0 + at % 7 if at < 1020 else None for at in range(2000)]
    models = {"m": LABELS["m"] | {"measures": {"latency": "ms"}}}
    gates = [{"metric": "latency", "max": 10, "slice": "g", "min_n": 50}]
    results = assess(rows, models=models, slices=["g"], gates=gates, **QUICK).gates
    assert [each.blocked_by for each in results] == [[], ["missing-values"]]


@pytest.mark.parametrize(("missed", "status"), [(100, "inconclusive"), (0, "pass")])
def test_an_average_in_a_level_may_not_leave_out_a_class_that_is_there(assess, missed, status):
    first, second = answers(aa=500, bb=500, cc=500), answers(aa=1000, bb=1000, ca=missed)
    rows = {name: first[name] + second[name] for name in "ys"}
    rows["g"] = ["p"] * 1500 + ["q"] * (2000 + missed)
    gates = [{"metric": "precision_macro", "min": 0.9, "slice": "g"}]
    results = assess(rows, models=LABELS, slices=["g"], gates=gates, **QUICK).gates
    assert all(each.low > 0.9 for each in results)
    assert {each.level: each.status for each in results} == {"p": "pass", "q": status}


def test_a_night_with_no_positives_does_not_let_a_fall_become_the_baseline(assess, scored):
    nights = [scored(3000, d=d, seed=seed) for seed, d in enumerate([2.5, 2.5, 1, 1])]
    nights[1]["y"] = np.zeros(3000, int)
    gates, past = [{"metric": "recall", "versus": "previous", "margin": 0.08}], []
    for rows in nights:
        keys = {"dataset": {"classes": ["0", "1"]}, "options": {"past": past}, **QUICK}
        past = [assess(rows, gates=gates, **keys), *past]
    assert [run.verdict for run in past[::-1]] == ["inconclusive", "inconclusive", "fail", "fail"]


@pytest.mark.parametrize(("right", "verdict"), [(1800, "pass"), (1200, "fail")])
def test_a_level_that_comes_back_is_held_to_its_last_figure(assess, right, verdict):
    gates = [{"metric": "accuracy", "slice": "g", "versus": "previous", "margin": 0.05}]
    keys = {"models": LABELS, "slices": ["g"], "gates": gates, **QUICK}
    y, past = np.arange(2000) % 2, []
    nights = [{"de": 1801, "fr": 1800}, {"de": 1802}, {"de": 1803}, {"de": 1804, "fr": right}]
    for night in nights:
        rows = pl.concat(
            pl.DataFrame({"y": y, "s": np.where(np.arange(2000) < hits, y, 1 - y), "g": level})
            for level, hits in night.items()
        )
        past.insert(0, assess(rows, options={"past": past}, **keys))
    result = next(each for each in past[0].gates if each.level == "fr")
    assert past[0].history.baseline.id == past[1].run.id
    assert (result.status, result.value) == (verdict, pytest.approx((right - 1800) / 2000))
    assert "the baseline is an earlier run" in result.reason


@pytest.mark.parametrize(("right", "verdict"), [(1800, "pass"), (1000, "fail")])
@pytest.mark.parametrize("cells", [{"slice": "y", "metric": "accuracy"}, {"class": "each"}])
@pytest.mark.parametrize(
    ("quiet", "least"),
    [({"cc": 2, "ca": 2}, {"min_n": 30}), ({"cc": 1}, {"min_n": 30}), ({"cc": 4}, {})],
)
def test_a_quiet_night_is_no_baseline_for_a_level_or_class(
    assess, right, verdict, cells, quiet, least
):
    """Against a few rows, a fall would never show, or a good night would look like one."""
    gates = [{"metric": "recall", "versus": "previous", "margin": 0.05, **cells, **least}]
    keys = {"models": LABELS, "slices": ["y"], "gates": gates, **QUICK}
    back, past = {"cc": right, "ca": 2000 - right}, []
    for at, night in enumerate([{"cc": 1800, "ca": 200}, quiet, quiet, back, back]):
        rows = answers(aa=1800 + at, ab=200, bb=1800, ba=200, **night)
        past.insert(0, assess(rows, options={"past": past}, **keys))
    for run in past[:2]:
        result = next(each for each in run.gates if "c" in (each.level, each.class_))
        assert (run.verdict, result.value) == (verdict, pytest.approx((right - 1800) / 2000))


@pytest.mark.parametrize("listed", [False, True])
def test_a_stray_answer_is_not_a_class_that_lacks_rows(assess, listed):
    rows = answers(aa=300, bb=300, cc=300, asorry=4)
    dataset = {"classes": ["a", "b", "c", "sorry"]} if listed else {}
    codes = {x.code for x in assess(rows, models=LABELS, dataset=dataset, **QUICK).findings}
    assert ("few-positives" in codes, "unknown-labels" in codes) == (listed, not listed)


@pytest.mark.parametrize(
    ("no", "yes", "keys"),
    [(0, 1, {}), (0, 1, {"probability": False}), (1, 0, {"higher": "negative"}), (-1, 1, {})],
)
def test_rounded_scores_do_not_lose_to_a_worse_model_by_ranking(assess, no, yes, keys):
    """Balanced accuracy is Φ(1) = 0.84 against Φ(0.85) = 0.80, whose ROC AUC is 0.89."""
    random, y = np.random.default_rng(0), np.arange(8000) % 2
    better, worse = (random.normal(gap * (y - 0.5)) for gap in (2, 1.7))
    rows = {"y": y, "rounded": np.where(better > 0, yes, no), "s": 1 / (1 + np.exp(-1.7 * worse))}
    models = {"worse": {"scores": "s"}, "better": {"scores": "rounded", **keys}}
    document = assess(rows, models=models, thresholds={"usual": 0.5}, **QUICK)
    assert (document.primary, document.recommendation.model) == ("balanced_accuracy", "better")


@pytest.mark.parametrize("hard", [{}, {"bb": 70, "ba": 30}])
def test_a_fall_is_not_hidden_by_a_hard_level_that_shrinks_or_leaves(assess, hard):
    """Accuracy rises from 0.825 to about 0.85, while that of level a falls from 0.95 to 0.85."""
    gates = [{"metric": "accuracy", "versus": "previous", "margin": 0.03}]
    keys = {"models": LABELS, "slices": ["g"], "gates": gates, "dataset": A_IS_POSITIVE, **QUICK}

    def night(right, **others):
        easy = answers(aa=right, ab=2500 - right, bb=right, ba=2500 - right)
        parts = pl.DataFrame(easy | {"g": "a"}), pl.DataFrame(answers(**others))
        return pl.concat([parts[0], parts[1].cast(pl.String).with_columns(g=pl.lit("b"))])

    past = [assess(night(2375, aa=1750, ab=750, bb=1750, ba=750), **keys)]
    for right in (2125, 2126):
        past.insert(0, assess(night(right, **hard), options={"past": past}, **keys))
        (result,), (split,) = past[0].gates, past[0].history.baseline.splits
        assert (result.status, result.blocked_by) == ("inconclusive", ["mix-of-rows"])
        assert split.mix + split.rate == pytest.approx(result.value)
        assert hard or split.rate == pytest.approx(right / 2500 - 0.95)


@pytest.mark.parametrize(("right", "verdict"), [(1801, "pass"), (1200, "fail")])
def test_a_night_of_a_few_lucky_rows_is_no_baseline(assess, right, verdict):
    gates, past = [{"metric": "accuracy", "versus": "previous", "margin": 0.03}], []
    for hits, rows in [(1800, 2000), (3, 3), (right, 2000)]:
        night = answers(aa=hits, ab=rows - hits, bb=hits, ba=rows - hits)
        keys = {"models": LABELS, "gates": gates, "dataset": A_IS_POSITIVE, **QUICK}
        past.insert(0, assess(night, options={"past": past}, **keys))
    assert (past[0].verdict, past[0].gates[0].value) == (verdict, pytest.approx(right / 2000 - 0.9))


def levels(**counts):
    """`a=(9, 10)` is a level of ten rows, nine of which a cutoff of 0.5 gets right."""
    parts = []
    for level, (right, rows) in counts.items():
        y = np.arange(rows) % 2
        flagged = np.where(np.arange(rows) < right, y, 1 - y)
        parts.append(pl.DataFrame({"y": y, "s": np.where(flagged, 0.6, 0.1), "g": level}))
    return pl.concat(parts)


@pytest.mark.parametrize(
    ("between", "keys", "gate", "blocked_by"),
    [
        ([levels(a=(6, 6), b=(4, 4))], {}, {}, ["mix-of-rows"]),
        ([], {"models": {"renamed": {"scores": "s"}}}, {}, ["mix-of-rows"]),
        ([], {}, {"threshold": "second"}, ["mix-of-rows"]),
        ([], {}, {"threshold": "high"}, []),  # it flags nothing, so accuracy stays 0.5
    ],
)
def test_the_mix_is_weighed_for_the_figure_that_is_gated(assess, between, keys, gate, blocked_by):
    """Accuracy rises from 0.825 to 0.844, while that of level a falls from 0.95 to 0.85."""
    gates = [{"metric": "accuracy", "versus": "previous", "margin": 0.03, **gate}]
    cutoffs = {"first": 0.9 if blocked_by and gate else 0.5, "second": 0.55, "high": 0.95}
    same, past = {"slices": ["g"], "gates": gates, "thresholds": cutoffs, **QUICK}, []
    for rows in [levels(a=(4750, 5000), b=(3500, 5000)), *between]:
        past.insert(0, assess(rows, options={"past": past}, **same))
    rows = levels(a=(4250, 5000), b=(140, 200))
    (result,) = assess(rows, options={"past": past}, **same, **keys).gates
    assert result.low > -0.03
    assert result.blocked_by == blocked_by


def test_a_new_level_of_a_few_lucky_rows_does_not_stay_the_baseline(assess):
    gate = {"metric": "accuracy", "slice": "g", "versus": "previous", "margin": 0.05, "min_n": 30}
    keys, past = {"slices": ["g"], "gates": [gate], **QUICK}, []
    for at, new in enumerate([{}, {"b": (12, 12)}, {"b": (1800, 2000)}, {"b": (1800, 2000)}]):
        past.insert(0, assess(levels(a=(1800 + at, 2000), **new), options={"past": past}, **keys))
    assert [run.verdict for run in past[2::-1]] == ["pass", "inconclusive", "pass"]
