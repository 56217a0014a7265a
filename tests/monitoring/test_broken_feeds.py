"""Features that turn null, constant or piled up, and incidents that have ended."""

from datetime import date

import numpy as np
import polars as pl
import pytest
from scipy.special import expit

from benchmarks.coverage.running import FEW_REPLICATES, judged, reported
from evalpipe.checks.drift.shifted import feature_drift
from evalpipe.report.formats.index import index_entry
from evalpipe.report.view import View
from evalpipe.report.wording.latest import expected_sentence, lead_sentences
from evalpipe.results.monitoring import ColumnDrift

DAYS = pl.date_range(date(2025, 3, 1), date(2025, 3, 30), eager=True)
DAY, INCOME = pl.col("day").dt.day(), pl.col("income")


def rows(seed):
    random, n = np.random.default_rng(seed), 30 * 200
    income = random.normal(50, 10, n)
    return pl.DataFrame(
        {
            "day": DAYS.gather(np.arange(n) // 200),
            "income": income,
            "plan": random.choice(["a", "b"], n),
            "y": random.random(n) < expit((income - 55) / 5),
            "draw": random.random(n),
        }
    ).with_columns(weekday=pl.col("day").dt.weekday())


def monitored(change, kept=True, **dataset):
    now = rows(1).drop("y").with_columns(change, part=pl.lit("now")).filter(kept)
    table = pl.concat([rows(0).with_columns(part=pl.lit("dev")), now], how="diagonal_relaxed")
    score = 1 / (1 + (-(INCOME.fill_null(50) - 55) / 5).exp())
    keys = {"target": "y", "time": "day", "period": "day", "where": "part = 'now'"}
    return reported(
        table.with_columns(s=score).drop("draw"),
        dataset=keys | {"features": ["income", "plan", "weekday"]} | dataset,
        samples={"dev": {"where": "part = 'dev'"}},
        **FEW_REPLICATES,
    )


def where(condition, value, column="income"):
    return pl.when(condition).then(pl.lit(value)).otherwise(column).alias(column)


def severities(document):
    return {each.code: each.severity for each in document.findings}


@pytest.mark.parametrize(
    ("change", "column", "fault", "value", "share"),
    [
        (where(DAY >= 21, None), "income", "missing", None, 1),
        (where(DAY >= 21, 0.0), "income", "constant", "0", 1),
        (where((DAY >= 21) & (pl.col("draw") < 0.4), 50.0), "income", "piled up", "50", 0.4),
        (where(DAY >= 21, "a", "plan"), "plan", "constant", "a", 1),
    ],
)
def test_a_broken_feature_is_named_and_dated_and_nothing_reassures(
    change, column, fault, value, share
):
    document = monitored(change)
    (found,) = document.broken_features
    assert (found.column, found.fault, found.value) == (column, fault, value)
    assert (found.since, found.ended) == ("2025-03-21", None)
    assert found.share == pytest.approx(share, abs=0.03)
    assert lead_sentences(View(document)).startswith(
        f"The feed of {column} seems broken since 2025-03-21"
    )
    assert "Broken feed" in [mark.word for mark in index_entry(document).marks]
    touched = [x for x in document.expected if x.period is None or x.period >= "2025-03-21"]
    assert touched
    assert all(each.value is None or each.dropped for each in touched)
    assert all(x.value for x in document.expected if x.period == "2025-03-20")
    assert "No significant fall" not in expected_sentence(View(document))


def test_the_value_of_a_column_that_is_not_listed_is_not_quoted():
    document = monitored(where(DAY >= 21, 31337.0), features=None)
    assert [(x.column, x.value) for x in document.broken_features] == [("income", None)]
    assert "31337" not in document.model_dump_json().replace(",", "")


def test_a_glitch_that_ended_is_a_note_and_does_not_lead():
    document = monitored(where(DAY.is_in([4, 5]), 0.0))
    (found,) = document.broken_features
    assert (found.since, found.ended) == ("2025-03-04", "2025-03-06")
    assert severities(document)["expected-drop"] == "info"
    assert {*severities(document).values()} == {"info"}
    assert lead_sentences(View(document)) == ""
    assert index_entry(document).marks == []


def test_drift_that_has_ended_does_not_hide_drift_that_stands():
    ended = ColumnDrift(
        sample=None, period=None, column="income", psi=0.9, drifted=True, ended="2025-03-06"
    )
    standing = ended.model_copy(update={"column": "plan", "psi": 0.3, "ended": None})
    finding = feature_drift([ended, standing], "dev")
    assert finding.severity == "warning"
    assert finding.message == "On the latest rows, plan (PSI 0.30) has drifted from dev."


def test_drift_is_a_warning_whatever_is_expected_and_is_no_broken_feed():
    mostly_a = where(pl.col("draw") < 0.6, "a", "plan")
    assert severities(monitored(mostly_a)) == {"feature-drift": "warning"}


def test_a_feature_that_follows_the_date_is_not_constant():
    assert monitored(INCOME, DAY == 30).broken_features == []


def test_a_fault_keeps_its_date_once_that_has_left_the_rows():
    first, later = (monitored(where(DAY >= 21, None), DAY.is_between(x, x + 3)) for x in (19, 26))
    assert "since 2025-03-26 or earlier" in lead_sentences(View(later))
    assert "since 2025-03-21:" in lead_sentences(View(judged(later, [first])))


def test_the_share_is_that_of_the_weight_since_the_feed_broke():
    is_lost = (DAY >= 26) | ((DAY >= 21) & (pl.col("draw") < 0.7))
    table = rows(1).with_columns(where(is_lost, None), w=pl.when(DAY >= 26).then(9).otherwise(1))
    document = reported(
        pl.concat([rows(0).with_columns(w=1, part=0), table.with_columns(part=1)]),
        dataset={"target": "y", "time": "day", "period": "day", "where": "part = 1"}
        | {"features": ["income"], "weight": "w"},
        models={"m": {"scores": "draw"}},
        samples={"dev": {"where": "part = 0"}},
        **FEW_REPLICATES,
    )
    (found,) = document.broken_features
    since = table.filter(DAY >= 21)
    assert found.since == "2025-03-21"
    assert found.share == pytest.approx(np.average(since["income"].is_null(), weights=since["w"]))
