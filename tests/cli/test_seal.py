"""`evalpipe verify`: the digest, the page beside the results, and what a new run reproduces."""

import hashlib
import json
import re
import shutil
from pathlib import Path

import pytest

import evalpipe
from evalpipe.store.seal import digest_of

RESULTS, PAGE = Path("reports/job.json"), Path("reports/job.html")
STORED = Path(__file__).parents[1] / "stored"
CONFIG = """\
dataset: {path: scores.csv, target: y, positive: yes}
card: {owner: Risk}
models:
  old: {scores: id, probability: false}
  new: {scores: p}
thresholds: [0.5]
intervals: {replicates: 100}
report: {sections: [summary, findings]}
"""


@pytest.fixture(autouse=True)
def job(write_scores):
    write_scores(rows=200)
    Path("job.yaml").write_text(CONFIG)


def edit(change, reseal=False):
    fields = json.loads(RESULTS.read_text())
    change(fields)
    if reseal:
        fields["digest"] = digest_of(fields)
    RESULTS.write_text(json.dumps(fields))


def own_page():
    return Path("reports/history/job", json.loads(RESULTS.read_text())["run"]["id"], "report.html")


def test_the_digest_is_that_of_the_rest_and_can_be_typed_from_the_page(cli):
    cli("run", "job.yaml")
    fields = json.loads(RESULTS.read_text())
    digest = fields.pop("digest")
    assert digest == hashlib.sha256(json.dumps(fields, separators=(",", ":")).encode()).hexdigest()
    assert digest in PAGE.read_text().partition("</section>")[0]
    wrong = digest[:-1] + ("1" if digest[-1] == "0" else "0")
    spaced = " ".join(re.findall("....", digest.upper()))
    codes = {digest: 0, spaced: 0, f"{digest[:16]}…": 0, wrong: 3, digest[:8]: 2, "": 2}
    assert {x: cli("verify", RESULTS, "--digest", x).code for x in codes} == codes
    assert cli("verify", own_page().with_name("results.json")).code == 0
    RESULTS.write_text(json.dumps(json.loads(RESULTS.read_text()), indent=2))
    PAGE.write_bytes(PAGE.read_bytes().replace(b"\n", b"\r\n"))
    assert cli("verify", RESULTS).code == 0


def test_any_edit_of_the_results_shows(cli):
    cli("run", "job.yaml")
    written = RESULTS.read_text()

    def as_an_earlier_release(fields):
        del fields["digest"], fields["commentary"], fields["run"]["page_hash"]

    for change in [
        lambda fields: fields["findings"].clear(),
        lambda fields: fields["card"].update(owner="Sales"),
        lambda fields: fields["run"].update(time="2020-01-01T00:00:00+00:00"),
        lambda fields: fields.update(approved=True),
        lambda fields: fields.pop("digest"),
        lambda fields: fields.update(digest=None),
        as_an_earlier_release,
    ]:
        RESULTS.write_text(written)
        edit(change)
        assert cli("verify", RESULTS).code == 3
    RESULTS.write_text(written.replace("{", '{"verdict":"pass",', 1))
    assert "written twice" in cli("verify", RESULTS).out
    result = cli("verify", RESULTS, "job.yaml")
    assert (result.code, "Reproduced" in result.out) == (3, False)
    assert cli("render", RESULTS).code == 2
    with pytest.warns(UserWarning, match="not as it was written"):
        assert json.loads(written)["digest"] not in evalpipe.load(RESULTS)._repr_html_()


def test_an_edit_of_either_page_shows_even_if_a_later_release_draws_differently(cli, monkeypatch):
    cli("run", "job.yaml")
    monkeypatch.setattr("evalpipe.cli.verify_seal.render", lambda *_, **__: "a later layout")
    assert cli("verify", RESULTS).code == 0
    for page in (PAGE, own_page()):
        written = page.read_text()
        for edited in (
            written.replace("<h1>job", "<h1>Job"),
            written.replace("</header>", '<p class="past">Approved</p></header>'),
            "<p>Pass</p>",
        ):
            page.write_text(edited)
            result = cli("verify", RESULTS)
            assert (result.code, f"{page} is not the page" in result.out) == (3, True)
        page.write_text(written)


def test_a_teams_page_needs_no_templates_to_be_verified_and_may_be_drawn_again(cli):
    Path("layout").mkdir()
    signoff = "{% block signoff %}Seal {{ document.digest[:12] }}.{% endblock %}"
    Path("layout/report.html").write_text('{% extends "evalpipe/report.html" %}' + signoff)
    cli("run", "job.yaml", "--set", "report.templates=layout")
    assert f"Seal {json.loads(RESULTS.read_text())['digest'][:12]}." in PAGE.read_text()
    assert cli("verify", RESULTS).code == 0
    cli("render", RESULTS)
    assert "Seal " not in PAGE.read_text()
    assert cli("verify", RESULTS).code == 0


def test_after_a_backfill_or_a_failed_run_the_runs_own_page_is_checked(cli):
    cli("run", "job.yaml", "--as-of", "2025-03-02")
    cli("run", "job.yaml", "--as-of", "2025-03-01")
    result = cli("verify", RESULTS)
    assert (result.code, "shows another run" in result.out) == (0, True)
    for page in (PAGE, own_page()):
        written = page.read_text()
        page.write_text(written.replace("<h1>", "<h1>Approved "))
        assert cli("verify", RESULTS).code == 3
        page.write_text(written)
    Path("scores.csv").unlink()
    assert cli("run", "job.yaml", "--as-of", "2025-03-03").code == 2
    result = cli("verify", RESULTS)
    assert (result.code, "could not finish" in result.out) == (0, True)


def test_results_that_were_edited_and_sealed_again_do_not_reproduce(cli):
    cli("run", "job.yaml")
    written = RESULTS.read_text()
    PAGE.unlink()
    shutil.rmtree("reports/history")
    for named, change in {
        "finding ": lambda fields: fields["findings"].clear(),
        "recommendation model": lambda fields: fields["recommendation"].update(model="old"),
        "card owner": lambda fields: fields["card"].update(owner="Sales"),
    }.items():
        RESULTS.write_text(written)
        edit(change, reseal=True)
        result = cli("verify", RESULTS, "job.yaml")
        assert (result.code, named in result.out.partition("Not reproduced")[2]) == (3, True)
    assert cli("verify", RESULTS, "--digest", json.loads(written)["digest"]).code == 3


def test_a_verdict_that_rests_on_an_earlier_run_reproduces(cli, write_scores):
    Path("job.yaml").write_text(CONFIG + "fail_on: [metric-changed]\n")
    cli("run", "job.yaml")
    write_scores(seed=1, rows=200, separation=0.5)
    assert cli("run", "job.yaml").code == 3
    assert cli("verify", RESULTS, "job.yaml").code == 0


def test_results_with_no_digest_verify_their_figures_and_nothing_else(cli):
    shutil.copytree(STORED / "format-1-late", "old")
    results = min(Path("old").glob("history/*/*/results.json"))
    assert "Name its config" in cli("verify", results).err
    assert cli("verify", results, "--digest", "0" * 64).code == 3
    cli("run", "job.yaml")
    edit(lambda x: [x.pop("digest"), x.pop("commentary"), x["run"].pop("page_hash")])
    shutil.copy(RESULTS, "old.json")
    result = cli("verify", "old.json", "job.yaml")
    assert (result.code, "has no digest" in result.err) == (0, True)
    edit(lambda fields: fields["findings"].clear())
    shutil.copy(RESULTS, "old.json")
    assert cli("verify", "old.json", "job.yaml").code == 3


def test_a_folder_that_the_first_sealing_release_wrote_is_still_unchanged(cli):
    result = cli("verify", STORED / "sealed" / "job.json")
    assert (result.code, result.out.count("is their page, unchanged")) == (0, 2)
