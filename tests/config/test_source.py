import pytest

from evalpipe.config.source import MAX_BYTES, RawConfig
from evalpipe.errors import InputError


@pytest.fixture
def read(tmp_path):
    def read(text):
        path = tmp_path / "c.yaml"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return RawConfig.from_file(path)

    return read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_as_editors_save_them(read, encoding):
    assert read("title: Größe\r\nseed: 1\r\n".encode(encoding)).values == {
        "title": "Größe",
        "seed": "1",
    }


def test_a_duplicate_key_names_both_lines(read):
    (problem,) = read("a:\n  b: 1\n  c: 2\n  b: 3\n").problems
    assert problem.location.endswith(":4")
    assert "line 2" in problem.message


def test_a_merge_yields_to_the_maps_own_keys(read):
    source = read("a: &shared {x: 1, y: 2}\nb: {<<: *shared, y: 3}\n")
    assert source.values["b"] == {"x": "1", "y": "3"}
    assert source.problems == []


def test_an_override_leaves_the_other_uses_of_an_alias_alone(read):
    source = read("a: &shared {x: 1}\nb: *shared\n")
    source.override("b.x=2")
    assert source.values == {"a": {"x": "1"}, "b": {"x": "2"}}


def bomb(item):
    return "a0: &a0 {x: 1}\n" + "".join(
        f"a{n}: &a{n} {item.format(', '.join([f'*a{n - 1}'] * 9))}\n" for n in range(1, 12)
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (bomb("[{}]"), "50,000 values"),
        (bomb("{{<<: [{}]}}"), "50,000 values"),
        ("a: &a [*a]", "20 levels"),
        ("a: &a {<<: *a}", "20 levels"),
        ("a: " + "[" * 5000, "20 levels"),
        ("#" * (MAX_BYTES + 1), "1,000,000 bytes"),
        ("a: !!python/object/apply:builtins.print [hello]", "no YAML tags"),
        ("a:\n\tb: 1", "spaces, not tabs"),
        ("a: {path: ${DATA}}", "quotes round"),
        ('a: "C:\\data"', "single quotes"),
        ("a: 1\n---\nb: 2", "One file is one report"),
        ("title: Größe".encode("cp1252"), "UTF-8"),
        ("", "`dataset` and `models`"),
        ("label,score\n1,0.5\n", "evalpipe init"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_refusals_name_the_cause(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


def test_a_syntax_error_gives_the_line_without_quoting_it(read):
    with pytest.raises(InputError, match=r"c\.yaml:2") as caught:
        read("a: 1\nconnection: postgresql://me:hunter2@db: x\n")
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    ("assignment", "key", "expected"),
    [
        ("title=Model: v2 # final", "title", "Model: v2 # final"),
        ("where=a=1", "where", "a=1"),
        ("cuts.0.5=0.6", "cuts", {"0.5": "0.6"}),
        ("gates.0.min=2", "gates", [{"min": "2"}]),
        ("gates.1={max: 3}", "gates", [{"min": "1"}, {"max": "3"}]),
        ("gates.0=null", "gates", []),
        ("slices.0=region", "slices", ["region"]),
        ("new.deep.key=[a, b]", "new", {"deep": {"key": ["a", "b"]}}),
    ],
)
def test_overrides(read, assignment, key, expected):
    source = read("cuts: {0.5: 0.5}\ngates: [{min: 1}]\n")
    source.override(assignment)
    assert source.values[key] == expected


@pytest.mark.parametrize("assignment", ["seed", "=1", "gates.5.min=1", "gates.min=1", "a=[1"])
def test_a_bad_override_is_blamed_on_the_option(read, assignment):
    with pytest.raises(InputError, match=r"^--set"):
        read("gates: [{min: 1}]\n").override(assignment)
