"""The rules that keep a gate from passing, or from failing, on evidence that is set by hand."""

import numpy as np
import pytest

from evalpipe.config.gates import Gate
from evalpipe.results.figures import Labelling
from evalpipe.results.judgement import Finding, History, PastRun
from evalpipe.results.monitoring import Fresh, FreshShare, MixSplit
from evalpipe.verdict.gates.judging import judge_gates


def statuses(document, gate, **evidence):
    judged = judge_gates([Gate.model_validate(gate)], document.model_copy(update=evidence))
    return [result.status for result in judged.gates]


@pytest.fixture(scope="module")
def sites(assess):
    """Twenty sites of 100 rows. The first is right on 71, the second on 60, the others on 95."""
    right = np.concatenate([np.arange(100) < hits for hits in (71, 60, *[95] * 18)])
    y = np.arange(2000) % 2
    columns = {
        "y": y,
        "s": np.where(right == y, 0.9, 0.1),
        "site": np.repeat([*"abcdefghijklmnopqrst"], 100),
    }
    return assess(columns, slices=["site"], intervals={"replicates": 100})


def test_among_many_checks_only_a_miss_that_survives_holm_fails(sites):
    # P(71 or fewer of 100 | 0.8) is 0.020, which times 19 is over 0.05. For 60 it is 4e-6.
    gate = {"metric": "accuracy", "slice": "site", "min": 0.8}
    assert statuses(sites, gate) == ["inconclusive", "fail", *["pass"] * 18]
    assert statuses(sites, gate | {"judge": "estimate"})[:3] == ["fail", "fail", "pass"]


def test_an_interval_that_spans_the_bound_is_inconclusive(sites):
    # Wilson's interval for 71 of 100 runs from 0.61 to 0.79.
    gates = [{"metric": "accuracy", "slice": "site", "min": least} for least in (0.6, 0.65, 0.75)]
    assert [statuses(sites, gate)[0] for gate in gates] == ["pass", "inconclusive", "inconclusive"]


def test_a_gate_that_judges_nothing_is_inconclusive(sites):
    gate = {"metric": "accuracy", "slice": "site", "min": 0.1}
    assert statuses(sites, gate | {"min_n": 100}) == ["pass"] * 20
    assert statuses(sites, gate | {"min_n": 101}) == ["inconclusive"]


def test_an_estimate_with_no_interval_settles_nothing(sites):
    bare = [each.model_copy(update={"low": None, "high": None}) for each in sites.estimates]
    assert statuses(sites, {"metric": "recall", "min": 0.1}, estimates=bare) == ["inconclusive"]


@pytest.mark.parametrize(
    ("keys", "low", "status"),
    [
        ({}, 0.7, "inconclusive"),
        ({"class": "1"}, 0.7, "inconclusive"),
        ({}, 0.55, "pass"),
        ({"slice": "site", "max": 0.65}, 0.7, "pass"),
    ],
)
def test_the_latest_rows_can_contradict_a_pass(sites, keys, low, status):
    ends = {"value": 0.75, "low": low, "high": 0.8, "n": 500}
    share = FreshShare(
        metric="selection_rate", column="m", kind="scores", threshold="default", **ends
    )
    unknown = dict.fromkeys(["first_time", "last_time", "reference"])
    fresh = Fresh(rows=500, reference_rows=0, shares=[share], **unknown)
    gate = {"metric": "selection_rate", "max": 0.6} | keys
    assert set(statuses(sites, gate, fresh=fresh)) == {status}


@pytest.mark.parametrize(
    ("keys", "rate", "moved", "status"),
    [
        ({}, -0.2, True, "inconclusive"),
        ({"class": "1"}, -0.2, True, "inconclusive"),
        ({}, -0.05, True, "pass"),
        ({}, -0.2, False, "pass"),
    ],
)
def test_a_fall_that_the_mix_of_rows_hides_is_no_pass(sites, keys, rate, moved, status):
    ends = {"rate": rate, "rate_low": rate - 0.01, "rate_high": rate + 0.01, "rate_moved": moved}
    who = {"model": "m", "resampling": "none", "threshold": sites.thresholds[0].name}
    split = MixSplit(**who, metric="recall", slice="site", mix=-rate, **ends)
    baseline = PastRun(
        id="then", time="", verdict="pass", estimates=sites.estimates, splits=[split]
    )
    history = History(previous="then", baseline=baseline)
    gate = {"metric": "recall", "versus": "previous", "margin": 0.1} | keys
    assert statuses(sites, gate, history=history) == [status]


@pytest.mark.parametrize(
    ("gate", "unlabelled", "even", "status"),
    [
        ({"metric": "precision", "min": 0.5}, 0, False, "pass"),
        # Of about 1,000 flagged rows 0.9 or more are right, which 500 more could cut to 0.6.
        ({"metric": "precision", "min": 0.8}, 9, False, "pass"),
        ({"metric": "precision", "min": 0.8}, 500, True, "inconclusive"),
        ({"metric": "precision", "min": 0.96}, 500, True, "inconclusive"),
        ({"metric": "precision", "min": 0.99}, 9, True, "fail"),
        ({"metric": "npv", "min": 0.8}, 0, True, "inconclusive"),
        ({"metric": "recall", "min": 0.5}, 0, True, "inconclusive"),
        ({"metric": "recall", "min": 0.99}, 0, True, "inconclusive"),
        ({"metric": "roc_auc", "min": 0.5}, 0, True, "inconclusive"),
    ],
)
def test_selective_labels_spare_only_what_no_missing_label_could_overturn(
    sites, gate, unlabelled, even, status
):
    """`unlabelled` and `even` are of the flagged rows. The others are labelled unevenly."""
    own = {"model": "m", "resampling": "none", "threshold": "default"}
    labelling = [
        Labelling(**own, class_="1", unlabelled=unlabelled, even=even),
        Labelling(**own, class_="0", unlabelled=500, even=False),
    ]
    finding = Finding(code="selective-labels", severity="critical", message="", advice="")
    assert statuses(sites, gate, labelling=labelling, findings=[finding]) == [status]
