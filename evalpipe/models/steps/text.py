"""Prose as features: the TF-IDF of its words, learnt from training rows alone."""

from typing import Any

import polars as pl
from scipy import sparse
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.utils import get_tags

from evalpipe.metrics.arrays import Floats
from evalpipe.models.anatomy.parts import booster_of

DENSE_COLUMNS = 200
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]"


def takes_sparse(estimator: Any) -> bool:
    """Whether it accepts a sparse matrix."""
    has_tags = hasattr(estimator, "__sklearn_tags__")
    return bool(booster_of(estimator) or (has_tags and get_tags(estimator).input_tags.sparse))


class Words:
    """A TF-IDF vectorizer for each column of text, reduced by SVD where it must be dense."""

    def __init__(self, training: pl.DataFrame, keep_sparse: bool, seed: int) -> None:
        self._steps, self._is_sparse = [], keep_sparse
        for column in training:
            step = TfidfVectorizer()
            if column.str.contains(_UNSPACED).sum() > len(column) / 2:
                step = TfidfVectorizer(analyzer="char", ngram_range=(1, 2))
            words = step.fit_transform(column.to_list())
            if not keep_sparse and words.shape[1] > DENSE_COLUMNS:
                step = make_pipeline(
                    step, TruncatedSVD(DENSE_COLUMNS, random_state=seed).fit(words)
                )
            self._steps.append(step)

    def beside(self, others: Floats, texts: pl.DataFrame) -> Any:
        """The other features, followed by the vectors of these texts."""
        words = [step.transform(x.to_list()) for step, x in zip(self._steps, texts, strict=True)]
        joined = sparse.hstack([sparse.csr_matrix(part) for part in (others, *words)], "csr")
        return joined if self._is_sparse else joined.toarray()
