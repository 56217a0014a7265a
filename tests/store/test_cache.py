import os

import pytest

from evalpipe.store.atomic import DRAFT_SUFFIX
from evalpipe.store.cache import FitCache


def test_gives_back_what_was_put_and_makes_no_folder_before(tmp_path):
    cache = FitCache(tmp_path / "cache")
    assert cache.get("a") is None
    assert not (tmp_path / "cache").exists()
    cache.put("a", b"first")
    assert FitCache(tmp_path / "cache").get("a") == b"first"


@pytest.mark.parametrize(
    "damage", [lambda data: data[:-1], lambda data: b"", lambda data: data[:-1] + b"?"]
)
def test_a_damaged_entry_is_a_miss(tmp_path, damage):
    cache = FitCache(tmp_path)
    cache.put("a", b"first")
    (entry,) = tmp_path.iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    assert cache.get("a") is None


def test_an_entry_under_another_key_is_a_miss(tmp_path):
    cache = FitCache(tmp_path)
    cache.put("a", b"first")
    (tmp_path / "a.fit").rename(tmp_path / "b.fit")
    assert cache.get("b") is None


def test_the_least_recently_used_and_stray_drafts_give_way(tmp_path):
    cache = FitCache(tmp_path, max_bytes=2500)
    cache.put("a", bytes(1000))
    cache.put("b", bytes(1000))
    (tmp_path / f".left{DRAFT_SUFFIX}").write_bytes(bytes(100))
    (tmp_path / "notes.txt").write_bytes(bytes(5000))
    for age, path in enumerate(sorted(tmp_path.iterdir())):
        os.utime(path, (age, age))
    cache.get("a")
    cache.put("c", bytes(1000))
    cache.put("too large", bytes(3000))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.fit", "c.fit", "notes.txt"]


def test_a_folder_that_cannot_be_written_fails_nothing(tmp_path):
    (tmp_path / "file").write_text("in the way")
    cache = FitCache(tmp_path / "file" / "cache")
    cache.put("a", b"first")
    assert cache.get("a") is None
