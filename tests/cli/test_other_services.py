"""The manual's scripts for other services, against servers on loopback."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.request import urlopen

import pytest

DOCS = Path(__file__).parents[2] / "docs"
MANUAL = (DOCS / "scheduled-runs.md").read_text()


@pytest.fixture(autouse=True)
def nightly_run(tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    Path("rows.csv").write_text("y,s\n" + "1,0.9\n" * 30 + "1,0.2\n" * 10 + "0,0.1\n" * 60)
    Path("churn.yaml").write_text(
        "dataset: {path: rows.csv, target: y}\nmodels: {m: {scores: s}}\n"
        "thresholds: {default: 0.5, top 10%: 0.8}"
    )
    assert cli("run", "churn.yaml", "--markdown", "summary.md").code == 0


def follow(recipe, python=sys.executable, **variables):
    script = re.search(f"# {recipe}\n(.*?)```", MANUAL, re.DOTALL)[1]
    return subprocess.check_output([python, "-c", script], env=os.environ | variables, text=True)


def test_the_summary_reaches_a_webhook():
    received = []

    class Hook(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Hook) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        follow("post_summary.py", WEBHOOK_URL=f"http://127.0.0.1:{server.server_port}/")
    text = Path("summary.md").read_text()
    assert received == [{"text": text, "blocks": [{"type": "markdown", "text": text}]}]


@pytest.mark.skipif("MLFLOW_PYTHON" not in os.environ, reason="needs a Python that has MLflow")
def test_a_run_reaches_mlflow_and_a_model_comes_from_it(monkeypatch):
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    monkeypatch.setenv("MLFLOW_SERVER_ENABLE_JOB_EXECUTION", "false")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    python, address = os.environ["MLFLOW_PYTHON"], f"http://127.0.0.1:{port}"
    options = f"--host 127.0.0.1 --port {port} --workers 1 --backend-store-uri sqlite:///runs.db"
    command = [python, "-m", "mlflow", "server", *options.split()]
    with subprocess.Popen(command, start_new_session=True) as server:
        try:
            while server.poll() is None and not answers(port):
                time.sleep(0.3)
            follow("log_to_mlflow.py", python, MLFLOW_TRACKING_URI=address)
            (page,) = Path().glob("mlartifacts/**/churn.html")
            with urlopen(f"{address}/api/2.0/mlflow/runs/get?run_id={page.parts[2]}") as reply:
                logged = json.load(reply)["run"]["data"]["metrics"]
            from_the_registry(address)
        finally:
            os.killpg(server.pid, 9)
    values = {each["key"]: each["value"] for each in logged}
    assert [values[f"m/none/{name}/recall/value"] for name in ("default", "top 10_")] == [0.75] * 2


def from_the_registry(address):
    """The recipe's model gives the same figures from the registry as from the notebook."""
    shutil.copytree(DOCS.parent / "configs", "configs")
    recipe = (DOCS / "recipes/review-a-model.md").read_text()
    notebook, registry = re.findall(r"^```py\w*\n(.*?)^```", recipe, re.M | re.S)
    register = (
        "import mlflow.sklearn; mlflow.sklearn.log_model(model, registered_model_name='payments',"
        " serialization_format='cloudpickle', pip_requirements=[])"
    )
    show = "print(results.candidates['description'][0], results.value('brier'))"
    script = "\n".join([notebook, register, show, registry, show])
    variables = os.environ | {"MLFLOW_TRACKING_URI": address}
    printed = subprocess.check_output([sys.executable, "-c", script], env=variables, text=True)
    own, registered = printed.splitlines()[-2:]
    assert re.search(r"from models:/payments/1 \(m-\w+\)", registered)
    assert float(registered.split()[-1]) == pytest.approx(float(own.split()[-1]))


def answers(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
