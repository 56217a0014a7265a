"""Opening a model file, and saying so if another version of scikit-learn saved it."""

import re
import warnings
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import sklearn
from sklearn.exceptions import InconsistentVersionWarning

from evalpipe.errors import InputError, KeyPath
from evalpipe.models.fitted.boosters import read_booster
from evalpipe.models.library import guarded
from evalpipe.models.trust import Trust, booster_library, check_file

_RECORDED_VERSION = re.compile(rb"_sklearn_version.{0,200}?(\d+\.\d+\.\d+)", re.S)
_OLDEST = (1, 6)  # as in pyproject.toml


@dataclass(frozen=True)
class Opened:
    model: Any
    notes: list[str]
    mismatch: str | None = None  # the cause and the cure, if it then fails


def open_model(path: Path, trust: Trust, at: KeyPath) -> Opened:
    check_file(path, trust, at)
    versions: list[str] = []
    try:
        with guarded(f"Loading {path.name}", "{cure}", at) as notes:
            model = _read(path, trust, versions, at)
    except InputError as error:
        if error.__cause__ is None:
            raise
        cure = _cure(error.__cause__, versions or _recorded(path))
        raise InputError(error.problems[0].message.replace("{cure}", cure), at) from error
    mismatch = _mismatch(versions)
    return Opened(
        model,
        notes + [f"{mismatch} Until then it may predict otherwise."] * bool(mismatch),
        mismatch,
    )


def _read(path: Path, trust: Trust, versions: list[str], at: KeyPath) -> Any:
    """Adds to `versions` as the estimators are unpacked, since a later one may fail."""
    if library := booster_library(path):
        return read_booster(path, library, at)
    caught: list[warnings.WarningMessage] = []
    try:
        with warnings.catch_warnings(record=True) as caught:
            if path.suffix.lower() == ".skops":
                from skops.io import load

                return load(path, trusted=list(trust.types))
            import joblib

            return joblib.load(path)
    finally:
        for each in caught:
            if isinstance(each.message, InconsistentVersionWarning):
                versions.append(each.message.original_sklearn_version)
            else:
                warnings.warn(each.message, stacklevel=1)


def _recorded(path: Path) -> list[str]:
    """For a file that failed before its first estimator was whole."""
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            names = [name for name in archive.namelist() if name == "schema.json"]
            content = b"".join(map(archive.read, names))
    else:
        content = path.read_bytes()
    return [found[1].decode()] if (found := _RECORDED_VERSION.search(content)) else []


def _mismatch(versions: list[str]) -> str | None:
    if not versions or (saved := versions[0]) == sklearn.__version__:
        return None
    cause = f"It was saved with scikit-learn {saved}, and this is {sklearn.__version__}."
    if tuple(map(int, re.findall(r"\d+", saved)[:2])) < _OLDEST:
        return (
            f"{cause} evalpipe needs {'.'.join(map(str, _OLDEST))} or later, so write the model's "
            "scores to a column where it was saved, and name that under `scores`."
        )
    return f"{cause} Install that version beside evalpipe: pip install 'scikit-learn=={saved}'."


def _cure(error: BaseException, versions: list[str]) -> str:
    missing = error.name or "" if isinstance(error, ModuleNotFoundError) else ""
    if missing and not missing.startswith("sklearn"):
        package = missing.partition(".")[0]
        return (
            f"Install {package} beside evalpipe; for your own module, put its folder on PYTHONPATH."
        )
    if "'__main__'" in str(error):
        return (
            "It holds code from the script or notebook that saved it. Move that code to a module "
            "on PYTHONPATH and save it again, or pass the object to evalpipe.run as `fitted`."
        )
    return _mismatch(versions) or "Install the library versions that saved it, or save it again."
