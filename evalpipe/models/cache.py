"""What training needs of a cache. It is apart from `caching`, which imports scikit-learn."""

from typing import Protocol


class Cache(Protocol):
    """Where fits are kept between runs. Neither method fails, and `get` gives only what was put."""

    def get(self, key: str) -> bytes | None:
        """What was stored under the key, if it is still there and whole."""

    def put(self, key: str, data: bytes) -> None:
        """Stores the data, if that is possible."""
