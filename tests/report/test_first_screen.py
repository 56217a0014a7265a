"""The recommendation, on models whose true order is known."""

import re

import numpy as np
import polars as pl
import pytest

from evalpipe.report.formats.html import render
from tests.report.cases import evaluated


def review(skills, least=None, judged="each", seed=0, **keys):
    """A skill of 1, 2 or 3 deviations gives a ROC AUC of 0.76, 0.92 or 0.98."""
    random = np.random.default_rng(seed)
    y = random.random(1500) < 0.4
    scores = {name: random.normal(skill * y) for name, skill in zip("abc", skills, strict=False)}
    gates = [{"metric": "roc_auc", "model": judged, "min": least}] if least else []
    models = {name: {"scores": name} for name in scores}
    keys = {"dataset": {"target": "y"}, "models": models, "gates": gates, **keys}
    return evaluated(pl.DataFrame({"y": y, **scores}), **keys)


@pytest.mark.parametrize(
    ("skills", "least", "said"),
    [
        ((1, 2), None, "Choose b: it is better than a on ROC AUC"),
        ((1, 2, 3), 0.85, "Choose c: .* passes its gates. It is also better than b"),
        ((2, 1), None, "Keep a: b is worse on ROC AUC"),
        ((2, 2), None, "Undecided: on ROC AUC, these rows cannot tell"),
        ((1, 2), 0.92, "Undecided: b is better .* has an inconclusive gate"),
        ((1, 2), 0.98, "No model is recommended: a fails the gate"),
        ((2, 1), 0.92, "Undecided: a has an inconclusive gate"),
    ],
)
def test_the_sentence(skills, least, said):
    assert re.match(said, review(skills, least).recommendation.reason)


def test_a_better_model_that_fails_its_gate_is_not_chosen():
    said = review((1, 2), 0.98, "b").recommendation.reason
    assert re.fullmatch("No model is recommended: b is better .* falls short there too.", said)


def test_equal_models_are_seldom_told_apart():
    said = [review((2, 2, 2), seed=seed).recommendation.reason for seed in range(20)]
    assert sum("cannot tell" in each or "not significantly" in each for each in said) >= 18


def test_a_verdict_is_in_the_row_of_its_own_model():
    page = render(review((1, 3), 0.9, "b", report={"sections": ["summary"]}))
    second, first = re.findall(r'<tr><th scope="row">.*?</tr>', page, re.DOTALL)
    assert ("No gate" in first, "Pass" in first, "Pass" in second) == (True, False, True)
    assert 'class="tiles"' not in page


def test_with_no_gates_there_is_no_banner():
    page = render(review((2,), report={"sections": ["summary"]}))
    assert 'class="verdict' not in page
    assert "No gates were set" in page


def test_a_model_is_not_chosen_for_having_no_gate():
    assert review((1, 2), 0.6, "a").recommendation.reason.endswith("not been judged by any gate.")
