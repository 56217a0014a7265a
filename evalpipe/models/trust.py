"""What a model file is, and which files and modules may be opened.

Only the person at the command line can allow a file that holds code.
"""

import os
import re
import site
import sys
import sysconfig
from dataclasses import dataclass
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path

import yaml

from evalpipe.errors import InputError, KeyPath, Problem
from evalpipe.models.library import guarded

PACKAGE_FOLDERS = [*site.getsitepackages(), site.getusersitepackages()]
_STANDARD_LIBRARY = sysconfig.get_path("stdlib")
# Each is known by how it starts. All but pickles hold numbers and names only, so need no trust.
_SIGNATURES = {
    "catboost": rb'CBM1|\s*\{\s*"(ctr_data|features_info|model_info)"',
    "lightgbm": rb"tree\r?\nversion=",
    "xgboost": rb'\s*\{\s*"(learner|Config)"|\{[LlIiU].{1,8}(learner|Config)',
    "onnx": rb"\x08[\x03-\x1f][\x12\x1a\x22\x28\x32\x3a]",  # its IR version, then a later field
    # Plain, or as joblib compresses it: with zlib, gzip, bzip2, xz, lzma or LZ4.
    "pickle": rb"\x80[\x02-\x05]|c[\w.]+\n\w+\n|x[\x01^\x9c\xda]|\x1f\x8b|BZh|\xfd7zXZ|\]\0\0"
    rb'|\x04"M\x18',
}
_FLAVOURS = {  # the key in MLmodel that names each one's file
    "sklearn": "pickled_model",
    **dict.fromkeys(["xgboost", "lightgbm", "catboost", "onnx"], "data"),
}
_OTHERWISE = (
    "evalpipe opens ONNX, .skops, the files of XGBoost, LightGBM and CatBoost, pickles and MLflow "
    "folders. Load any other model in a function of your own, and name that under `function`."
)


@dataclass(frozen=True)
class Trust:
    """Whether pickles may be opened, and the types that a .skops file may hold."""

    pickle: bool = False
    types: tuple[str, ...] = ()


def is_in_registry(file: str) -> bool:
    """Whether this is the URI of a model that MLflow must fetch."""
    return file.startswith(("models:/", "runs:/"))


def format_of(path: Path) -> str | None:
    """`mlflow`, `skops`, `onnx`, `pickle` or a booster's library; None for anything else."""
    if path.is_dir():
        return "mlflow" if (path / "MLmodel").is_file() else None
    if path.suffix.lower() == ".skops":
        return "skops"
    with path.open("rb") as file:
        start = file.read(256)
    return next((name for name, sign in _SIGNATURES.items() if re.match(sign, start, re.S)), None)


def check_file(path: Path, trust: Trust, at: KeyPath) -> str:
    """Its format. Refuses a file that is missing, unknown or untrusted, running nothing in it."""
    if not (os.path.isfile(path) or os.path.isdir(path)):  # noqa: PTH112, PTH113
        raise InputError(f"There is no file {path}. Paths are relative to the config.", at)
    with guarded(f"Reading {path.name}", "Check that you may read it.", at):
        format = format_of(path)
    if format is None:
        raise InputError(_unknown(path), at)
    if format == "mlflow":
        if file := mlflow_contents(path, at)[0]:
            check_file(file, trust, at)
        elif not trust.pickle:
            lead = f"MLflow would load {path.name}, which can run any code. If you trust it,"
            raise _untrusted(lead, at)
    elif format == "skops":
        from skops.io import get_untrusted_types

        with guarded(f"Reading {path.name}", "Save the model with skops.io.dump.", at):
            untrusted = [name for name in get_untrusted_types(file=path) if name not in trust.types]
        if untrusted:
            lead = (
                f"{path.name} holds types that skops does not vouch for, and loading them can run "
                "code. If you know them and trust the file,"
            )
            flags = " ".join(f"--trust-type {name}" for name in untrusted)
            argument = f"{lead} pass trust_types={untrusted}"
            raise InputError([Problem(f"{lead} add: {flags}", at, in_python=argument)])
    elif format == "pickle" and not trust.pickle:
        lead = (
            f"{path.name} is a pickle, and opening a pickle can run any code. Save the model with "
            "skops.io.dump as a .skops file or, if you trust this one,"
        )
        raise _untrusted(lead, at)
    return format


def mlflow_contents(folder: Path, at: KeyPath) -> tuple[Path | None, Path | None]:
    """Its flavour's file, if evalpipe opens that itself, and the folder of any code beside it."""
    with guarded(f"Reading {folder.name}/MLmodel", "Save the model again.", at):
        flavours = yaml.safe_load((folder / "MLmodel").read_bytes())["flavors"]
        for name, key in _FLAVOURS.items():
            own = flavours.get(name, {})
            if key in own and (file := folder / own[key]).is_file():
                return file, folder / own["code"] if own.get("code") else None
    return None, None


def is_installed(path: str | Path) -> bool:
    """Whether a file belongs to Python or to an installed package, and so is not the user's own."""
    return any(map(Path(path).is_relative_to, [_STANDARD_LIBRARY, *PACKAGE_FOLDERS]))


def own_module(function: str, folder: Path, at: KeyPath) -> Path:
    """Where the module of `module:name` is, found without importing it.

    Installed code is refused, or a config could hand its data to the likes of `subprocess:run`.
    """
    module, _, name = function.partition(":")
    top = module.partition(".")[0]
    if top in sys.stdlib_module_names or top == "__main__":
        raise InputError(f"{top} is part of Python. Name a module of your own.", at)
    PathFinder.invalidate_caches()
    beside = PathFinder.find_spec(top, [str(folder.absolute())])
    found = beside if beside and beside.origin else find_spec(top) or beside
    if found is None:
        cure = f"Put {top}.py beside the config, or its folder on PYTHONPATH."
        raise InputError(f"There is no module {top!r}. {cure}", at)
    path = Path(found.origin or next(iter(found.submodule_search_locations or ())))
    if is_installed(path) or top == "evalpipe":
        raise InputError(
            f"{top} is an installed package, and a config may call only your own code. Write "
            f"`from {module} import {name.partition('.')[0]}` in a file beside the config, and "
            "name that file's module.",
            at,
        )
    return path


def _untrusted(lead: str, at: KeyPath) -> InputError:
    argument = f"{lead} pass trust_pickle=True."
    return InputError([Problem(f"{lead} add --trust-pickle.", at, in_python=argument)])


def _unknown(path: Path) -> str:
    if path.is_dir():
        return f"{path.name} is a folder with no MLmodel file. {_OTHERWISE}"
    if path.suffix.lower() in (".json", ".ubj", ".txt", ".cbm"):
        return (
            f"{path.name} is not a model file of XGBoost, LightGBM or CatBoost. Write it with the "
            "model's save_model; what dump_model writes cannot be loaded again."
        )
    return f"{path.name} is in no format that evalpipe knows, or is damaged. {_OTHERWISE}"
