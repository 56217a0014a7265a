"""Classification reports that give every number its uncertainty.

The names in `__all__` are the public API. Every submodule is private.
"""

from typing import TYPE_CHECKING

from evalpipe.errors import CrossCheckError, EvalpipeError, InputError, OutputError

if TYPE_CHECKING:
    from evalpipe.api import Results, evaluate, load, run

__all__ = [
    "CrossCheckError",
    "EvalpipeError",
    "InputError",
    "OutputError",
    "Results",
    "evaluate",
    "load",
    "run",
]


def __getattr__(name: str) -> object:
    # Loaded on first use, so that importing the package, and with it `--help`, stays quick.
    if name in __all__:
        from evalpipe import api

        return getattr(api, name)
    raise AttributeError(f"module 'evalpipe' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
