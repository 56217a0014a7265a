from datetime import datetime

import pytest

from evalpipe.cli.run_summary import print_summary
from evalpipe.errors import InputError
from evalpipe.report.formats.html import render
from evalpipe.report.formats.index import index_entry, render_index
from evalpipe.report.formats.junit import render_junit
from evalpipe.report.formats.markdown import render_markdown

FAILING = {"name": "finds", "metric": "recall", "min": 0.99}
WAIVER = {"gate": "finds", "reason": "Retraining is booked", "by": "Model risk"}


@pytest.fixture(scope="module")
def run(assess, scored):
    columns = scored(800)
    columns |= {
        "backwards": 1 - columns["s"],
        "weak": (columns["s"] + scored(800, seed=1)["s"]) / 2,
    }
    return lambda **keys: assess(columns, intervals={"replicates": 100}, **keys)


@pytest.mark.parametrize(
    ("until", "as_of", "flag", "status", "verdict"),
    [
        ("2027-01-31", "2027-01-31T23:00:00", None, "applied", "pass"),
        ("2027-01-31", "2027-02-01", None, "expired", "fail"),
        ("2027-01-31", "2027-02-01", datetime(2027, 1, 1), "applied", "pass"),
        ("2001-01-31", None, None, "expired", "fail"),
        (None, None, None, "applied", "pass"),
    ],
)
def test_a_waiver_holds_through_its_last_day(run, until, as_of, flag, status, verdict):
    waivers = [WAIVER | {"until": until}]
    document = run(gates=[FAILING], waivers=waivers, as_of=as_of, options={"as_of": flag})
    assert (document.waivers[0].status, document.verdict) == (status, verdict)
    assert document.gates[0].status == "fail"


def test_a_waiver_that_nothing_needs_is_unused(run):
    waivers = [WAIVER, {"finding": "target-leak", "reason": "Known"}]
    document = run(gates=[FAILING | {"min": 0.1}], waivers=waivers)
    assert [each.status for each in document.waivers] == ["unused", "unused"]


def test_a_waiver_for_one_model_leaves_the_other_failing(run):
    models = {"old": {"scores": "weak"}, "new": {"scores": "s"}}
    gates, waivers = [FAILING | {"model": "each"}], [WAIVER | {"model": "new"}]
    document = run(models=models, gates=gates, waivers=waivers)
    assert [each.status for each in document.candidates] == ["fail", "pass"]
    advice = document.recommendation
    assert (document.verdict, advice.action, advice.model) == ("fail", "switch", "new")
    assert "waiver of “finds”" in advice.reason and "passes its gates" not in advice.reason


@pytest.mark.parametrize(("model", "verdict"), [("bad", None), (None, None), ("good", "fail")])
def test_a_waived_finding_does_not_fail_the_run(run, model, verdict):
    models = {"good": {"scores": "s"}, "bad": {"scores": "backwards"}}
    waivers = [{"finding": "inverted-scores", "model": model, "reason": "It is the control"}]
    document = run(models=models, fail_on=["critical"], waivers=waivers)
    assert document.verdict == verdict
    assert document.waivers[0].status == ("unused" if verdict else "applied")


@pytest.mark.parametrize(("model", "verdict"), [(None, None), ("new", "fail")])
def test_a_finding_about_the_data_stands_until_it_is_waived_for_every_model(
    assess, scored, model, verdict
):
    document = assess(
        scored(100),
        models={name: {"scores": "s"} for name in ("old", "new")},
        fail_on=["few-positives"],
        waivers=[{"finding": "few-positives", "model": model, "reason": "It is a pilot"}],
        intervals={"replicates": 100},
    )
    assert document.verdict == verdict


def test_every_output_shows_a_waiver(run, capsys, tmp_path):
    document = run(gates=[FAILING], waivers=[WAIVER], report={"sections": ["summary"]})
    print_summary(document, tmp_path)
    junit = render_junit([document])
    outputs = [render(document), render_markdown([document]), render_index([index_entry(document)])]
    for output in (*outputs, junit, capsys.readouterr().out):
        assert WAIVER["reason"] in output and WAIVER["by"] in output
    assert "<failure" not in junit


@pytest.mark.parametrize(
    ("waiver", "message"),
    [
        ({"gate": "finds"}, "reason"),
        ({"gate": "finds", "reason": " "}, "Say why"),
        ({"reason": "x"}, "either a `finding` or a `gate`"),
        ({"gate": "find", "reason": "x"}, "no gate 'find'"),
        ({"finding": "critical", "reason": "x"}, "no finding 'critical'"),
        (WAIVER | {"model": "other"}, "no model 'other'"),
        (WAIVER | {"until": "31/01/2027"}, "such as 2027-06-30"),
    ],
)
def test_a_faulty_waiver_is_refused(run, waiver, message):
    with pytest.raises(InputError, match=message):
        run(gates=[FAILING], waivers=[waiver])
