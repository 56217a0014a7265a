"""Nothing of the user's is lost to an output, and no stale output stands."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory
from xml.etree import ElementTree

import pytest

pytestmark = pytest.mark.usefixtures("write_scores", "no_page")

GATE = "--set=gates=[{metric: roc_auc, min: 0.7}]"


def test_an_index_that_is_not_ours_is_left_alone(cli):
    Path("site").mkdir()
    Path("site/index.html").write_text("<html>mine</html>")
    result = cli("run", "job.yaml", "--out", "site", "--quiet")
    assert (result.code, "index.html" in result.err) == (0, True)
    assert Path("site/index.html").read_text() == "<html>mine</html>"


@pytest.mark.parametrize(
    "flags",
    [
        ["--predictions", "g/1.parquet", "--set=dataset.path=g/*.parquet"],
        ["--junit", "job.yaml"],
        ["--markdown", "link.csv"],
        ["--markdown", "reports/job.json"],
        ["--markdown", "both", "--junit", "both"],
    ],
)
def test_a_flag_never_replaces_an_input_or_another_output(cli, write_scores, flags):
    Path("g").mkdir()
    write_scores().write_parquet("g/1.parquet")
    Path("link.csv").symlink_to("scores.csv")
    cli("run", "job.yaml")
    before = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
    result = cli("run", "job.yaml", *flags)
    assert (result.code, "would write over" in result.err) == (2, True)
    assert {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()} == before


def test_the_step_summary_is_added_to_and_any_other_file_replaced(cli, monkeypatch):
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(Path("step.md").absolute()))
    for name, kept in (("step.md", True), ("other.md", False)):
        Path(name).write_text("An earlier step\n")
        cli("run", "job.yaml", "--markdown", name)
        text = Path(name).read_text()
        assert ("An earlier step" in text, "## " in text) == (kept, True)


@pytest.mark.parametrize("broken", ["scores.csv", "job.yaml"])
def test_after_bad_input_the_summaries_say_so_and_nothing_else_changes(cli, snapshot, broken):
    command = ["run", "job.yaml", GATE, "--junit", "gates.xml", "--markdown", "summary.md"]
    assert cli(*command).code == 0
    before = snapshot(but_the_notices=True)
    Path(broken).write_text("[")
    assert cli(*command).code == 2
    assert len(ElementTree.parse("gates.xml").findall(".//testcase/error")) == 1
    assert "did not" in Path("summary.md").read_text()
    assert "Could not run" in Path("reports/index.html").read_text()
    assert snapshot(but_the_notices=True) == before


def test_history_may_lie_on_another_file_system(cli, tmp_path):
    memory = Path("/dev/shm")
    if not memory.is_dir() or memory.stat().st_dev == tmp_path.stat().st_dev:
        pytest.skip("there is no second file system")
    with TemporaryDirectory(dir=memory) as folder:
        Path("reports").mkdir()
        Path("reports/history").symlink_to(folder)
        assert cli("run", "job.yaml").code == 0
        assert len(list(Path(folder).rglob("results.json"))) == 1


def test_a_config_whose_name_is_not_utf8(cli):
    name = Path("job.yaml").rename(os.fsdecode(b"caf\xe9.yaml"))
    result = cli("run", name)
    assert (result.code, "Rename" in result.err) == (2, True)


def test_secrets_stay_out_of_names_and_of_errors(cli, monkeypatch):
    monkeypatch.setenv("TOKEN", "hunter2secret")
    Path("job.yaml").write_text(
        "dataset: {path: scores.csv, target: y, positive: yes, features: [p]}\n"
        "models: {m: {estimator: sklearn.linear_model.LogisticRegression}}\n"
        "resampling: [{method: none, name: 'plain ${TOKEN}'}]\n"
    )
    assert cli("run", "job.yaml").code == 0
    assert "hunter2" not in Path("reports/job.json").read_text()
    result = cli("run", "job.yaml", "--set=models.m.params.solver=x${TOKEN}y")
    assert (result.code, "hunter2" in result.err) == (2, False)
