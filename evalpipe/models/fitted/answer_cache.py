"""A callable's answers by row, kept through a run and cached until its code changes."""

import hashlib
import json
import os
import pickle
import re
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from importlib.util import source_from_cache
from pathlib import Path
from typing import Any

import pandas as pd

from evalpipe import numbers
from evalpipe.models.context import Cache
from evalpipe.models.trust import PACKAGE_FOLDERS, is_installed

# A service can change with no sign here, so each night's run must ask again.
_HOURS_KEPT = 12
_SECONDS_BETWEEN_SAVES = 60
_LARGEST_HASHED = 2**24  # bytes; a larger file is known by its size and time
_QUOTED = re.compile(rb"""(?<=["'])[\w~./-]*\w[\w ./-]*(?=["'])""")


class _OpenedFiles:
    """The files that Python opens while any of the user's functions runs.

    One record serves the process, since a module that two functions share reads its files once.
    """

    def __init__(self) -> None:
        self.read: set[str] = set()
        self.written: set[str] = set()
        self.is_recording = False
        sys.addaudithook(self._hear)

    def _hear(self, event: str, details: tuple[Any, ...]) -> None:
        if event == "open" and self.is_recording and not isinstance(details[0], int):
            path = os.path.abspath(os.fsdecode(details[0]))  # noqa: PTH100
            (self.written if details[2] & os.O_WRONLY else self.read).add(path)


_opened_files = cache(_OpenedFiles)


class AnswerCache:
    """Answers by their rows' keys. Only a function in a `module` of the user's has them cached."""

    def __init__(self, identity: Sequence[str] = (), module: Path | None = None) -> None:
        self.answers: dict[str, Any] = {}
        self._identity, self._module = identity, module
        self._times: dict[str, float] = {}
        self._states: dict[str, str] = {}  # of each file behind the answers, when it was first seen
        self._seen: set[str] = set()
        self._started = self._saved = time.time()
        self._is_unsaved = False
        self._reuses = False

    @contextmanager
    def keeping(self, cache: Cache | None) -> Iterator[dict[str, Any]]:
        """Yields the known answers. Those added in the block are cached, however it ends."""
        if not (cache and self._module):
            yield self.answers
            return
        if not self.answers:
            self._load(cache)
        self._note(str(self._module))
        try:
            _opened_files().is_recording = True
            yield self.answers
        finally:
            _opened_files().is_recording = False
            self._save(cache)

    def add(self, keys: list[str], answers: list[Any], cache: Cache | None) -> None:
        """Take in a batch, within `keeping`."""
        self.answers.update(zip(keys, answers, strict=True))
        if cache and self._module:
            self._times |= dict.fromkeys(keys, time.time())
            self._is_unsaved, opened = True, _opened_files()
            opened.is_recording = False
            for path in opened.read - self._seen:
                self._note(path)
            if time.time() - self._saved > _SECONDS_BETWEEN_SAVES:
                self._save(cache)
            opened.is_recording = True

    def notes(self) -> list[str]:
        """What a reader must know of answers that an earlier run was given."""
        if not self._reuses:
            return []
        minutes = numbers.counted(
            int(self._started - min(self._times.values())) // 60 + 1, "minute"
        )
        return [
            f"Answers cached in the {minutes} before this run were used again. If a service "
            "behind it has changed since, run with --no-cache."
        ]

    def _note(self, path: str) -> None:
        """Record a file's state and, for code, that of the files which it names in quotes."""
        if path in self._seen:
            return
        self._seen.add(path)
        if is_installed(path) or path.startswith(("/proc/", "/sys/", "/dev/")):
            return
        with suppress(ValueError):
            path = source_from_cache(path)
        self._states.setdefault(path, _state(path))
        if path.endswith(".py"):
            # A library in C, such as ONNX Runtime, opens its files unseen by Python.
            for name in _QUOTED.findall(_content(path)):
                for folder in (Path(), Path(path).parent):
                    named = os.path.abspath(folder / os.path.expanduser(name.decode()))  # noqa: PTH100, PTH111
                    if os.path.exists(named):  # noqa: PTH110
                        self._note(named)

    def _key(self) -> str:
        installed = [sorted(x.name for x in Path(f).glob("*.dist-info")) for f in PACKAGE_FOLDERS]
        parts = [*self._identity, self._module, Path.cwd(), sys.version, installed]
        return hashlib.sha256(repr(parts).encode()).hexdigest()

    def _load(self, cache: Cache) -> None:
        states, kept = json.loads(cache.get(self._key()) or "[{}, {}]")
        if all(_state(path) == state for path, state in states.items()):
            self._states |= states
            for key, (when, answer) in kept.items():
                if 0 <= time.time() - when < _HOURS_KEPT * 3600:
                    self.answers[key], self._times[key], self._reuses = answer, when, True

    def _save(self, cache: Cache) -> None:
        if self._is_unsaved:
            # What it writes, such as a log, is its output. A missing answer is asked for again.
            states = {p: x for p, x in self._states.items() if p not in _opened_files().written}
            kept = {
                key: (when, self.answers[key])
                for key, when in self._times.items()
                if self.answers[key] is not None
            }
            cache.put(self._key(), json.dumps([states, kept]).encode())
        self._is_unsaved, self._saved = False, time.time()


def _state(path: str) -> str:
    """A digest of a file or a folder's files, and of the environment variables that code names."""
    file = Path(path)
    if content := _content(path):
        names = _QUOTED.findall(content) if file.suffix == ".py" else []
        state: Any = content, [os.environ.get(name.decode()) for name in names]
    else:
        state = []
        with suppress(OSError):
            files = sorted(filter(Path.is_file, file.iterdir())) if file.is_dir() else [file]
            state = [(each.name, each.stat().st_size, each.stat().st_mtime_ns) for each in files]
    return hashlib.sha256(repr(state).encode()).hexdigest()


def _content(path: str) -> bytes:
    with suppress(OSError):
        if (file := Path(path)).is_file() and file.stat().st_size <= _LARGEST_HASHED:
            return file.read_bytes()
    return b""


def row_keys(frame: Any, as_list: bool, *, tells_copies_apart: bool) -> list[str]:
    """A key for each row, from its values and the columns' names and types.

    Rows that are alike may be repeats on purpose, to which a service gives different answers.
    """
    shape = hashlib.sha256(repr([as_list, frame.dtypes.to_dict()]).encode()).hexdigest()[:8]
    # pandas would hash other objects by their text, which for a long array leaves values out.
    objects = [name for name, kind in frame.dtypes.items() if pd.api.types.is_object_dtype(kind)]
    exact = frame.assign(**{name: frame[name].map(pickle.dumps) for name in objects})
    hashes = pd.util.hash_pandas_object(exact, index=False).reset_index(drop=True)
    copies = hashes.groupby(hashes).cumcount() if tells_copies_apart else [0] * len(hashes)
    return [f"{shape}{value:x}-{copy}" for value, copy in zip(hashes, copies, strict=True)]
