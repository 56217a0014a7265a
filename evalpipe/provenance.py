"""The record of a run: when it was, and with what."""

import platform
import secrets
import subprocess
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from importlib import metadata

from evalpipe.config.loading import Loaded
from evalpipe.data.tables import Dataset
from evalpipe.results.document import Run

_LIBRARIES = ("evalpipe", "polars", "numpy", "scipy", "scikit-learn", "imbalanced-learn", "altair")
_version_of = cache(metadata.version)  # what is imported stays, whatever is installed later


def describe_run(loaded: Loaded, dataset: Dataset, as_of: datetime | None) -> Run:
    now = datetime.now(UTC)
    return Run(
        # Ids sort by time; the random end keeps simultaneous runs apart.
        id=f"{now:%Y%m%dT%H%M%S%fZ}-{secrets.token_hex(3)}",
        time=now.isoformat(timespec="seconds"),
        durations={},
        versions=_versions(loaded),
        config_hash=loaded.hash,
        data_hash=dataset.fingerprint,
        git_commit=_git_commit(loaded),
        as_of=as_of.isoformat() if as_of else None,
        streaming=dataset.streaming,
    )


def _versions(loaded: Loaded) -> dict[str, str]:
    estimators = (model.estimator or "" for model in loaded.config.models.values())
    others = sorted({path.partition(".")[0] for path in estimators} - {"", "sklearn", "imblearn"})
    versions = {"python": platform.python_version()}
    for name in (*_LIBRARIES, *others):
        with suppress(metadata.PackageNotFoundError):
            versions[name] = _version_of(name)
    return versions


def _git_commit(loaded: Loaded) -> str | None:
    """The commit of the checkout that holds the config, if git is there to say."""
    try:
        command = ["git", "rev-parse", "--verify", "HEAD"]
        found = subprocess.run(command, cwd=loaded.config.path("."), capture_output=True, text=True)
    except OSError:
        return None
    return found.stdout.strip() if found.returncode == 0 else None
