"""What running a model takes, beside the config and the rows. It imports no scikit-learn."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

from evalpipe.models.trust import Trust
from evalpipe.workers import Workers


class Cache(Protocol):
    """Where fits are kept between runs. Neither method fails, and `get` gives only what was put."""

    def get(self, key: str) -> bytes | None:
        """What was stored under the key, if it is still there and whole."""

    def put(self, key: str, data: bytes) -> None:
        """Stores the data, if that is possible."""


@dataclass(frozen=True)
class ModelContext:
    """The options and the state of a run that concern its models."""

    trust: Trust = field(default_factory=Trust)
    estimators: Mapping[str, object] = field(default_factory=dict)  # from Python, fitted or not
    workers: Workers = field(default_factory=Workers)
    cache: Cache | None = None
    opened: dict[Any, Any] = field(default_factory=dict)  # callables and downloads, for reuse
