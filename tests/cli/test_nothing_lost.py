"""Real processes, real kills and real write failures."""

import os
import pty
import resource
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from evalpipe.store.documents import read_document
from evalpipe.store.history import stored_runs

pytestmark = pytest.mark.usefixtures("write_scores", "no_page")

MAIN = [sys.executable, "-c", "from evalpipe.cli import main; main()"]
NO_CHARTS = "--set=report.sections=[provenance]"

# Stores the last results again and again, each time in a child that is killed one file operation
# later than the one before, and keeps a copy of what each kill left.
KILL_AT_EVERY_STEP = """
import itertools, os, shutil, signal, sys
from pathlib import Path
from evalpipe.store.documents import read_document
import evalpipe.publish as publishing

old = read_document(Path("reports/job.json"))
new = old.model_copy(update={"run": old.run.model_copy(update={"id": "9999"})})
publishing.render_index = lambda _: Path("reports/index.html").read_text()
publishing.render = lambda *_, **__: "9999"
for step in itertools.count():
    folder = Path(shutil.copytree("reports", f"killed/{step}"))
    if os.fork() == 0:
        steps = itertools.count()
        def kill(event, arguments):
            changes = event in ("open", "os.rename", "os.mkdir", "os.remove", "os.rmdir")
            if changes and next(steps) == step:
                os.kill(os.getpid(), signal.SIGKILL)
        sys.addaudithook(kill)
        publishing.publish(new, folder, keep=1)
        os._exit(0)
    if not os.WIFSIGNALED(os.wait()[1]):
        break
"""


def start(*arguments, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, **options}
    return subprocess.Popen([*MAIN, "run", *arguments], **options)


def history(folder):
    notes = []
    ids = [run.run.id for run in stored_runs(folder, notes) if run.name == "job"][::-1]
    assert notes == []
    return ids


def test_a_kill_at_every_step_leaves_whole_files_and_the_next_run_works(cli):
    cli("run", "job.yaml")
    (old,) = history(Path("reports"))
    subprocess.run([sys.executable, "-c", KILL_AT_EVERY_STEP], check=True)
    states = {}
    for folder in Path("killed").iterdir():
        page, kept = (folder / "job.html").read_text(), history(folder)
        results = read_document(folder / "job.json").run.id
        assert {page, results} <= set(kept)
        assert (folder / "index.html").read_text().strip().endswith("</html>")
        states[page, results, *kept] = folder
    assert set(states) == {
        (old, old, old),
        (old, old, "9999", old),
        (old, "9999", "9999", old),
        ("9999", "9999", "9999", old),
        ("9999", "9999", "9999"),
    }
    for folder in states.values():
        assert cli("run", "job.yaml", "--out", folder).code == 0
        assert not (folder / ".evalpipe" / "drafts").exists()


def test_a_full_disk_leaves_everything_as_it_was(cli, snapshot):
    cli("run", "job.yaml")
    before = snapshot()
    limit = Path("reports/job.json").stat().st_size // 2
    process = start(
        "job.yaml",
        "--quiet",
        NO_CHARTS,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
    )
    errors = process.communicate()[1]
    assert process.returncode == 1
    assert errors.startswith("error: job.yaml: Could not write reports/")
    assert len(errors.splitlines()) == 1
    assert snapshot() == before


def test_runs_at_once_all_reach_the_history_and_the_index():
    Path("other.yaml").write_text(Path("job.yaml").read_text())
    processes = [start(name, NO_CHARTS) for name in ("job.yaml", "job.yaml", "other.yaml")]
    for process in processes:
        errors = process.communicate()[1]
        assert process.returncode == 0, errors
    assert len(history(Path("reports"))) == 2
    assert read_document(Path("reports/job.json")).run.id in Path("reports/job.html").read_text()
    assert all(f"{n}.html" in Path("reports/index.html").read_text() for n in ("job", "other"))


def test_ctrl_c_stops_a_long_fit_cleanly():
    Path("slow.yaml").write_text(
        "dataset: {builtin: digits}\n"
        "models: {m: {estimator: sklearn.ensemble.GradientBoostingClassifier,"
        " params: {n_estimators: 100000}}}"
    )
    # A job started in the background would otherwise inherit an ignored SIGINT.
    with start("slow.yaml", preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as job:
        try:
            next(line for line in job.stderr if "Train" in line)
            job.send_signal(signal.SIGINT)
            assert job.wait(60) == 130
            assert "Traceback" not in job.stderr.read()
        finally:
            job.kill()
    assert not Path("reports/slow.html").exists()


@pytest.mark.parametrize(("no_color", "styled"), [("", True), ("1", False)])
def test_a_terminal_gets_colour_unless_it_is_declined(no_color, styled):
    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "NO_COLOR": no_color}
    subprocess.run([*MAIN, "explain", "nothing"], stderr=theirs, env=environment)
    os.close(theirs)
    shown = b""
    with os.fdopen(ours, "rb", buffering=0) as screen, suppress(OSError):
        while chunk := screen.read(4096):
            shown += chunk
    assert b"There is no metric" in shown
    assert (b"\x1b[" in shown) == styled
