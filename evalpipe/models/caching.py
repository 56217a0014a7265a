"""What identifies a fit, and how one is written down: as arrays and JSON, never a pickle."""

import hashlib
import io
import json
import sys
from importlib.metadata import version
from pathlib import Path
from types import ModuleType
from typing import Any

import joblib
import numpy as np
import pandas as pd
import polars as pl
import scipy
import sklearn

from evalpipe.models.anatomy.cutoff import OwnCutoff
from evalpipe.models.anatomy.parts import is_fitted
from evalpipe.models.fitting import Fit, TrainingSet
from evalpipe.models.trust import is_installed


class _Unkeyable(Exception):
    """Two different values of this kind could be described alike."""


def digest(*parts: Any) -> str | None:
    """A hash of settings, arrays and estimators; None if it could not tell two of them apart."""
    try:
        return hashlib.sha256(json.dumps(_described(parts)).encode()).hexdigest()
    except _Unkeyable:
        return None


def table_digest(table: TrainingSet) -> str | None:
    """The rows' contents, and the code that will turn them into a fit."""
    ours = Path(__file__).parent
    code = [*ours.rglob("*.py"), *ours.parent.glob("metrics/*.py"), ours.parent / "data/splits.py"]
    code += ours.parent.glob("tasks/*.py")
    return digest(
        joblib.hash([table.features, table.rows, table.weight, table.labels], "sha1"),
        vars(table.task),
        [library.__version__ for library in (np, pd, pl, scipy, sklearn)],
        version("imbalanced-learn"),  # slow to import, and not every run needs it
        [path.read_bytes() for path in sorted(code)],
    )


def to_bytes(fit: Fit) -> bytes:
    """A fit as an .npz archive."""
    arrays = {key: value for key, value in vars(fit).items() if isinstance(value, np.ndarray)}
    rest = json.dumps({key: x for key, x in vars(fit).items() if key not in arrays}, default=vars)
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, rest=np.array(rest), **arrays)
    return buffer.getvalue()


def from_bytes(data: bytes) -> Fit:
    """The fit that `to_bytes` wrote."""
    with np.load(io.BytesIO(data), allow_pickle=False) as stored:
        arrays = {key: stored[key] for key in stored.files if key != "rest"}
        rest = json.loads(stored["rest"].item())
        return Fit(**rest | {"own": OwnCutoff(**rest["own"])}, **arrays)


def _described(value: Any) -> Any:
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, bytes):
        return ["bytes", hashlib.sha256(value).hexdigest()]
    if isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
        return [str(value.dtype), value.shape, _described(value.tobytes())]
    if isinstance(value, list | tuple):
        return [type(value).__name__, *map(_described, value)]
    if isinstance(value, dict):
        return ["dict", *map(_described, value.items())]
    if isinstance(value, type):
        return ["class", value.__module__, value.__qualname__, _code_of(value)]
    # An estimator that survives cloning fitted, as FrozenEstimator does, is more than its params.
    is_unfitted = hasattr(value, "get_params") and not is_fitted(value)
    if is_unfitted and not any(_is_learnt(name) for name in vars(value)):
        return [_described(type(value)), _described(value.get_params(deep=False))]
    raise _Unkeyable


def _is_learnt(attribute: str) -> bool:
    return attribute.endswith("_") and not attribute.startswith("_")


def _code_of(kind: type) -> dict[str, Any]:
    """Versions of the installed packages behind a class, and the source of the user's own."""
    home = sys.modules.get(kind.__module__)
    if kind.__module__ == "__main__" or getattr(home, kind.__qualname__, None) is not kind:
        raise _Unkeyable
    code: dict[str, Any] = {}
    pending = [parent.__module__ for parent in kind.__mro__]
    while pending:
        name = pending.pop()
        file = getattr(sys.modules.get(name), "__file__", None)
        if name in code or file is None:
            continue
        path, module = Path(file), sys.modules[name]
        release = getattr(sys.modules.get(name.partition(".")[0]), "__version__", None)
        code[name] = [str(release), _described(path.read_bytes()) if path.is_file() else None]
        if not is_installed(path):
            pending += [
                used.__name__
                if isinstance(used, ModuleType)
                else str(getattr(used, "__module__", ""))
                for used in vars(module).values()
            ]
    return dict(sorted(code.items()))
