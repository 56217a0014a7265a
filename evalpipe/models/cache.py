"""What training needs of a cache. It is apart from `caching`, which imports scikit-learn."""

from typing import Protocol


class Cache(Protocol):
    """Where fits are kept between runs. Neither method fails, and `get` gives only what was put."""

    def get(self, key: str) -> bytes | None: ...

    def put(self, key: str, data: bytes) -> None: ...
