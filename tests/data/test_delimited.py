import gzip

import pytest

from tests.data.reading import levels, load, pairs, refusal, write

CLEAN = "id,y,p\na,1,0.75\nb,0,0.25\nc,1,0.5\n"
ROWS = [("1", 0.75), ("0", 0.25), ("1", 0.5)]
AS_SAVED = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": 'id,y,p\na,1,"0,75"\nb,0,"0,25"\nc,1,"0,5"\n',
    "byte-order mark": "\ufeffy,p\n1,0.75\n0,0.25\n1,0.5\n",
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no final newline": CLEAN.strip(),
    "spaces": CLEAN.replace(",", " , "),
    "space before quotes": 'id, "y", "p"\na, "1", "0.75"\nb, "0", "0.25"\nc, "1", "0.5"\n',
    "header case": CLEAN.replace("id,y,p", "ID,Y,P"),
    "title": "Scores, March\n\n" + CLEAN,
    "title as wide as the table": "Exported,by,night job\n" + CLEAN,
    "excel's sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty rows": CLEAN.replace("\nb", "\n\n  \nb") + "\n\n",
    "rows of separators": CLEAN.replace("\nb", "\n,,\nb") + ",,\n",
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator below the header": CLEAN.replace("5\n", "5,\n"),
    "quoted line break": CLEAN.replace("b,", '"b,\n""x""",'),
    "stray quotes": CLEAN.replace("a,", '5" disk,').replace("c,", '3" disk,'),
    "percentages": "id,y,p\na,1,75%\nb,0,25 %\nc,1,50%\n",
    "repeated column that is not used": "id,id,y,p\na,a,1,0.75\nb,b,0,0.25\nc,c,1,0.5\n",
}


@pytest.mark.parametrize("content", AS_SAVED.values(), ids=AS_SAVED)
def test_a_file_as_saved_gives_the_clean_rows(tmp_path, content):
    dataset = load(write(tmp_path, content))
    assert pairs(dataset) == ROWS
    assert dataset.summary.dropped == 0


@pytest.mark.parametrize(
    ("name", "content", "read"),
    [
        ("t.tsv.gz", gzip.compress(AS_SAVED["tabs"].encode(), mtime=0), {}),
        ("t.CSV", CLEAN.encode("utf-16"), {"encoding": "utf-16"}),
        ("t.data", CLEAN.partition("\n")[2], {"columns": ["id", "y", "p"]}),
        ("t.csv", CLEAN, {"columns": ["id", "y", "p"]}),
        ("t.csv", "y,p\n" + CLEAN.partition("\n")[2], {"columns": ["i", "y", "p"], "skip_rows": 1}),
        ("t.txt", CLEAN.replace(",", " "), {"separator": " "}),
    ],
)
def test_read_keys(tmp_path, name, content, read):
    assert pairs(load(write(tmp_path, content, name), read=read)) == ROWS


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("y,p\n1,1,0.75\n2,0,0.25\n", ["line 2", "3 fields", "read.columns"]),
        ("y,p\n1,0.75\n0,0,25\n", ["line 3", "3 fields"]),
        ("id,y,p\na,1,0.75\n0,0.25\nc,1,0.5,x\n", ["line 3", "2 fields"]),
        ('y,p,id\n1,0.75,"a\n0,0.25,b\n', ["line 2", "quote"]),
        (CLEAN.replace("b", "é").encode("cp1252"), ["line 3", "read.encoding"]),
        ((CLEAN + "a,0,0.5\n" * 200 + "é,1,1\n").encode("cp1252"), ["line 205", "read.encoding"]),
        ("1,0.75\n0,0.25\n", ["no column 'y'", "read.columns"]),
        ("y,p,p\n1,0.75,0.1\n0,0.25,0.2\n", ["'p [1]' or 'p [2]'"]),
        ("y;p\n1;1,234\n0;2,345\n", ["line 2", "read.decimal_comma"]),
        ('Title\n\nid,y,p\n"a\nb",1,0.5\n\nc,0,high\n', ["line 7", "'high'", "read.null_values"]),
        ("", ["is empty"]),
        ("y,p\n", ["no rows"]),
    ],
)
def test_what_cannot_be_read_is_named(tmp_path, content, said):
    message = refusal(write(tmp_path, content))
    assert all(part in message for part in said), message


def test_an_odd_value_far_down(tmp_path):
    dataset = load(write(tmp_path, "y,p\n" + "0,0\n1,1\n" * 5000 + "1,0.5\n0,?\n1,NA\n0, \n"))
    assert pairs(dataset)[-1] == ("1", 0.5)
    assert (dataset.summary.rows, dataset.summary.dropped) == (10_001, 3)


def test_an_unused_column_never_decides_the_decimal_mark(tmp_path):
    path = write(tmp_path, "y;p;other\n1;1.125;3,7\n0;987;12,25\n")
    assert "read.decimal_comma" in refusal(path)
    assert pairs(load(path, read={"decimal_comma": False})) == [("1", 1.125), ("0", 987)]
    assert pairs(load(path, read={"decimal_comma": True})) == [("1", 1125), ("0", 987)]


@pytest.mark.parametrize("options", [{}, {"streaming": True}], ids=["held", "streamed"])
def test_a_column_has_one_decimal_mark_in_every_file(tmp_path, options):
    write(tmp_path, "y;p\n1;1.200,50\n", "a.csv")
    write(tmp_path, "y;p\n0;1.200\n", "b.csv")
    assert pairs(load(tmp_path / "*.csv", options=options)) == [("1", 1200.5), ("0", 1200)]


def test_another_encoding_keeps_its_accents(tmp_path):
    path = write(tmp_path, "y,p,town\n1,1,Zürich\n0,0,Besançon\n".encode("cp1252"))
    dataset = load(path, read={"encoding": "cp1252"}, top={"slices": ["town"]})
    assert levels(dataset) == ["Zürich", "Besançon"]
