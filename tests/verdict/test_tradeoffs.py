"""What a recommendation says of its price, against counts made from the rows."""

import re

import numpy as np
import pytest
from scipy.special import expit, logit

from evalpipe.report.sections.quality.errors import errors
from evalpipe.report.view import View

FEW = {"intervals": {"replicates": 200}}
OLD_AND_NEW = {"old": {"scores": "old"}, "new": {"scores": "new"}}


@pytest.fixture(scope="module")
def rows(scored):
    """`old` ranks worse, and flags far more rows at 0.5, as a class-weighted model does."""
    new = scored(4000, prevalence=0.12, d=1.9)
    noise = np.random.default_rng(1).normal(size=4000)
    old = expit(logit(new["s"]) / 1.5 + noise + 1.3)
    return {"y": new["y"], "new": new["s"], "old": old, "w": 1 + np.arange(4000) % 3}


@pytest.mark.parametrize("design", ["plain", "weighted", "negated", "streamed"])
def test_a_fall_in_recall_is_named_with_the_cutoff_for_the_champions_volume(assess, rows, design):
    y, weight = rows["y"] == 1, rows["w"] if design == "weighted" else np.ones(4000)
    keys = {"models": OLD_AND_NEW, "options": {"streaming": design == "streamed"}}
    keys["dataset"] = {"weight": "w"} if design == "weighted" else {}
    if design == "negated":
        keys["models"] = OLD_AND_NEW | {"new": {"scores": "minus", "higher": "negative"}}
        keys["thresholds"] = {"default": {"per_model": {"old": 0.5, "new": -0.5}}}
    document = assess(rows | {"minus": -rows["new"]}, **keys, **FEW)
    advice, (matched,) = document.recommendation, document.same_volume

    def recall(flagged):
        return f"{np.average(flagged[y], weights=weight[y]):.0%}"

    old, new = rows["old"] >= 0.5, rows["new"] >= 0.5
    assert (advice.action, advice.model, "recall" in advice.losses) == ("switch", "new", True)
    assert f"recall falls from {recall(old)} to {recall(new)}" in advice.reason
    cutoff = float(re.search(r"At cutoff (\S+), new", advice.reason)[1].replace("−", "-"))
    moved = -rows["new"] < cutoff if design == "negated" else rows["new"] >= cutoff
    assert abs(weight[moved].sum() - weight[old].sum()) < weight.max()
    assert matched.precision == pytest.approx(np.average(y[moved], weights=weight[moved]))
    assert f"with recall {recall(moved)} against {recall(old)}" in advice.reason


def test_like_volumes_and_no_loss_leave_one_sentence(assess, rows):
    document = assess(rows, models=OLD_AND_NEW, thresholds={"budget": {"top": "10%"}}, **FEW)
    assert document.same_volume == []
    assert document.recommendation.reason == document.recommendation.summary


def test_scores_of_few_values_are_not_said_to_match_a_volume(assess, rows):
    coarse = np.where(rows["y"] == 1, 0.9, 0.1)
    reason = assess(rows | {"new": coarse}, models=OLD_AND_NEW, **FEW).recommendation.reason
    assert "allow no cutoff that flags as many" in reason


def test_more_errors_in_all_are_counted(assess, rows):
    cutoffs = {"launch": {"per_model": {"old": 0.9, "new": 0.05}}}
    reason = assess(rows, models=OLD_AND_NEW, thresholds=cutoffs, **FEW).recommendation.reason
    old, new = (rows["old"] >= 0.9) == rows["y"], (rows["new"] >= 0.05) == rows["y"]
    assert f"fixes {(new & ~old).sum():,} rows and breaks {(old & ~new).sum():,}." in reason


@pytest.mark.parametrize(
    ("silent", "said"),
    [(["new"], "answer rate falls from 100% to 20%"), (["old", "new"], "new answers 20% of rows")],
)
def test_a_model_that_mostly_abstains_is_chosen_with_its_answer_rate(assess, silent, said):
    at = np.arange(2000)
    y = np.where(at % 2, "yes", "no")
    columns = {"y": y, "old": np.where(at % 3, y, y[::-1]), "new": y}
    columns |= {name: np.where(at % 5, "unsure", columns[name]) for name in silent}
    models = {name: {"predictions": name, "abstain": ["unsure"]} for name in ("old", "new")}
    gates = [{"metric": "accuracy_answered", "model": "each", "min": 0.9}]
    advice = assess(
        columns, dataset={"positive": "yes"}, models=models, gates=gates, **FEW
    ).recommendation
    assert (advice.model, said in advice.reason) == ("new", True)


def test_a_dearer_model_says_so_once_for_each_measure(assess, rows):
    spent = 100.0 + np.arange(4000) % 2
    models = {name: {"scores": name, "measures": {"latency": f"{name}_ms"}} for name in OLD_AND_NEW}
    columns = rows | {"old_ms": spent - 0.5, "new_ms": spent[::-1] + 299.5}
    reason = assess(columns, models=models, **FEW).recommendation.reason
    assert re.findall(r"latency\S* rises from (\d+) to (\d+)", reason) == [("100", "400")]


@pytest.mark.parametrize(("unfair", "is_named"), [(["new"], True), (["old", "new"], False)])
def test_a_disparity_is_a_price_only_if_the_champion_lacks_it(assess, scored, unfair, is_named):
    sex = np.arange(6000) % 2
    columns = {"sex": sex}
    for name, d in (("old", 1.0), ("new", 2.5)):
        drawn = scored(6000, d=d)
        columns |= {"y": drawn["y"], name: expit(logit(drawn["s"]) + 1.5 * sex * (name in unfair))}
    advice = assess(columns, models=OLD_AND_NEW, fairness=["sex"], **FEW).recommendation
    new = {each.metric for each in advice.new_disparities}
    assert (advice.model, "selection_rate" in new) == ("new", is_named)
    assert ("by sex in selection rate" in advice.reason) == is_named


def test_challengers_far_behind_the_best_are_said_to_be(assess, scored):
    skills = {"a": 0.3, "b": 2.2, "c": 1.2, "d": 1.2}
    columns = {name: scored(3000, d=d)["s"] for name, d in skills.items()} | scored(3000)
    models = {name: {"scores": name} for name in skills}
    document = assess(columns, models=models, costs={"fp": 1, "fn": 4}, **FEW)
    assert "It is also better than c and d." in document.recommendation.reason
    cost = {x.model: x.value for x in document.estimates if x.metric == "expected_cost"}
    found = {(x.model, x.baseline_model): x.difference for x in document.head_to_head}
    assert found == pytest.approx({(x, y): cost[x] - cost[y] for x, y in ("bc", "bd", "cd")})


@pytest.mark.parametrize(("keys", "said"), [({}, "Choose"), ({"champion": "logistic"}, "Keep")])
def test_a_model_that_was_just_trained_is_not_kept(assess, scored, keys, said):
    models = {
        "logistic": {"estimator": "sklearn.linear_model.LogisticRegression"},
        "prior": {"estimator": "sklearn.dummy.DummyClassifier"},
    }
    advice = assess(scored(600), models=models, **keys, **FEW).recommendation
    assert advice.reason.startswith(f"{said} logistic at cutoff 0.5: prior is worse")


def test_the_rows_and_tables_on_the_page_are_the_recommended_models(assess, rows):
    document = assess(rows, models=OLD_AND_NEW, report={"examples": 3}, **FEW)
    assert [each.score for each in document.examples] == [
        rows["new"][each.row] for each in document.examples
    ]
    missed = ((rows["new"] < 0.5) & (rows["y"] == 1)).sum()
    assert len(document.examples) == 3
    flagged = (rows["new"] >= 0.5).sum()
    assert re.match(rf"For new, \d+ of {flagged} flagged cases", errors(View(document)).conclusion)
    assert document.cross_check.sklearn["fn"] == missed
