"""The page, JSON, history, index, JUnit and Markdown hold no one's data. The terminal may."""

import html
import json
import warnings

import numpy as np
import polars as pl
import pytest
import yaml
from sklearn.dummy import DummyClassifier

import evalpipe
from evalpipe import pipeline
from evalpipe.cli import main

MARK, SIZE = "zqxj", 300
SCORED = {"models": {"m": {"scores": "score"}}, "report": {"sections": ["gates"]}}


@pytest.fixture
def rows():
    random = np.random.default_rng(0)
    score = random.random(SIZE).round(3)
    return pl.DataFrame(
        {
            "item": range(SIZE),
            "y": (random.random(SIZE) < score).astype(int),
            "score": score,
            "x": random.normal(size=SIZE).round(3),
            "w": 1,
            "day": [f"2025-01-{1 + at % 9:02}" for at in range(SIZE)],
            "team": random.choice(["a", "b"], SIZE),
        }
    )


@pytest.fixture
def run(tmp_path, capsys):
    """Runs the command. Gives its exit code, the terminal's text, and each shared file's text."""

    def run(rows, dataset=(), **config):
        rows.write_csv(tmp_path / "rows.csv")
        keys = {"dataset": {"path": "rows.csv", "target": "y", **dict(dataset)}}
        (tmp_path / "c.yaml").write_text(yaml.safe_dump(SCORED | keys | config))
        out = tmp_path / "out"
        flags = ["--out", out, "--junit", out / "j.xml", "--markdown", out / "s.md", "--jobs", 1]
        with pytest.raises(SystemExit) as stop:
            main(list(map(str, ["run", tmp_path / "c.yaml", "--no-cache", *flags])))
        files = {x.name: x.read_text() for x in out.rglob("*.*") if x.is_file()}
        return stop.value.code or 0, "".join(capsys.readouterr()), files

    return run


def planted(rows, column, value, at=(7,)):
    return rows.with_columns(rows[column].cast(pl.String).scatter(list(at), value))


def assert_only_in_terminal(mark, terminal, files):
    assert mark in terminal
    assert {"index.html", "j.xml", "s.md"} <= files.keys()
    assert not [name for name, text in files.items() if mark in text]


@pytest.mark.parametrize(
    ("column", "value", "keys"),
    [
        ("score", MARK, {}),
        ("score", "86419.7", {}),
        ("w", "-864197", {"weight": "w"}),
        ("day", MARK, {"time": "day"}),
    ],
)
def test_a_bad_cell_is_named_by_its_file_line_and_column(run, rows, column, value, keys):
    run(rows)
    code, terminal, files = run(planted(rows, column, value), keys)
    assert code == 2
    assert_only_in_terminal(value, terminal, files)
    for name in ("index.html", "j.xml", "s.md"):
        assert f"rows.csv, line 9: '{column}' holds" in html.unescape(files[name])


@pytest.mark.parametrize(
    ("column", "keys"),
    [
        ("y", {"positive": "1"}),
        ("y", {"classes": ["0", "1"]}),
        ("x", {"where": "x > 0"}),
        ("item", {"join": {"path": "rows.csv", "key": "item"}}),
    ],
)
def test_no_other_refusal_quotes_a_cell(run, rows, column, keys):
    run(rows)
    code, terminal, files = run(planted(rows, column, MARK, at=(7, 8)), keys)
    assert code == 2
    assert_only_in_terminal(MARK, terminal, files)


def test_a_first_row_that_is_taken_for_the_header_is_not_quoted(run, rows):
    run(rows)
    code, terminal, files = run(rows.rename({"score": f"{MARK}@example.org"}))
    assert code == 2 and "There is no column 'score'" in files["j.xml"]
    assert_only_in_terminal(MARK, terminal, files)


class Talkative(DummyClassifier):
    def fit(self, X, y, sample_weight=None):
        if self.strategy == "uniform":
            raise ValueError(f"cannot use {MARK}")
        warnings.warn(f"odd value {MARK}", stacklevel=1)
        return super().fit(X, y, sample_weight)


@pytest.mark.parametrize(
    ("keys", "exit_code"),
    [
        ({"params": {"strategy": "uniform"}}, 2),
        ({"search": {"params": {"strategy": ["uniform", "prior"]}, "metric": "roc_auc"}}, 0),
    ],
)
def test_a_librarys_words_stay_in_the_terminal(run, rows, caplog, keys, exit_code):
    run(rows)
    model = {"estimator": f"{__name__}.Talkative", **keys}
    code, terminal, files = run(rows, {"features": ["x"]}, models={"m": model})
    assert code == exit_code, terminal
    assert_only_in_terminal(MARK, terminal + caplog.text, files)


def test_a_traceback_stays_in_the_terminal(run, rows, monkeypatch):
    run(rows)
    monkeypatch.setattr(pipeline, "run", lambda *_: int(MARK))
    code, terminal, files = run(rows)
    assert code == 1
    assert_only_in_terminal(MARK, terminal, files)


@pytest.mark.parametrize("listed", [False, True])
def test_a_column_shows_its_values_only_if_it_is_listed(rows, listed):
    person = pl.col("item") % 5 + 3 * (pl.col("item") >= 150)
    rows = rows.with_columns(email=pl.format(MARK + "{}@example.org", person))
    keys = {"target": "y", "where": "item >= 150", "keep": ["email"]}
    keys |= {"features": ["email"]} if listed else {}
    config = SCORED | {"dataset": keys, "samples": {"before": {"where": "item < 150"}}}
    results = evalpipe.run(config, rows)
    assert results.drift.filter(column="email")["drifted"].to_list() == [True]
    assert (MARK in results._document.model_dump_json()) == listed


def test_a_segment_withholds_the_value_of_an_unnamed_column(rows):
    rows = pl.concat([rows] * 6).with_columns(email=pl.format(MARK + "{}", pl.col("item") % 4))
    is_broken = pl.col("item") % 4 == 0
    rows = rows.with_columns(y=pl.when(is_broken).then(1 - pl.col("y")).otherwise("y"))
    results = evalpipe.run(SCORED | {"dataset": {"target": "y"}, "diagnose": ["segments"]}, rows)
    assert "email is “(withheld)”" in results.segments["words"][0]
    assert MARK not in results._document.model_dump_json()


@pytest.mark.parametrize(("size", "few", "shown"), [(100, 4, False), (100, 5, True), (99, 4, True)])
def test_a_small_level_shows_only_its_size(run, rows, size, few, shown):
    rows = planted(rows.head(size), "team", "few", at=range(few))
    rows = planted(rows, "day", "2025-01-10", at=range(few))
    code, terminal, files = run(
        rows,
        {"time": "day"},
        models={"m": {"scores": "score"}, "other": {"scores": "score"}},
        fairness=["team"],
        grades={"column": "team"},
        gates=[
            {"metric": "accuracy", "model": "m", "slice": "team", "min": 0.01, "judge": "estimate"}
        ],
        report={"sections": ["gates", "fairness", "grades"]},
    )
    assert code == (0 if shown else 4), terminal
    (document,) = (json.loads(text) for name, text in files.items() if name == "results.json")
    own = {
        name: [x for x in document[name] if x["level"] in ("few", "2025-01-10")]
        for name in ("estimates", "periods", "gates", "disparities", "comparisons", "swaps")
    }
    own["grades"] = [x for x in document["grades"] if x["grade"] == "few"]
    figures = ("value", "se", "low", "high", "difference", "ratio", "p", "fixed", "events")
    for name, records in own.items():
        assert any(x.get(key) is not None for x in records for key in figures) == shown, name
    (team,) = document["slices"]
    at = team["levels"].index("few")
    assert team["rows"][at] == few
    assert team["positives"][at] == (rows["y"].head(few).sum() if shown else None)
    assert ({x["n"] for x in own["estimates"]} == {few}) != shown


def test_small_levels_still_count_as_the_other_rows(rows):
    team = (
        pl.when(pl.col("item") < 100)
        .then(pl.lit("big"))
        .otherwise(pl.format("t{}", pl.col("item") // 4))
    )
    is_flagged = pl.col("score") >= 0.5
    rows = rows.with_columns(
        team=team, y=is_flagged ^ ((pl.col("item") < 100) & (pl.col("item") % 2 == 0))
    )
    config = SCORED | {"dataset": {"target": "y", "positive": "true"}, "slices": ["team"]}
    (weak,) = evalpipe.run(config, rows).weak_levels.to_dicts()
    flawless = 0 if weak["metric"] in ("fpr", "fnr", "error_rate") else 1
    assert (weak["level"], weak["elsewhere"]) == ("big", flawless)
