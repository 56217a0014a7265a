import math

import pytest

from evalpipe.errors import InputError
from evalpipe.metrics.formula import Formula

COUNTS = {"tp": 6, "fp": 2, "fn": 3, "tn": 9}


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("100*tp - 10*fp - 50*fn", 430),
        ("5*tp / (5*tp + 4*fn + fp)", 30 / 44),
        ("TP / n", 0.3),
        ("2 * fp^2 + 1", 9),
        ("-fn + sqrt(tn) + max(tp, fp) - abs(fp - fn)", 5),
    ],
)
def test_arithmetic(text, value):
    assert Formula(text)(COUNTS) == pytest.approx(value)


@pytest.mark.parametrize(
    "text", ["tp / (fn - 3)", "1 / (1 / (fn - 3))", "sqrt(fp - tp)", "9**9**9", "(tp / 0) ** 0"]
)
def test_what_has_no_finite_value_is_undefined(text):
    assert math.isnan(Formula(text)(COUNTS))


@pytest.mark.parametrize(
    "text",
    [
        "open('x')",
        "tp.real",
        "[tp]",
        "tp if fp else fn",
        "'a'",
        "tp +",
        "",
        "tp % 2",
        "min(tp)",
    ],
)
def test_anything_but_arithmetic_is_refused(text):
    with pytest.raises(InputError, match="not arithmetic"):
        Formula(text)


def test_an_unknown_name_gets_the_nearest():
    with pytest.raises(InputError, match="Did you mean 'tp'"):
        Formula("tps + 1")


def test_a_long_formula_is_refused():
    with pytest.raises(InputError, match="at most"):
        Formula("tp+" * 200 + "1")


@pytest.mark.parametrize(
    ("text", "latex"),
    [
        ("tp / (tp + fn)", r"\frac{6}{6 + 3}"),
        ("tp - (fp - fn)", "6 - (2 - 3)"),
        ("(tp + fp) * (fn + tn)", "(6 + 2)(3 + 9)"),
        ("(-tp) ** 2 * n", r"{(-6)}^{2} \cdot 20"),
    ],
)
def test_typesetting_keeps_the_brackets_that_matter(text, latex):
    assert Formula(text).latex(COUNTS) == latex
