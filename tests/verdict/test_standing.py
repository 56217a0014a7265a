"""Which model is better, and which cutoff can be promised."""

import numpy as np
import pytest
from scipy.stats import binom

from evalpipe.report.formats.html import render


@pytest.fixture(scope="module")
def rivals(scored):
    """`timid` ranks exactly as `m` does, and its probabilities are far worse."""
    columns = scored(2000)
    models = {"m": {"scores": "s"}, "timid": {"scores": "t"}}
    return columns | {"t": 0.45 + columns["s"] / 10}, {"models": models}


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({}, "cannot tell whether timid is better or worse than m"),
        ({"primary": "brier"}, "timid is worse than m"),
        ({"primary": "brier", "champion": "timid"}, "m is better than timid"),
    ],
)
def test_the_primary_metric_alone_decides(assess, rivals, keys, said):
    document = assess(rivals[0], **rivals[1], **keys, report={"sections": ["comparison"]})
    page = render(document, None)
    assert said in page
    assert keys or "timid is worse" not in page


def guaranteed(assess, positives):
    y = np.arange(positives + 300) < positives
    scores = np.random.default_rng(0).normal(2.0 * y)
    rule = {"maximize": "specificity", "subject_to": {"recall": {"min": 0.9}}, "guarantee": 0.95}
    (threshold,) = assess({"y": y, "s": scores}, thresholds={"sure": rule}).thresholds
    return threshold, scores[y]


@pytest.mark.parametrize("positives", [29, 200])
def test_a_guaranteed_recall_is_an_order_statistic(assess, positives):
    threshold, scores = guaranteed(assess, positives)
    most_missed = np.flatnonzero(binom.cdf(range(positives), positives, 0.1) <= 0.05).max()
    assert (threshold.note, (scores < threshold.cutoff).sum()) == (None, most_missed)


def test_too_few_rows_for_a_guarantee_say_how_many_it_takes(assess):
    assert "takes 29 " in guaranteed(assess, 28)[0].note
