import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalpipe import numbers


@pytest.mark.parametrize(
    ("figures", "text"),
    [
        ((59 / 63, 0.8478, 0.9750), "0.94 (0.85–0.97)"),
        ((166 / 171, 0.9334, 0.9874), "0.97 (0.93–0.99)"),
        ((0.854321, 0.854011, 0.854633), "0.8543 (0.8540–0.8546)"),
        ((0.9996, 0.98, 1.0), "0.9996 (0.980–1.000)"),
        ((0.98, 0.951, 0.9995), "0.98 (0.95–1.00)"),
        ((0.02, 0.0004, 0.09), "0.02 (0.00–0.09)"),
        ((-0.5, -0.996, 0.1), "−0.5 (−1.0 to 0.1)"),
        ((1234.56, 900.2, 1500.9), "1,235 (900–1,501)"),
        ((-0.021, -0.25, 0.13), "−0.02 (−0.25 to 0.13)"),
        ((0.5, None, None), "0.500"),
        ((None, None, None), "undefined"),
    ],
)
def test_a_value_has_the_digits_that_its_interval_supports(figures, text):
    assert numbers.with_interval(*figures) == text


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (0.9996, "0.9996"),
        (0.99999999, ">0.99999"),
        (0.00000001, "<0.00001"),
        (-0.00000001, ">−0.00001"),
        (-0.0004, "−0.0004"),
        (1 - 1e-16, "1.000"),
        (-0.0, "0.000"),
    ],
)
def test_only_zero_and_one_read_as_zero_and_one(value, text):
    assert numbers.number(value) == text


@given(st.floats(1e-9, 1 - 1e-9), st.integers(0, 5))
def test_no_share_is_rounded_to_none_or_all(share, digits):
    assert 0 < float(numbers.number(share, digits).lstrip("<>")) < 1
    assert 0 < float(numbers.percent(share, digits).strip("<>%")) < 100


def test_a_difference_shows_its_sign():
    assert numbers.with_interval(0.02, -0.01, 0.05, signed=True) == "+0.02 (−0.01 to +0.05)"
    assert numbers.interval(0.001, 0.05, signed=True) == "+0.001 to +0.05"


@pytest.mark.parametrize(
    ("value", "text"),
    [(0, "0"), (12345, "12,345"), (4.5, "4.5"), (0.0123, "0.012"), (3.98, "3.98")],
)
def test_a_fractional_count_never_looks_whole(value, text):
    assert numbers.count(value) == text


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (0.5, "0.5"),
        (740, "740"),
        (0.123456, "0.123456"),
        (2 / 3, "0.6667"),
        (0.9999871234, "0.9999871"),
        (-1.23456789, "−1.235"),
        (123456.789, "123456.8"),
    ],
)
def test_cutoffs(value, text):
    assert numbers.cutoff(value) == text


@pytest.mark.parametrize(
    ("p", "text"), [(0.0271758, "0.027"), (0.132, "0.132"), (1e-9, "<0.001"), (0.0496, "0.0496")]
)
def test_p_values(p, text):
    assert numbers.p_value(p) == text
