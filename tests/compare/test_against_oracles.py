"""The statistics on plain arrays, against statsmodels, SciPy and simulation."""

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.stats import chi2_contingency, entropy, norm
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import confint_proportions_2indep, proportion_confint

from evalpipe.compare.decomposition import kitagawa
from evalpipe.compare.differences import Interval, difference, p_value_of_difference, ratio
from evalpipe.compare.multiplicity import bonferroni, bonferroni_z, holm
from evalpipe.compare.psi import Histogram, Psi, drift_tests, psi
from evalpipe.intervals.effective_size import effective_count, effective_rows

PAIRS = [(56, 70, 48, 80), (9, 10, 3, 10), (5, 56, 1, 29), (10, 10, 2, 20)]


def wilson(events, rows):
    return Interval(events / rows, *proportion_confint(events, rows, method="wilson"))


def histogram(counts):
    return Histogram(np.divide(counts, sum(counts)), sum(counts), sum(counts))


@pytest.mark.parametrize("counts", PAIRS)
def test_a_difference_of_wilson_intervals_is_newcombes(counts):
    found = difference(wilson(*counts[:2]), wilson(*counts[2:]))
    assert found[1:] == pytest.approx(confint_proportions_2indep(*counts, method="newcomb"))


@pytest.mark.parametrize("counts", PAIRS)
def test_a_ratio_ends_where_the_difference_from_that_multiple_reaches_zero(counts):
    a, b = wilson(*counts[:2]), wilson(*counts[2:])
    ends = [
        brentq(lambda r, end=end: difference(a, Interval(*np.multiply(b, r)))[end], 1e-9, 1e3)
        for end in (1, 2)
    ]
    assert ratio(a, b)[1:] == pytest.approx(ends)


def test_the_p_value_of_symmetric_intervals_is_the_z_tests():
    a, b = Interval(1, 1 - 2 * 0.3, 1 + 2 * 0.3), Interval(2, 2 - 2 * 0.4, 2 + 2 * 0.4)
    assert p_value_of_difference(a, b, z=2) == pytest.approx(2 * norm.sf(1 / 0.5))
    assert p_value_of_difference(b, a, z=2) == pytest.approx(2 * norm.sf(1 / 0.5))


def test_corrections_for_multiplicity():
    p = np.random.default_rng(0).random(12) ** 3
    assert holm(p) == pytest.approx(multipletests(p, method="holm")[1])
    assert bonferroni(p, 12) == pytest.approx(multipletests(p, method="bonferroni")[1])
    assert 12 * norm.sf(bonferroni_z(0.05, 12)) == pytest.approx(0.05)


def test_psi_is_jeffreys_divergence_and_its_test_is_pearsons():
    before, after = [30, 50, 20], [90, 80, 80]
    found = psi(histogram(before), histogram(after))
    assert found.value == pytest.approx(entropy(before, after) + entropy(after, before))
    assert found.p == pytest.approx(chi2_contingency([before, after]).pvalue)


def test_sparse_bins_are_merged_for_the_test():
    found = psi(histogram([1, 4, 5, 40, 50]), histogram([5, 0, 6, 30, 59]))
    assert found.p == pytest.approx(chi2_contingency([[10, 40, 50], [11, 30, 59]]).pvalue)


def test_the_bias_and_standard_error_of_psi_match_simulation():
    random, even, uneven = np.random.default_rng(0), [0.25] * 4, [0.1, 0.2, 0.3, 0.4]

    def simulated(shares):
        draws = random.multinomial(900, even, 1500), random.multinomial(400, shares, 1500)
        return np.array([psi(histogram(a), histogram(b)) for a, b in zip(*draws, strict=True)]).T

    value, bias, _, _ = simulated(even)
    assert value.mean() == pytest.approx(bias[0], rel=0.08)
    value, _, se, _ = simulated(uneven)
    assert value.std() == pytest.approx(se.mean(), rel=0.08)


def test_drift_must_be_notable_and_survive_holms_correction():
    marginal, calm = Psi(0.3, 0.05, 0.1, p=0.01), Psi(0.01, 0.05, 0.1, p=0.9)
    assert drift_tests([marginal], 0.025)[0].drifted
    assert not drift_tests([marginal, calm, calm], 0.025)[0].drifted
    assert not drift_tests([marginal._replace(value=0.14)], 0.025)[0].drifted


def test_kitagawas_parts_add_up_and_the_error_matches_simulation():
    sizes, rates = np.array([[400, 100], [200, 500]]), np.array([[0.9, 0.8], [0.5, 0.55]])
    mix, rate, error = kitagawa(sizes, rates, np.sqrt(rates * (1 - rates) / sizes))
    before, after = np.average(rates, axis=0, weights=sizes)
    assert mix + rate == pytest.approx(after - before)
    draws = np.random.default_rng(0).binomial(sizes, rates, (2000, 2, 2)) / sizes
    assert np.std([kitagawa(sizes, x, x * 0)[1] for x in draws]) == pytest.approx(error, rel=0.05)


def test_effective_sample_sizes_give_the_variance_of_a_weighted_share():
    random = np.random.default_rng(0)
    weight = random.lognormal(0, 0.8, 300)
    events = random.random((4000, 300)) < 0.3
    size = 0.3 * 0.7 / (events @ weight / weight.sum()).var()
    assert effective_count(weight) == pytest.approx(size, rel=0.06)
    weights, squares = (np.stack([events @ x, ~events @ x]) for x in (weight, weight**2))
    typical = (weight**2).sum() / weight.sum()
    assert effective_rows(weights, squares, typical).mean() == pytest.approx(size, rel=0.08)
