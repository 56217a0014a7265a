"""Where charts are drawn: in a helper process if one was started early, or else here.

Importing Altair and starting the chart engine take as long as training a small model. The import
holds the interpreter's lock, so only another process can do it while this one trains.
"""

import atexit
import os
import pickle
import subprocess
import sys
from contextlib import suppress
from threading import Lock

from evalpipe.report.charts.plots import Plot

_helper: subprocess.Popen[bytes] | None = None
_turn = Lock()


def start_helper() -> None:
    """Returns at once. The helper ends with this process, even a killed one: its input closes."""
    global _helper
    if _helper is None:
        with suppress(OSError):
            _helper = subprocess.Popen(
                [sys.executable, "-P", "-m", "evalpipe.report.charts.svg"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
                start_new_session=True,  # Ctrl-C is for this process, which then stops the helper
            )


@atexit.register
def stop_helper() -> None:
    global _helper
    if _helper is not None:
        helper, _helper = _helper, None
        with suppress(OSError), helper:
            helper.kill()


def draw(name: str, plot: Plot) -> str:
    with _turn:
        if _helper and _helper.stdin and _helper.stdout:
            try:
                pickle.dump((name, plot), _helper.stdin)
                _helper.stdin.flush()
                return str(pickle.load(_helper.stdout))
            except (OSError, EOFError, pickle.UnpicklingError):
                stop_helper()  # drawing here either works or shows what is wrong
        from evalpipe.report.charts.svg import to_svg

        return to_svg(name, plot)
