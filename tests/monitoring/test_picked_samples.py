"""A sample from another table, whose rows may have been picked as the dataset's were."""

import polars as pl
import pytest

from evalpipe.errors import InputError

# The errors had half the chance of being picked: accuracy is 60 / 80, or 60 / 100 by weight.
PICKED = {"y": [0, 1] * 40, "s": [0, 1] * 30 + [1, 0] * 10, "p": [1.0] * 60 + [0.5] * 20}


@pytest.fixture
def beside(assess, tmp_path):
    pl.DataFrame(PICKED).write_csv(tmp_path / "earlier.csv")

    def run(**keys):
        return assess(
            PICKED,
            dataset={"inclusion": "p"},
            models={"m": {"predictions": "s"}},
            samples={"earlier": {"path": str(tmp_path / "earlier.csv"), **keys}},
        )

    return run


def test_its_probabilities_are_never_silently_ignored(beside):
    with pytest.raises(InputError, match="give it `inclusion: p`"):
        beside()


def test_they_weight_its_rows_once_it_names_them(beside, pick):
    assert pick(beside(inclusion="p").sample_estimates, "accuracy").value == pytest.approx(0.6)
