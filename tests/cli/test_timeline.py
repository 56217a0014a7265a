"""Which runs are compared, which is the latest, and what a folder shows of them."""

import json
import re
import shutil
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest

import evalpipe
from evalpipe import provenance

CONFIG = """\
dataset: {path: rows.csv, target: y}
models: {m: {predictions: p}}
intervals: {replicates: 100}
report: {sections: [summary]}
gates: [{metric: accuracy, versus: previous, margin: 0.05}]
"""
DATED = CONFIG.replace("target: y", "target: y, time: day")
MARKETS = CONFIG + "for_each: market\n"


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("n.yaml").write_text(CONFIG)


def batch(day, right=0.93, classes="abc", market="fr", rows=1200):
    """Exactly this share is right, in an order that differs from day to day."""
    y = np.arange(rows) % len(classes)
    p = np.where(np.arange(rows) < round(right * rows), y, (y + 1) % len(classes))
    names = np.array(list(classes))
    table = pl.DataFrame({"y": names[y], "p": names[p], "amount": np.arange(rows) % 7})
    table = table.with_columns(day=pl.lit(f"2025-03-{day:02}"), market=pl.lit(market))
    return table.sample(fraction=1, shuffle=True, seed=day)


@pytest.fixture
def run(cli):
    def run(table, *flags, day=None):
        table.write_csv("rows.csv")
        dated = ["--as-of", f"2025-03-{day:02}"] if day else []
        return cli("run", "n.yaml", *flags, *dated).code

    return run


def results(name="n"):
    return json.loads(Path(f"reports/{name}.json").read_text())


def trend():
    return [each["date"] for each in results()["history"]["trend"]]


def dates_of(page):
    return re.search('<p class="kicker">.*', page.read_text())[0]


def words(file="index"):
    return re.findall(r'class="status [^"]*">([^<]*)', Path(f"reports/{file}.html").read_text())


@pytest.mark.parametrize(
    "overrides",
    [
        ["dataset.where=amount > 1", "gates=null"],
        ["dataset.where=amount > 1"],
        ["gates=null"],
        ["gates.0.margin=0.5"],
    ],
)
def test_a_manual_run_is_no_baseline(run, overrides):
    run(batch(1), day=1)
    first = results()["run"]["id"]
    run(batch(2, 0.79), *(f"--set={each}" for each in overrides), day=2)
    assert run(batch(3, 0.79), day=3) == 3
    assert (results()["history"]["baseline"]["id"], trend()) == (first, ["2025-03-01"])


@pytest.mark.parametrize("dated", [True, False])
def test_a_manual_run_leaves_the_page_to_the_schedule_until_it_is_the_schedule(
    run, monkeypatch, dated
):
    def on(day, rows_of, *flags):
        monkeypatch.setattr(
            provenance, "clock", lambda: datetime(2025, 3, day, 6, next(minutes), tzinfo=UTC)
        )
        run(batch(rows_of, 0.93 if rows_of == 1 else 0.6), *flags, day=dated and rows_of)
        return "Fail" in words(), "Fail" in words("n")

    minutes = count()
    on(1, 1)
    assert on(2, 2) == on(2, 2, "--set=gates=null") == (True, True)
    assert on(3, 2, "--set=gates=null") == (False, False)


def test_a_day_without_the_gates_is_in_the_trend_and_is_no_baseline(run):
    run(batch(1), day=1)
    Path("n.yaml").write_text(CONFIG.partition("gates")[0])
    run(batch(2, 0.79), day=2)
    Path("n.yaml").write_text(CONFIG)
    assert run(batch(3, 0.79), day=3) == 3
    assert trend() == ["2025-03-01", "2025-03-02"]


def test_a_date_in_the_condition_may_move(run):
    table = pl.concat([batch(1), batch(2, 0.79)])
    codes = [run(table, f"--set=dataset.where=day = '2025-03-0{day}'") for day in (1, 2)]
    assert codes == [4, 3]


@pytest.mark.parametrize("classes", ["abcd", "ABC"])
def test_a_new_class_or_spelling_does_not_hide_a_fall(run, classes):
    run(batch(1))
    assert run(batch(2, 0.6, classes)) == 3


def test_two_configs_never_share_a_history(cli, snapshot):
    for team in ("churn", "fraud"):
        Path(team).mkdir()
        Path(team, "eval.yaml").write_text(CONFIG)
        batch(1).write_csv(f"{team}/rows.csv")
    cli("run", "churn/eval.yaml")
    before = snapshot()
    refused = cli("run", "fraud/eval.yaml", "--keep", 1)
    assert (refused.code, "churn/eval.yaml already writes" in refused.err) == (2, True)
    with pytest.raises(evalpipe.InputError, match="already writes"):
        evalpipe.run("fraud/eval.yaml").save()
    Path("fraud/eval.yaml").write_text("[")
    cli("run", "fraud/eval.yaml")
    assert snapshot() == before
    Path("churn").rename("moved")
    assert cli("run", "moved/eval.yaml").code == 0


def test_keep_counts_dates(run):
    for day in (1, 2, 3, 4, 4, 4):
        run(batch(day), "--keep", 3, day=day)
    kept = Path("reports/history/n").glob("*/results.json")
    dates = sorted(json.loads(each.read_text())["run"]["as_of"][:10] for each in kept)
    assert dates == ["2025-03-02", "2025-03-03", "2025-03-04"]


@pytest.mark.parametrize("config", [CONFIG, DATED])
def test_the_same_rows_again_are_no_new_point(run, config):
    Path("n.yaml").write_text(config)
    run(batch(1), day=1)
    for day in (2, 3, 4):
        run(batch(2, 0.92), day=day)
    assert trend() == ["2025-03-01"]
    run(batch(5), day=5)
    assert len(trend()) == 2


def test_a_row_from_the_future_does_not_outrank_the_next_day(run):
    Path("n.yaml").write_text(DATED)
    run(batch(1))
    run(pl.concat([batch(2), batch(2).head(1).with_columns(day=pl.lit("2152-03-02"))]))
    assert "yet to come" in Path("reports/n.html").read_text()
    assert run(batch(3, 0.6)) == 3
    assert words()[0] == words("n")[0] == "Fail"


def test_a_backfill_leaves_the_page_and_the_index_and_they_need_no_cache(run, cli):
    run(batch(1), day=1)
    run(batch(3, 0.6), day=3)
    assert run(batch(2), day=2) == 0
    assert run(batch(2).drop("y"), day=2) == 2
    assert words()[0] == words("n")[0] == "Fail"
    assert Path("reports/index.html").read_text().count("<title>2025-03-0") == 3
    for state in ("Fail", "Could not run"):
        shutil.rmtree("reports/.evalpipe")
        shutil.copy("n.yaml", "other.yaml")
        batch(4).write_csv("rows.csv")
        cli("run", "other.yaml")
        assert words()[0] == words("n")[0] == state
        run(batch(4).drop("y"), day=4)


def test_older_rows_are_no_backfill_when_the_config_asks_for_them(run):
    Path("n.yaml").write_text(DATED)
    table = pl.concat([batch(1), batch(2)])
    run(table)
    run(table, "--set=dataset.where=day < '2025-03-02'")
    assert "2025-03-01" in dates_of(Path("reports/n.html"))


def links(page):
    found = re.findall(r'<a href="(\.[^"]*)"', page.read_text())
    return [(page.parent / each).resolve() for each in found]


def test_each_kept_run_is_linked_from_the_trend_and_leads_back(run):
    for day in (1, 2, 3):
        run(batch(day, 0.9 + day / 100), "--set=report.sections=[history]", "--keep", 2, day=day)
    own, index = Path("reports/n.html").resolve(), Path("reports/index.html").resolve()
    (to_index, past) = links(own)
    assert (to_index, links(past)) == (index, [own, index])
    assert "2025-03-02" in dates_of(past)
    run(batch(4).drop("y"), day=4)
    assert "2025-03-03" in dates_of(links(own)[1])


def test_the_index_marks_a_warning_beside_a_pass(run):
    Path("n.yaml").write_text(
        "dataset: {path: rows.csv, target: y}\nmodels: {m: {scores: s}}\n"
        "gates: [{metric: roc_auc, min: 0.6}]\nreport: {sections: [summary]}\n"
    )
    random = np.random.default_rng(0)
    for lift in (0, 0.2):
        y = random.random(1000) < 0.5
        run(pl.DataFrame({"y": y, "s": lift + 0.25 * y + random.random(1000) / 5 + 0.28}))
    raised = {each["code"] for each in results()["findings"] if each["severity"] == "warning"}
    assert {"score-drift", "miscalibrated"} <= raised
    assert {"Pass", "Drift", "Warning"} <= set(words())


def test_a_stale_morning_gives_its_reason_once_and_no_reassurance(cli):
    Path("n.yaml").write_text(
        "dataset: {path: rows.csv, target: y, time: day, window: {last: 7d}}\n"
        "models: {m: {predictions: p}}\nsamples: {before: {}}\nreport: {sections: [summary]}\n"
        "gates: [{metric: accuracy, min: 0.5}, {metric: volume, min: 10}]\n"
    )
    pl.concat(batch(day, rows=120) for day in range(1, 11)).write_csv("rows.csv")
    ran = cli("run", "n.yaml", "--as-of", "2025-03-14", "--markdown", "n.md")
    page = Path("reports/n.html").read_text()
    assert re.search('<p class="verdict.*', page)[0].count("(stale-data), so") == 1
    for text in (ran.out, Path("n.md").read_text()):
        assert "No row has arrived since" in text
        assert "no significant" not in text.lower()


def test_an_edited_cutoff_is_one_change(run):
    Path("n.yaml").write_text("dataset: {path: rows.csv, target: y}\nmodels: {m: {scores: s}}\n")
    table = pl.DataFrame({"y": [0, 1] * 20, "s": [0.2, 0.8] * 20})
    for cutoff in (0.25, 0.7):
        run(table, f"--set=thresholds=[{cutoff}, 0.5]", "--set=report.sections=[summary]")
    changes = results()["history"]["changes"]
    assert [(x["what"], x["before"], x["after"]) for x in changes] == [
        ("thresholds", "0.25", "0.7")
    ]


def test_a_market_that_leaves_is_reported_until_it_is_left_out(run, cli):
    Path("n.yaml").write_text(MARKETS)
    run(pl.concat([batch(1), batch(1, market="de")]), day=1)
    assert run(batch(2), "--junit", "n.xml", "--markdown", "n.md", day=2) == 4
    assert (results("n-de")["verdict"], words()[:2]) == (
        "inconclusive",
        ["Missing data", "Inconclusive"],
    )
    outcome = ElementTree.parse("n.xml").find("testsuite[@name='n-de']/testcase/skipped")
    for text in (outcome.text, Path("n.md").read_text(), Path("reports/n-de.html").read_text()):
        assert "No row has “de”" in text
        assert "2025-03-01" in text
    assert "2025-03-01" in dates_of(links(Path("reports/n-de.html"))[1])
    assert "as of 2025-03-02" in dates_of(Path("reports/n-de.html"))
    gone = evalpipe.run("n.yaml", history="reports")["de"]
    assert (gone.verdict, gone.findings["code"].to_list()) == ("inconclusive", ["missing-level"])
    assert cli("verify", "reports/n-de.json", "n.yaml").code == 0
    assert cli("export", "reports", "all.csv").code == 0
    Path("n.yaml").write_text(MARKETS.replace("target: y", "target: y, where: market != 'de'"))
    assert run(batch(3), day=3) == 0


def test_a_market_with_fewer_classes_and_one_that_the_reference_lacks(run):
    Path("n.yaml").write_text(MARKETS.partition("gates")[0] + "for_each: market\n")
    batch(1).write_csv("reference.csv")
    table = pl.concat([batch(2), batch(2, 0.8, "ab", "de")])
    assert run(table, "--set=samples={before: {path: reference.csv}}", "--set=report=null") == 0
    found = results("n-de")
    assert (found["dataset"]["classes"], found["samples"][0]["rows"]) == (["a", "b", "c"], 0)
    assert evalpipe.load("reports/n-de.json").value("accuracy") == pytest.approx(0.8)
    assert {x["code"]: x["status"] for x in found["checks"]}["feature-drift"] == "skipped"


def test_a_model_is_trained_on_a_market_that_lacks_a_class(run):
    Path("n.yaml").write_text(
        "dataset: {path: rows.csv, target: y, features: [p]}\nfor_each: market\n"
        "models: {m: {estimator: sklearn.linear_model.LogisticRegression}}\n"
    )
    assert run(pl.concat([batch(1, 1, rows=90), batch(1, 1, "ac", "de", rows=90)])) == 0
    assert results("n-de")["dataset"]["classes"] == ["a", "b", "c"]
    assert evalpipe.load("reports/n-de.json").value("accuracy") == 1


# The attributes that junit-10.xsd in Jenkins' xUnit plugin requires, and those that it allows too.
JENKINS = {
    "testsuites": (set(), {"name", "time", "tests", "failures", "errors"}),
    "testsuite": ({"name", "tests", "failures", "errors"}, {"time", "skipped"}),
    "testcase": ({"name"}, {"classname", "time"}),
    "system-out": (set(), set()),
    **dict.fromkeys(["failure", "error", "skipped"], (set(), {"message", "type"})),
}


@pytest.mark.parametrize(
    "override",
    ["gates=null", "seed=0", "gates=[{metric: accuracy, min: 0.99}]", "dataset.target=x"],
)
def test_junit_follows_the_rules_of_jenkins_and_gitlab(run, override):
    run(batch(1), f"--set={override}", "--junit", "n.xml")
    root = ElementTree.parse("n.xml").getroot()
    for element in root.iter():
        required, optional = JENKINS[element.tag]
        assert required <= set(element.attrib) <= required | optional
        # GitLab shows the text of an outcome, and not its message.
        assert element.text.strip() or element.tag.startswith("test")
    # Jenkins aborts unless some case passed or failed.
    assert any(case.find("skipped") is None for case in root.iter("testcase"))


def test_an_earlier_pass_is_withdrawn_from_junit_before_the_work_begins(run, monkeypatch):
    run(batch(1), "--set=gates=[{metric: accuracy, min: 0.5}]", "--junit", "n.xml")
    seen = []
    monkeypatch.setattr("evalpipe.pipeline.run", lambda *_: seen.append(Path("n.xml").read_text()))
    run(batch(2), "--junit", "n.xml")
    assert ElementTree.fromstring(seen[0]).get("errors") == "1"
