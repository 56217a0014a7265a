"""The record of a run: when it was, and with what."""

import platform
import secrets
import subprocess
import sys
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import cache
from importlib import metadata

from evalpipe.config.loading import Loaded
from evalpipe.config.values import on_wall_clock
from evalpipe.data.tables import Predictions
from evalpipe.results.document import Run

_LIBRARIES = ("evalpipe", "polars", "numpy", "scipy", "scikit-learn", "imbalanced-learn", "altair")
_version_of = cache(metadata.version)  # what is imported stays, whatever is installed later


def describe_run(
    loaded: Loaded, predictions: Predictions | None, as_of: datetime | None, latest_row: str | None
) -> Run:
    """A new run's id, time, library versions, and the hashes of its config and data."""
    id, time = new_id_and_time()
    return Run(
        id=id,
        time=time,
        durations={},
        versions=_versions(predictions.libraries if predictions else ()),
        config_hash=loaded.hash,
        data_hash=predictions.dataset.fingerprint if predictions else "",
        git_commit=_git_commit(loaded),
        as_of=as_of and on_wall_clock(as_of, loaded.config.dataset.timezone).isoformat(),
        latest_row=latest_row,
        streaming=bool(predictions and predictions.dataset.streaming),
        overridden=list(loaded.overridden),
    )


def clock() -> datetime:
    """The time now."""
    return datetime.now(UTC)


def new_id_and_time() -> tuple[str, str]:
    """A new run's id and time. Ids sort by time, and a random end keeps them distinct."""
    now = clock()
    return f"{now:%Y%m%dT%H%M%S%fZ}-{secrets.token_hex(3)}", now.isoformat(timespec="seconds")


def _versions(packages: Sequence[str]) -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for name in (*_LIBRARIES, *(name for name in packages if name not in ("sklearn", "imblearn"))):
        try:
            versions[name] = _version_of(name)
        except metadata.PackageNotFoundError:
            # It may be installed under another name, as xgboost is by xgboost-cpu.
            if version := getattr(sys.modules.get(name), "__version__", None):
                versions[name] = str(version)
    return versions


def _git_commit(loaded: Loaded) -> str | None:
    """The commit of the checkout that holds the config, if git is there to say."""
    try:
        command = ["git", "rev-parse", "--verify", "HEAD"]
        found = subprocess.run(command, cwd=loaded.config.path("."), capture_output=True, text=True)
    except OSError:
        return None
    return found.stdout.strip() if found.returncode == 0 else None
