"""A model that is only something to call, and how the user's own is imported."""

import importlib
import inspect
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any

from evalpipe.errors import InputError, KeyPath, suggest
from evalpipe.models.anatomy.inputs import InputType
from evalpipe.models.library import guarded
from evalpipe.models.trust import is_installed, own_module


@dataclass(frozen=True)
class Function:
    """A callable from a batch of rows to an answer for each, and what it declares of its input."""

    call: Callable[[Any], Any]
    description: str
    batch_size: int = 100
    names: Sequence[str] = ()  # of the columns that it takes
    types: Sequence[InputType] = ()  # of those, or of so many unnamed ones
    libraries: Sequence[str] = ()


@dataclass
class OwnFunction:
    """The callable that `module:name` names. It is imported only once a row needs it."""

    written: str
    folder: Path
    at: KeyPath
    modules: dict[str, ModuleType]  # those already imported from the folder
    _found: Any = field(default=None, init=False)

    def __call__(self, rows: Any) -> Any:
        with importing_from(self.folder, self.modules):
            if self._found is None:
                self._found = self._imported()
            return call_function(self._found, rows)

    def _imported(self) -> Any:
        module, _, path = self.written.partition(":")
        own_module(self.written, self.folder, self.at)
        with guarded(f"Importing {module}", "Check that Python itself can import it.", self.at):
            found: Any = importlib.import_module(module)
        for name in path.split("."):
            public = [each for each in dir(found) if not each.startswith("_")]
            if name not in public:
                raise InputError(f"{module} has no {path!r}. {suggest(name, public)}", self.at)
            found = getattr(found, name)
            home = str(getattr(found, "__module__", "")).partition(".")[0]
            is_pythons = inspect.isroutine(found) and home in sys.stdlib_module_names
            if is_pythons or inspect.ismodule(found) or inspect.isclass(found):
                break
        else:
            if callable(found):
                return found
        raise InputError(f"{path} is not a function of your own, or an object to call.", self.at)


def call_function(function: Any, rows: Any) -> Any:
    """Call it on the rows. The columns of a classifier's `predict_proba` get its classes' names."""
    returned = function(rows)
    classes = getattr(getattr(function, "__self__", None), "classes_", ())
    if getattr(returned, "shape", ())[1:] == (len(classes),):
        return dict(zip(classes, returned.T, strict=True))
    return list(returned) if isinstance(returned, Iterator) else returned


@contextmanager
def importing_from(folder: Path, modules: dict[str, ModuleType]) -> Iterator[None]:
    """Imports look in this folder first, and what they find there is kept apart, in `modules`.

    Two configs may each have a scoring.py, and neither may be given the other's.
    """
    folder = folder.absolute()
    if not modules:
        importlib.invalidate_caches()
    theirs = {name: sys.modules.pop(name) for name in _shadowed(folder)}
    before = set(sys.modules)
    sys.modules.update(modules)
    sys.path.insert(0, str(folder))
    try:
        yield
    finally:
        for name in sys.modules.keys() - before:
            if _is_from(folder, name):
                modules[name] = sys.modules[name]
        for name in modules:
            sys.modules.pop(name, None)
        sys.modules.update(theirs)
        sys.path.remove(str(folder))


def _shadowed(folder: Path) -> list[str]:
    """Modules of the user's that were imported earlier, under the name of a file in the folder."""
    names = (file.stem for file in folder.glob("*.py") if file.stem != "__main__")
    files = {name: getattr(sys.modules.get(name), "__file__", None) for name in names}
    return [name for name, file in files.items() if file and not is_installed(file)]


def _is_from(folder: Path, name: str) -> bool:
    top = name.partition(".")[0]
    own = getattr(sys.modules.get(top), "__dict__", {})
    places = [own.get("__file__"), *own.get("__path__", ())]
    return top != "evalpipe" and any(
        str(place) in (str(folder / f"{top}.py"), str(folder / top)) for place in places
    )
