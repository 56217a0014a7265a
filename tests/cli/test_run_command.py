import json
import shutil
from pathlib import Path
from xml.etree import ElementTree

import polars as pl
import pytest
from markdown_it import MarkdownIt
from polars.testing import assert_frame_equal
from sklearn.datasets import load_iris

pytestmark = pytest.mark.usefixtures("write_scores", "no_page")

PASSES = "{metric: recall, min: 0.5}"
FAILS = "{metric: recall, max: 0.5}"
UNSURE = "{metric: recall, versus: previous, margin: 0.1}"


def gates(*each):
    return "--set", f"gates=[{', '.join(each)}]"


def results(name="job"):
    return json.loads(Path(f"reports/{name}.json").read_text())


def entries():
    return sorted(Path("reports/history/job").iterdir())


def another(name, text=""):
    Path(f"{name}.yaml").write_text(Path("job.yaml").read_text() + text)
    return f"{name}.yaml"


@pytest.mark.parametrize(
    ("each", "code", "verdict"),
    [
        ((), 0, None),
        ((PASSES,), 0, "pass"),
        ((FAILS, UNSURE), 3, "fail"),
        ((UNSURE,), 4, "inconclusive"),
    ],
)
def test_the_exit_code_is_the_verdict_and_the_report_is_always_written(cli, each, code, verdict):
    result = cli("run", "job.yaml", *gates(*each))
    assert (result.code, results()["verdict"]) == (code, verdict)
    assert Path("reports/job.html").read_text() == entries()[0].name
    assert "job.html" in Path("reports/index.html").read_text()
    assert "Positive class: yes" in result.out
    assert result.out.endswith("Report: reports/job.html\n")
    assert result.err.startswith("job: ")
    assert "\x1b" not in result.out + result.err


def test_quiet_prints_only_warnings(cli):
    result = cli("run", "job.yaml", "--quiet")
    assert (result.code, result.out) == (0, "")
    (line,) = result.err.splitlines()
    assert line.startswith("warning: job.yaml: miscalibrated: ")


def test_bad_input_is_told_all_at_once_and_touches_nothing(cli, snapshot):
    cli("run", "job.yaml")
    before = snapshot(but_the_notices=True)
    Path("job.yaml").write_text(
        "sede: 1\n"
        "dataset: {path: scores.csv, target: y, postive: yes}\n"
        "models:\n"
        "  m: {scores: pp}\n"
        "  n: {estimator: sklearn.tree.DecisionTreeClassifier, params: {max_dept: 2}}\n"
    )
    result = cli("run", "job.yaml", "--quiet")
    assert result.code == 2
    lines = result.err.splitlines()
    assert len(lines) == 4
    for number, cure in [(1, "'seed'"), (2, "'positive'"), (4, "'p'"), (5, "'max_depth'")]:
        assert any(f"job.yaml:{number}:" in line and cure in line for line in lines)
    assert snapshot(but_the_notices=True) == before


def test_one_config_failing_stops_no_other(cli):
    failing = another("failing", f"gates: [{FAILS}]")
    result = cli("run", "absent.yaml", failing, "job.yaml", "--junit", "gates.xml")
    assert result.code == 2
    assert all(f"{n}.html" in Path("reports/index.html").read_text() for n in ("failing", "job"))
    suites = ElementTree.parse("gates.xml").getroot()
    assert [(s.get("name"), s.get("errors"), s.get("failures")) for s in suites] == [
        ("absent", "1", "0"),
        ("failing", "0", "1"),
        ("job", "0", "0"),
    ]
    assert cli("run", another("unsure", f"gates: [{UNSURE}]"), failing, "job.yaml").code == 3


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["job.yaml", "other/Job.yml"], "same report"),
        (["index.yaml"], "cannot be named"),
        (["job.yaml", "--predictions", "scores.csv"], "an input"),
        (["job.yaml", "index.yaml", "--predictions", "p.parquet"], "{name}"),
        (["job.yaml", "--baseline", "scores.csv"], "not a whole evalpipe results file"),
        (["job.yaml", "--as-of", "31/03/2025"], "2025-03-31"),
    ],
)
def test_refusals(cli, arguments, cause):
    another("index")
    result = cli("run", *arguments)
    assert result.code == 2
    assert cause in result.err
    assert not Path("reports").exists()


def test_an_unwritable_folder_is_told_before_the_work(cli):
    result = cli("run", "job.yaml", "--out", "scores.csv/reports")
    assert result.code == 1
    assert result.err.startswith("error: job.yaml: Could not write scores.csv/reports")


def test_a_fault_shows_its_trace_but_no_secret(cli, monkeypatch):
    def broken(loaded, options):
        raise RuntimeError(loaded.config.title)

    monkeypatch.setenv("TOKEN", "hunter2")
    monkeypatch.setattr("evalpipe.pipeline.run", broken)
    result = cli("run", "job.yaml", "--set", "title=${TOKEN}")
    assert result.code == 1
    assert "RuntimeError: ${TOKEN}" in result.err


def test_no_value_from_the_environment_reaches_an_output(cli, monkeypatch, snapshot):
    monkeypatch.setenv("WHERE", "confidential")
    shutil.copy("scores.csv", "confidential.csv")
    result = cli("run", "job.yaml", "--set=dataset.path=${WHERE}.csv", "--set=title=At ${WHERE}")
    assert result.code == 0
    assert b"confidential" not in b"".join([*snapshot().values(), result.out.encode()])


def test_users_text_stays_text_in_terminal_markdown_and_junit(cli):
    name = "[red]<b>a|b</b> *c* `d` [e](f) \x1b[2J ]]> @team"
    models = json.dumps({name: {"scores": "p"}})
    options = ["--junit", "gates.xml", "--markdown", "summary.md", f"--set=models={models}"]
    result = cli("run", "job.yaml", *options, *gates(PASSES, FAILS, UNSURE))
    assert name.replace("\x1b", "\\x1b") in result.out

    tokens = MarkdownIt().enable("table").parse(Path("summary.md").read_text())
    cells = [tokens[i + 1].children for i, token in enumerate(tokens) if token.type == "td_open"]
    assert {child.type for cell in cells for child in cell} == {"text"}
    texts = ["".join(child.content for child in cell) for cell in cells]
    assert texts[:2] == ["fail", "recall ≤ 0.5"]
    assert texts[2] == name.replace("\x1b", "").replace("@", "@\N{WORD JOINER}")

    cases = ElementTree.parse("gates.xml").findall(".//testcase")
    assert [case[0].tag for case in cases] == ["system-out", "failure", "skipped"]
    assert name.replace("\x1b", "?") in cases[1][0].get("message")


def test_thirty_daily_batches_flag_the_day_of_the_degradation(cli, write_scores):
    flagged, codes = [], []
    for day in range(1, 31):
        write_scores(seed=day, separation=3 if day < 20 else 1.5)
        gate = "{metric: auc, versus: previous, margin: 0.03}"
        codes.append(cli("run", "job.yaml", *gates(gate)).code)
        flagged += [day for finding in results()["findings"] if finding["code"] == "metric-changed"]
    # An unchanged day may raise it 1% of the time: one in 28 such days is common, and two is not.
    assert 20 in flagged
    assert len(flagged) <= 2
    assert codes == [4] + [0] * 18 + [3] * 11
    assert [run["id"] for run in results()["history"]["trend"]] == [e.name for e in entries()[:-1]]


def test_keep_prunes_but_spares_the_baseline_and_damaged_entries(cli, write_scores):
    for _ in range(3):
        cli("run", "job.yaml")
    damaged, _, good = entries()
    (damaged / "results.json").write_text('{"format": 1, "estim')
    write_scores(separation=0.5)
    for _ in range(2):
        result = cli("run", "job.yaml", "--keep", 1, "--quiet", *gates(UNSURE))
        assert result.code == 3
        assert damaged.name in result.err
    assert [entry.name for entry in entries()] == [damaged.name, good.name, results()["run"]["id"]]
    assert damaged.name in results()["history"]["notes"][0]


def test_the_index_survives_the_loss_of_its_working_files(cli):
    cli("run", another("other"))
    shutil.rmtree("reports/.evalpipe")
    for name in ("stray.json", "stray.html"):
        Path("reports", name).write_text("[]")
    assert cli("run", "job.yaml").code == 0
    index = Path("reports/index.html").read_text()
    assert ("other.html" in index, "stray" in index) == (True, False)


@pytest.mark.parametrize("flags", [[], ["--streaming"]])
def test_predictions_carry_the_key_the_position_and_the_class_names(cli, write_scores, flags):
    frame = write_scores().with_row_index("row")
    for part, rows in enumerate(frame.iter_slices(400)):
        rows.select("id", "p").write_parquet(f"part{part}.parquet")
    labelled = frame.filter(pl.col("id") % 7 > 0)
    labelled.select("id", "y").write_parquet("labels.parquet")
    source = [
        "--set=dataset.path=part*.parquet",
        "--set=dataset.join={path: labels.parquet, key: id}",
    ]
    assert cli("run", "job.yaml", *source, *flags, "--predictions", "{name}.parquet").code == 0
    expected = labelled.select("id", "row", label="y", m="p")
    exported = pl.read_parquet("job.parquet").drop("m decision", "m outcome")
    assert_frame_equal(exported, expected, check_dtypes=False)


def test_predictions_of_trained_models_and_the_fit_cache(cli):
    Path("job.yaml").write_text(
        "dataset: {builtin: iris}\nsplit: {method: kfold, folds: 2}\n"
        "models: {nb: {estimator: sklearn.naive_bayes.GaussianNB}}"
    )
    cli("run", "job.yaml", "--no-cache", "--predictions", "p.parquet")
    assert not Path("reports/.cache").exists()
    exported, iris = pl.read_parquet("p.parquet").sort("row"), load_iris()
    assert exported.columns[:-2] == [
        "row",
        "fold",
        "label",
        *(f"nb: {n}" for n in iris.target_names),
    ]
    assert exported["label"].to_list() == list(iris.target_names[iris.target])
    cli("run", "job.yaml")
    assert any(Path("reports/.cache").iterdir())


def test_every_output_counts_gates_and_not_their_checks(cli, write_scores):
    write_scores().with_columns(site=pl.col("id") % 4).write_csv("scores.csv")
    gates = "[{metric: recall, slice: site, min: 0.5}, {metric: accuracy, min: 0.999}]"
    overrides = ["--set", "slices=[site]", "--set", f"gates={gates}"]
    result = cli("run", "job.yaml", *overrides, "--markdown", "job.md", "--junit", "job.xml")
    for text in (result.out, Path("job.md").read_text()):
        assert "of 2 gates" in text.lower()
    assert Path("job.xml").read_text().count("<testcase") == 2


def test_a_finding_can_fail_the_run(cli, write_scores):
    write_scores(separation=-3)
    result = cli("run", "job.yaml", "--set", "fail_on=[critical]", "--junit", "job.xml")
    assert result.code == 3
    assert "inverted-scores" in result.out
    assert "<failure" in Path("job.xml").read_text()
