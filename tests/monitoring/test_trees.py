import numpy as np
import pytest
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingClassifier

from evalpipe.checks.drift import trees
from evalpipe.store.cache import FitCache

IS_CATEGORY = [False, True, False, False, True, False]


def rows(seed, size=2500):
    """Numbers with gaps and infinities, a constant, and categories whose codes have holes."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(size, 6))
    x[:, 1], x[:, 3] = 5 * random.integers(50, size=size), 1
    x[:, 4] = random.choice([0, 2, 250], size)
    is_missing = random.random(size) < 0.2
    odds = x[:, 0] + np.sin(x[:, 1]) + (x[:, 4] == 2) * x[:, 5] + 2 * is_missing
    x[is_missing, 2], x[:20, 5], x[20:40, 5] = np.nan, np.inf, -np.inf
    order = np.lexsort(x.T[::-1])
    return x[order], (random.random(size) < expit(odds))[order] * 1.0, random.gamma(3, size=size)


def test_the_arrays_give_scikit_learns_probabilities_even_on_rows_unlike_the_reference(tmp_path):
    x, y, weight = rows(0)
    oracle = HistGradientBoostingClassifier(
        categorical_features=IS_CATEGORY, early_stopping=True, min_samples_leaf=50, random_state=3
    ).fit(x, y, sample_weight=weight)
    later = np.vstack([rows(1)[0], x])
    later[:300, 1], later[200:500, 4], later[400:700, 0] = np.arange(300) % 251, 1, np.nan
    for _ in ("fitted", "cached"):
        found = trees.begin_trees(x, y, weight, IS_CATEGORY, 3, FitCache(tmp_path))()
        assert len(list(tmp_path.iterdir())) == 1
        np.testing.assert_allclose(found(later), oracle.predict_proba(later)[:, 1], rtol=1e-13)


def test_trees_are_fitted_again_only_if_the_reference_or_the_seed_differs(tmp_path, monkeypatch):
    x, y, weight = rows(0, 500)
    fits, fitted = [], trees.begin_trees(x, y, weight, IS_CATEGORY, 0, None)()
    monkeypatch.setattr(trees, "_fit", lambda *job: fits.append(job) or fitted)
    job = [x, y, weight, IS_CATEGORY, 0]
    for at, other in enumerate([x + 1, 1 - y, 2 * weight, [False] * 6, 1]):
        for each in (job, [*job[:at], other, *job[at + 1 :]]):
            trees.begin_trees(*each, FitCache(tmp_path))()
        assert len(fits) == 2 + at


@pytest.mark.parametrize("misread", [lambda *_: None.nodes, lambda *_: lambda x: x[:, 0]])
def test_nodes_that_cannot_be_read_leave_scikit_learns_own_model(tmp_path, monkeypatch, misread):
    x, y, weight = rows(0, 500)
    expected = trees.begin_trees(x, y, weight, IS_CATEGORY, 0, None)()(x)
    monkeypatch.setattr(trees, "_as_arrays", misread)
    found = trees.begin_trees(x, y, weight, IS_CATEGORY, 0, FitCache(tmp_path))()
    np.testing.assert_allclose(found(x), expected, rtol=1e-13)
    assert not list(tmp_path.iterdir())
