"""Opening a model file, and saying so if another version of scikit-learn saved it."""

import re
import warnings
import zipfile
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import joblib
import sklearn
from sklearn.exceptions import InconsistentVersionWarning

from evalpipe.errors import EvalpipeError, KeyPath
from evalpipe.models.anatomy.parts import BOOSTERS
from evalpipe.models.fitted.boosters import read_booster
from evalpipe.models.fitted.functions import importing_from
from evalpipe.models.fitted.runtimes import read_onnx, read_pyfunc
from evalpipe.models.library import failure, guarded
from evalpipe.models.trust import Trust, check_file, mlflow_contents

_RECORDED_VERSION = re.compile(rb"_sklearn_version.{0,200}?(\d+\.\d+\.\d+)", re.S)
_OLDEST = (1, 6)  # as in pyproject.toml


@dataclass(frozen=True)
class OpenedModel:
    """The object that a file held, with any warnings from loading it."""

    model: Any
    notes: list[str]
    mismatch: str | None = None  # the cause and the cure, if it then fails
    name: str | None = None  # of its file or URI


def open_model(path: Path, trust: Trust, at: KeyPath) -> OpenedModel:
    """The object in a model file, if the file is trusted."""
    format = check_file(path, trust, at)
    with guarded(f"Loading {path.name}", "Save it again.", at) as notes:
        with warnings.catch_warnings(record=True) as caught:
            try:
                model = _read(path, format, trust, at)
            except EvalpipeError:
                raise
            except Exception as error:
                cure = _cure(error, _versions(caught) or _recorded(path))
                raise failure(f"Loading {path.name}", error, cure, at) from error
        for each in caught:
            if each.category is not InconsistentVersionWarning:
                warnings.warn(each.message, stacklevel=1)
    if mismatch := _mismatch(_versions(caught)):
        notes.append(f"{mismatch} Until then it may predict otherwise.")
    return OpenedModel(model, notes, mismatch, path.name)


def _read(path: Path, format: str, trust: Trust, at: KeyPath) -> Any:
    if format == "mlflow":
        return _read_mlflow(path, trust, at)
    if format == "onnx":
        return read_onnx(path, at)
    if format in BOOSTERS:
        return read_booster(path, format, at)
    if format == "skops":
        from skops.io import load

        return load(path, trusted=list(trust.types))
    return joblib.load(path)


def _read_mlflow(folder: Path, trust: Trust, at: KeyPath) -> Any:
    """The model from its flavour's own file if possible, since pyfunc may give only labels."""
    file, code = mlflow_contents(folder, at)
    if file is None:
        return read_pyfunc(folder, at)
    with importing_from(code, {}) if code and trust.pickle else nullcontext():
        return _read(file, check_file(file, trust, at), trust, at)


def _versions(caught: list[Any]) -> list[str]:
    """The versions of scikit-learn that saved the estimators which have been unpacked."""
    mismatches = (each.message for each in caught if each.category is InconsistentVersionWarning)
    return [each.original_sklearn_version for each in mismatches]


def _recorded(path: Path) -> list[str]:
    """The version of scikit-learn in the raw bytes of a file that failed to load."""
    if path.is_dir():
        return [saved for file in path.glob("model.*") for saved in _recorded(file)]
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
