import json

import pytest

from evalpipe.config.loading import load_config
from evalpipe.errors import InputError

MODELS = {"m": {"scores": "p"}}


def with_database(connection, **rest):
    dataset = {"query": "SELECT 1", "connection": connection}
    return load_config({"dataset": dataset, "models": MODELS, **rest})


@pytest.mark.parametrize(
    ("connection", "stored"),
    [
        ("postgresql://me:hunter2@db/x", "postgresql://me:***@db/x"),
        ("postgresql://me:hun@ter/2 #@db:5432/x", "postgresql://me:***@db:5432/x"),
        ("postgresql://me@corp:hunter2@db/x", "postgresql://me@corp:***@db/x"),
        ("postgresql://db/x?password=hunter2&ssl=1", "postgresql://db/x?password=***&ssl=1"),
        ("me:hunter2@db/x", "me:***@db/x"),
        ("Server=db;PWD=hunter2;", "Server=db;PWD=***;"),
        ("postgresql://me:${DB_PASS}@db/x", "postgresql://me:${DB_PASS}@db/x"),
        ("${DB}", "${DB}"),
    ],
)
def test_no_password_is_stored_or_told(monkeypatch, connection, stored):
    monkeypatch.setenv("DB_PASS", "hunter2")
    monkeypatch.setenv("DB", "postgresql://me:hunter2@db/x")
    loaded = with_database(connection)
    used = loaded.config.dataset.connection
    assert "hun" in used
    assert loaded.stored["dataset"]["connection"] == stored
    assert "hun" not in str(loaded.locate(InputError(f"Cannot reach {used}."))) + repr(loaded)


def test_a_password_is_hidden_however_a_driver_spells_it():
    loaded = with_database("postgresql://me:p%40ss@db/x")
    assert loaded.scrub("bad password p@ss (p%40ss)") == "bad password *** (***)"


def test_the_hash_gives_no_hold_on_a_password():
    assert with_database("mysql://me:one@db").hash == with_database("mysql://me:two@db").hash


def test_references_stay_unexpanded_even_under_shorthands(monkeypatch):
    monkeypatch.setenv("VALUE", "confidential")
    model = {
        "estimator": "x.Y",
        "params": {"a": "${VALUE}", "api_key": "typed-in", "token_pattern": "kept"},
        "search": {"b": ["${VALUE}"]},
    }
    loaded = load_config(
        {
            "title": "For ${VALUE}, not $${VALUE}",
            "dataset": {"path": "https://files.example/${VALUE}.csv?sig=typed-in"},
            "models": {"m": model},
            "slices": ["${VALUE}", {"column": "x ${VALUE}"}],
        }
    )
    assert loaded.config.title == "For confidential, not ${VALUE}"
    stored = json.dumps(loaded.stored)
    assert "confidential" not in stored
    assert "typed-in" not in stored
    assert "kept" in stored
    assert loaded.scrub("Y(a='confidential', api_key='typed-in')") == (
        "Y(a='${VALUE}', api_key='***')"
    )


def test_short_harmless_values_do_not_mangle_other_text(monkeypatch):
    monkeypatch.setenv("N", "1")
    monkeypatch.setenv("DB_PASS", "sql")
    loaded = with_database("mysql://me:${DB_PASS}@db", seed="${N}", title="Batch ${N}")
    assert loaded.config.seed == 1
    assert loaded.scrub("1 of 10 mysql rows") == "1 of 10 mysql rows"
    assert loaded.scrub("1") == "1"
    assert loaded.scrub("Batch 1") == "Batch ${N}"
    assert loaded.scrub("password sql refused") == "password ${DB_PASS} refused"


def test_an_unset_variable_is_the_only_complaint(monkeypatch):
    monkeypatch.delenv("NOT_SET", raising=False)
    with pytest.raises(InputError, match="NOT_SET is not set") as caught:
        with_database("mysql://db", seed="${NOT_SET}")
    assert len(caught.value.problems) == 1


def test_a_type_error_does_not_quote_a_secret(monkeypatch):
    monkeypatch.setenv("TOKEN", "abc")
    with pytest.raises(InputError, match=r"not '\$\{TOKEN\}'"):
        with_database("mysql://db", seed="${TOKEN}")


@pytest.mark.parametrize("connection", ["mysql://me:hunter 2@db/x", "me:hunter2@db/x"])
def test_a_samples_password_is_hidden_like_the_datasets(connection):
    loaded = with_database("mysql://db", samples={"dev": {"connection": connection}})
    assert loaded.stored["samples"]["dev"]["connection"].endswith("me:***@db/x")
    assert "hunter" not in loaded.scrub(f"Cannot reach {connection}.")
