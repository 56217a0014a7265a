"""Which model files may be opened. Only the person at the command line can widen this."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from evalpipe.errors import InputError, KeyPath, Problem
from evalpipe.models.library import guarded

PICKLES = (".pkl", ".pickle", ".joblib")
# These hold numbers and names only, so they need no trust. Each is known by how it starts.
_BOOSTER_FILES = {
    "catboost": rb'CBM1|\s*\{\s*"(ctr_data|features_info|model_info)"',
    "lightgbm": rb"tree\r?\nversion=",
    "xgboost": rb'\s*\{\s*"(learner|Config)"|\{[LlIiU].{1,8}(learner|Config)',
}
_NEVER_PICKLES = (".json", ".ubj", ".txt", ".cbm")


@dataclass(frozen=True)
class Trust:
    """Whether pickles may be opened, and the types that a .skops file may hold."""

    pickle: bool = False
    types: tuple[str, ...] = ()


def booster_library(path: Path) -> str | None:
    """The library whose own format this file is in."""
    with path.open("rb") as file:
        start = file.read(256)
    return next(
        (name for name, sign in _BOOSTER_FILES.items() if re.match(sign, start, re.S)), None
    )


def check_file(path: Path, trust: Trust, at: KeyPath) -> None:
    """Refuse a file that is missing or not trusted, without running anything in it."""
    if not os.path.isfile(path):  # noqa: PTH113
        raise InputError(f"There is no file {path}. Paths are relative to the config.", at)
    with guarded(f"Reading {path.name}", "Check that you may read it.", at):
        if booster_library(path):
            return
    if path.suffix.lower() in _NEVER_PICKLES and not trust.pickle:
        raise InputError(
            f"{path.name} is not a model file of XGBoost, LightGBM or CatBoost. Write it with the "
            "model's save_model; what dump_model writes cannot be loaded again.",
            at,
        )
    if path.suffix.lower() == ".skops":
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
    elif not trust.pickle:
        cause = "is a pickle" if path.suffix.lower() in PICKLES else "is not a .skops file"
        lead = (
            f"{path.name} {cause}, and opening a pickle can run any code. Save the model with "
            "skops.io.dump as a .skops file or, if you trust this one,"
        )
        argument = f"{lead} pass trust_pickle=True."
        raise InputError([Problem(f"{lead} add --trust-pickle.", at, in_python=argument)])
