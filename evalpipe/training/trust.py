"""Which model files may be opened. Only the person at the command line can widen this."""

import os
from dataclasses import dataclass
from pathlib import Path

from evalpipe.errors import InputError, KeyPath
from evalpipe.training.library import guarded

PICKLES = (".pkl", ".pickle", ".joblib")


@dataclass(frozen=True)
class Trust:
    pickle: bool = False
    types: tuple[str, ...] = ()


def check_file(path: Path, trust: Trust, at: KeyPath) -> None:
    """Refuse a file that is missing or not trusted, without running anything in it."""
    if not os.path.isfile(path):  # noqa: PTH113
        raise InputError(f"There is no file {path}. Paths are relative to the config.", at)
    if path.suffix.lower() == ".skops":
        from skops.io import get_untrusted_types

        with guarded(f"Reading {path.name}", "Save the model with skops.io.dump.", at):
            untrusted = [name for name in get_untrusted_types(file=path) if name not in trust.types]
        if untrusted:
            raise InputError(
                f"{path.name} holds types that skops does not vouch for, and loading them can run "
                "code. If you know them and trust the file, add: "
                + " ".join(f"--trust-type {name}" for name in untrusted),
                at,
            )
    elif not trust.pickle:
        cause = "is a pickle" if path.suffix.lower() in PICKLES else "is not a .skops file"
        raise InputError(
            f"{path.name} {cause}, and opening a pickle can run any code. Save the model with "
            "skops.io.dump as a .skops file or, if you trust this one, add --trust-pickle.",
            at,
        )
