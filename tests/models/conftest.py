import pytest
from sklearn.linear_model import LogisticRegression


@pytest.fixture
def fits(monkeypatch):
    """The features, labels and weights of every fit of a logistic regression."""
    seen = []
    fit = LogisticRegression.fit

    def spy(self, X, y, sample_weight=None):
        if X is not None:  # with none, only its parameters are checked
            seen.append((X, y, sample_weight))
        return fit(self, X, y, sample_weight=sample_weight)

    monkeypatch.setattr(LogisticRegression, "fit", spy)
    return seen
