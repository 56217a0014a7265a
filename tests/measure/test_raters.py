"""`dataset.raters`: the majority, its ties, and agreement against the krippendorff package."""

from collections import Counter
from itertools import combinations

import krippendorff
import numpy as np
import polars as pl
import pytest

from evalpipe.errors import InputError
from evalpipe.report.first_page.lines import LINES
from evalpipe.report.view import View

RATERS = ["a", "b", "c", "d"]


@pytest.fixture
def rated(assess):
    def run(columns, raters=RATERS, *, dataset=None, **config):
        keys = {"target": None, "raters": raters, **(dataset or {})}
        config = {"models": {"m": {"predictions": "m"}}, "intervals": {"replicates": 100}, **config}
        return assess(columns, dataset=keys, **config)

    return run


def votes(rows=150, seed=0):
    """Four raters and a model, who grade from 0 to 3. Each rater skips a fifth of the rows."""
    random = np.random.default_rng(seed)
    truth = random.integers(4, size=rows)
    found = {
        x: np.clip(truth + random.choice([-2, 0, 0, 0, 1], rows), 0, 3) for x in [*RATERS, "m"]
    }
    return found | {x: np.where(random.random(rows) < 0.2, np.nan, found[x]) for x in RATERS}


def by_metric(document):
    return {each.metric: each for each in document.agreement if not each.rater}


@pytest.mark.parametrize("level", ["nominal", "ordinal"])
def test_alpha_counts_tied_rows_and_skips_missing_votes(rated, level):
    columns = votes()
    document = rated(columns, dataset={"ordered": level == "ordinal"})
    expected = krippendorff.alpha([columns[x] for x in RATERS], level_of_measurement=level)
    alpha = document.agreement[0]
    assert document.dataset.ties > 10
    assert (alpha.metric, alpha.value) == ("krippendorff_alpha", pytest.approx(expected))
    assert alpha.low < alpha.value < alpha.high


def test_the_majority_is_the_label_and_the_model_is_set_beside_a_rater(rated, pick):
    columns = votes(seed=1)
    document = rated(columns)
    cast = [row[~np.isnan(row)] for row in np.array([columns[x] for x in RATERS]).T]
    right, ties, pairs, with_model = [], 0, [], []
    for own, answer in zip(cast, columns["m"], strict=True):
        top = Counter(own).most_common(2)
        if len(top) == 2 and top[0][1] == top[1][1]:
            ties += 1
        elif top:
            right.append(top[0][0] == answer)
        if len(own) > 1:
            pairs.append(np.mean([one == other for one, other in combinations(own, 2)]))
            with_model.append(np.mean(own == answer))
    found = by_metric(document)
    assert (document.dataset.rows, document.dataset.ties) == (len(right), ties)
    assert pick(document.estimates, "accuracy").value == pytest.approx(np.mean(right))
    assert found["between_raters"].value == pytest.approx(np.mean(pairs))
    assert found["model_with_raters"].value == pytest.approx(np.mean(with_model))
    assert found["model_less_raters"].value == pytest.approx(np.mean(with_model) - np.mean(pairs))
    (dropped,) = (each for each in document.findings if each.code == "rows-dropped")
    assert f"{ties} with a tie among the raters" in dropped.message
    (line,) = (x for each in LINES for x in each(View(document)) if x.topic == "Raters")
    assert f"same label on {np.mean(pairs):.0%} of rows" in line.text
    assert line.status == "warning"


def test_spellings_of_one_label_vote_together_and_streaming_changes_nothing(rated):
    plain = {"a": list("xxyyxy") * 5, "b": list("xyyxxy") * 5, "c": list("yxyyxx") * 5}
    words = {"x": ["spam", " SPAM", "junk"], "y": ["ham", "Ham", "ham "]}
    columns = {x: [words[v][at] for v in plain[x]] for at, x in enumerate("abc")}
    keys = {"positive": "spam", "recode": {"junk": "spam"}}
    expected = krippendorff.alpha(
        [[float(v == "x") for v in own] for own in plain.values()], level_of_measurement="nominal"
    )
    for streaming in (False, True):
        options = {"streaming": streaming}
        document = rated(columns | {"m": columns["a"]}, list("abc"), dataset=keys, options=options)
        assert (document.dataset.class_counts, document.dataset.ties) == ([15, 15], 0)
        assert document.agreement[0].value == pytest.approx(expected)


def test_raters_who_always_agree_still_leave_an_interval(rated):
    same = [0, 1] * 15
    alpha = rated(dict.fromkeys("abm", same), ["a", "b"]).agreement[0]
    assert (alpha.value, alpha.high) == (1, 1)
    assert 0.6 < alpha.low < 0.9


def test_a_model_is_never_trained_on_a_raters_column(rated):
    columns = votes() | {"x": np.arange(150.0)}
    document = rated(columns, models={"fit": {"estimator": "sklearn.naive_bayes.GaussianNB"}})
    assert document.dataset.features == ["m", "x"]
    assert 0 < document.agreement[0].rows < 50  # the test rows


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"target": "a"}, "Remove `target`"),
        ({"raters": ["a", "a"]}, "listed twice"),
        ({"raters": ["a", "e"]}, "no column 'e'"),
        ({"raters": ["a", "m"]}, "handed the answer"),
        ({"tags": True}, "one class to a row"),
    ],
)
def test_refusals(rated, keys, message):
    with pytest.raises(InputError, match=message):
        rated(votes(20), dataset=keys)


@pytest.mark.parametrize(("ordered", "alpha"), [(False, 0.580858), (True, 0.821851)])
def test_the_relevance_judges(rated, shared_data, ordered, alpha):
    table = pl.read_csv(shared_data / "relevance_judges.csv").rename({"judge_d": "m"})
    document = rated(table, ["judge_a", "judge_b", "judge_c"], dataset={"ordered": ordered})
    assert document.agreement[0].value == pytest.approx(alpha, abs=1e-6)
