import json
import shutil
from pathlib import Path

import pytest

import evalpipe

pytestmark = pytest.mark.usefixtures("write_scores")

RESULTS = Path("reports/job.json")
VERSUS = "--set=gates=[{metric: recall, versus: previous, margin: 0.1}]"


def test_render_rebuilds_the_same_page_without_the_data(cli):
    cli("run", "job.yaml")
    Path("scores.csv").unlink()
    assert cli("render", RESULTS, "--out", "again").code == 0
    assert "index.html" not in Path("again/job.html").read_text()
    assert cli("render", RESULTS, "--out", "reports/again.html").code == 0
    assert Path("reports/again.html").read_text() == Path("reports/job.html").read_text()


@pytest.mark.parametrize(
    ("text", "cause"),
    [('{"format": 2}', "Upgrade evalpipe"), ('{"format": 1', "not a whole"), ("[]", "not a whole")],
)
def test_results_that_cannot_be_read_are_refused(cli, no_page, text, cause):
    Path("r.json").write_text(text)
    for command in (["render"], ["compare", "r.json"]):
        result = cli(*command, "r.json")
        assert result.code == 2
        assert cause in result.err


def test_compare(cli, no_page, write_scores):
    cli("run", "job.yaml")
    shutil.copy(RESULTS, "a.json")
    assert "beyond noise" not in cli("compare", "a.json", RESULTS).out
    write_scores(separation=1)
    cli("run", "job.yaml", "--set", "seed=5")
    out = cli("compare", "a.json", RESULTS).out
    assert "0 → 5" in out
    assert any("ROC AUC" in line and "beyond noise" in line for line in out.splitlines())
    cli("run", "job.yaml", "--set", "dataset.positive=no")
    out = cli("compare", "a.json", RESULTS).out
    assert "not comparable: the positive class" in out
    assert "ROC AUC" not in out


def test_verify_uses_the_recorded_baseline_and_writes_nothing(cli, no_page, write_scores, snapshot):
    cli("run", "job.yaml", VERSUS)
    write_scores(seed=1, separation=1)
    assert cli("run", "job.yaml", VERSUS, "--streaming").code == 3
    shutil.rmtree("reports/history")
    before = snapshot()
    result = cli("verify", RESULTS, "job.yaml", VERSUS)
    assert (result.code, "\nReproduced: " in result.out) == (0, True)
    assert snapshot() == before


def test_verify_names_an_altered_figure_and_altered_data(cli, no_page, write_scores):
    cli("run", "job.yaml")
    document = json.loads(RESULTS.read_text())
    next(e for e in document["estimates"] if e["metric"] == "recall")["value"] += 1e-6
    Path("altered.json").write_text(json.dumps(document))
    result = cli("verify", "altered.json", "job.yaml")
    assert result.code == 3
    assert "Not reproduced: 1 of" in result.out
    assert "recall] value" in result.out
    write_scores(seed=1)
    result = cli("verify", RESULTS, "job.yaml")
    assert result.code == 3
    assert "contents (hash)" in result.out


def test_a_files_name_never_becomes_a_folder(cli):
    cli("run", "job.yaml")
    for command in [
        *(("render", RESULTS, "--out", name) for name in ("x.md", "x.JSON")),
        ("run", "job.yaml", "--out", "x.html"),
    ]:
        result = cli(*command)
        assert (result.code, "would become a folder" in result.err) == (2, True)
    with pytest.raises(evalpipe.InputError, match="would become a folder"):
        evalpipe.load(RESULTS).save("x.html")
    assert not list(Path().glob("x.*"))
    Path("made.pdf").mkdir()
    for folder in ("v1.2", "made.pdf"):
        assert cli("render", RESULTS, "--out", folder).code == 0
        assert Path(folder, "job.html").is_file()
