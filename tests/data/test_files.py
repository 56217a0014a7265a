import gzip
import hashlib
from datetime import date, datetime

import polars as pl
import pytest
import xlsxwriter

from evalpipe.data.tables import TIME
from tests.data.reading import TRAINED, levels, load, pairs, refusal, table, write

FRAME = pl.DataFrame({"y": [1, 0, 1], "p": [0.75, 1.5e-12, 0.123456789012345]})
ROWS = [("1", 0.75), ("0", 1.5e-12), ("1", 0.123456789012345)]


@pytest.mark.parametrize(
    ("name", "writer"),
    [
        ("t.parquet", "write_parquet"),
        ("t.arrow", "write_ipc"),
        ("t.feather", "write_ipc"),
        ("t.jsonl", "write_ndjson"),
        ("t.xlsx", "write_excel"),
    ],
)
def test_every_format_gives_the_same_rows(tmp_path, name, writer):
    path = tmp_path / "copy [2]" / name
    path.parent.mkdir()
    getattr(FRAME, writer)(path)
    dataset = load(path)
    assert pairs(dataset) == ROWS
    assert dataset.fingerprint == hashlib.blake2b(path.read_bytes(), digest_size=32).hexdigest()


@pytest.mark.parametrize("name", ["t.parquet", "t.arrow", "t.xlsx", "t.sav", "t.zip", "t.jsonl"])
def test_a_damaged_file_is_named(tmp_path, name):
    assert name in refusal(write(tmp_path, "y,p\n1,0.5\n", name))


def test_a_gzip_file_that_was_cut_short_is_refused(tmp_path):
    whole = gzip.compress(b"y,p\n" + b"1,0.5\n0,0.25\n" * 50)
    assert "not a whole gzip file" in refusal(write(tmp_path, whole[:-9], "t.csv.gz"))


def test_a_glob_of_files_that_differ_in_order_case_and_type(tmp_path):
    pl.DataFrame({"y": [True], "p": [0.75]}).write_parquet(tmp_path / "1.parquet")
    pl.DataFrame({"P": [0, 1], "Y": [0.0, 1.0]}).write_parquet(tmp_path / "2.parquet")
    FRAME.clear().write_parquet(tmp_path / "3.parquet")
    write(tmp_path, "y;p\n0;0,5\n", "4.csv")
    write(tmp_path, "", "_SUCCESS")
    dataset = load(tmp_path / "*")
    assert pairs(dataset) == [("1", 0.75), ("0", 0), ("1", 1), ("0", 0.5)]
    write(tmp_path, "y,q\n0,0.5\n", "5.csv")
    assert "5.csv has no column 'p'" in refusal(tmp_path / "*")


def test_hive_folders_are_columns(tmp_path):
    FRAME.with_columns(site=pl.Series(["b", "a", "b"])).write_parquet(
        tmp_path / "out", partition_by="site"
    )
    for file in tmp_path.rglob("*.parquet"):
        pl.read_parquet(file).drop("site").write_parquet(file)
    assert levels(load(tmp_path / "out/**/*.parquet", top={"slices": ["site"]})) == ["a", "b", "b"]
    assert "is a folder" in refusal(tmp_path / "out")


def test_a_missing_file_suggests_its_neighbour(tmp_path):
    write(tmp_path, "y,p\n", "scores.csv")
    assert "Did you mean 'scores.csv'?" in refusal(tmp_path / "score.csv")


def test_every_missing_column_is_reported_at_once():
    message = refusal({"label": [1], "prob": [1]}, target="lable", top={"slices": ["region"]})
    assert "Did you mean 'label'?" in message
    assert [line.partition(":")[0] for line in message.splitlines()] == [
        "dataset.target",
        "models.m.scores",
        "slices.0",
    ]


def test_json_lines_with_mixed_types_nan_and_a_late_key(tmp_path):
    lines = (
        '{"p": 0.1}\n' * 150 + '{"y": true, "p": "0.5"}\n\n{"y": 0, "p": 1}\n{"y": 1, "p": NaN}\n'
    )
    dataset = load(write(tmp_path, gzip.compress(lines.encode()), "t.jsonl.gz"))
    assert pairs(dataset) == [("true", 0.5), ("0", 1)]
    assert dataset.summary.dropped == 151
    assert "line 3" in refusal(write(tmp_path, '{"y":1,"p":1}\n\n{"y":0,"p":"x"}\n', "t.jsonl"))


@pytest.fixture
def workbook(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx", {"default_date_format": "d/m/yy"}) as book:
        book.add_worksheet("Notes").write(0, 0, "Read me")
        sheet = book.add_worksheet("Data")
        sheet.write(1, 1, "Scores for March")
        sheet.write_row(3, 1, ["y", "p", "day", "amount", "exact"])
        sheet.write_row(4, 1, [1, 1.5e-12, date(2024, 3, 1), "1.234,5", 1.234])
        sheet.write_row(6, 1, [0, "0,25", "2024-03-02", "2.000", 2.345])
        sheet.write_row(7, 1, [1, "?", date(2024, 3, 3), "3", 3.456])
    return tmp_path / "t.xlsx"


def test_a_sheet_as_people_make_them(workbook):
    rows = table(load(workbook, models=TRAINED, features=["amount", "exact"], time="day"))
    assert rows["amount"].to_list() == [1234.5, 2000, 3]
    assert rows["exact"].to_list() == [1.234, 2.345, 3.456]
    assert rows[TIME].to_list() == [datetime(2024, 3, day) for day in (1, 2, 3)]


def test_numbers_beside_text_in_one_column_of_a_sheet(workbook):
    assert pairs(load(workbook, read={"sheet": 2})) == [("1", 1.5e-12), ("0", 0.25)]


def test_a_sheet_names_its_rows_and_its_neighbours(workbook):
    assert "sheet 'Data', row 5" in refusal(workbook, models={"m": {"scores": "day"}})
    assert "Did you mean 'Data'?" in refusal(workbook, read={"sheet": "Dta"})
    assert "read.sheet" in refusal(workbook, read={"sheet": "Notes"})


def sheet_of(folder, **columns):
    with xlsxwriter.Workbook(folder / "t.xlsx") as book:
        sheet = book.add_worksheet()
        for position, (name, cells) in enumerate(columns.items()):
            sheet.write_column(0, position, [name, *cells])
    return folder / "t.xlsx"


def test_a_stored_number_is_never_read_as_thousands(tmp_path):
    sheet = sheet_of(tmp_path, y=[1, 0, True], p=[1.234, "1.234", "0,5"], dose=[1.125, 2.5, 2.5])
    lines = '{"y":1,"p":1.234,"dose":1.125}\n{"y":0,"p":"1.234","dose":2.5}\n'
    lines += '{"y":1,"p":"0,5","dose":2.5}'
    frame = {"y": [1, 0, 1], "p": ["1,234", "1.234", "0,5"], "dose": [1.125, 2.5, 2.5]}
    told = {"decimal_comma": True}
    for source, read in [(sheet, {}), (write(tmp_path, lines, "t.jsonl"), told), (frame, told)]:
        dataset = load(source, read=read, top={"slices": ["dose"]})
        assert pairs(dataset) == [("1", 1.234), ("0", 1234), ("1", 0.5)]
        assert levels(dataset) == ["1.125", "2.5", "2.5"]


def test_a_stored_number_does_not_settle_the_text_beside_it(tmp_path):
    sheet = sheet_of(tmp_path, y=[1, 0], p=[-0.025, "1,234"])
    assert "read.decimal_comma" in refusal(sheet)
    assert pairs(load(sheet, read={"decimal_comma": False})) == [("1", -0.025), ("0", 1234)]


def test_the_source_names_a_sheet_only_for_a_workbook(workbook, tmp_path):
    assert load(workbook).summary.source == f"{workbook.name}, sheet 'Data'"
    path = write(tmp_path, "y,p\n1,0.9\n0,0.1\n", "March, sheet 2.csv")
    assert load(path).summary.source == "March, sheet 2.csv"


@pytest.mark.parametrize("streaming", [False, True])
@pytest.mark.parametrize("start", ["", "\ufeff"], ids=["plain", "marked"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r", "\r\r\n"])
@pytest.mark.parametrize(
    "layout", ["{0}{3}{1}{3}{2}{3}", "{0}{3}{3}{1}\n{2}", "[{0},{3}{1},{3}{2}]"]
)
def test_json_with_any_line_end(tmp_path, layout, end, start, streaming):
    written = start + layout.format(*FRAME.write_ndjson().splitlines(), end)
    assert (
        pairs(load(write(tmp_path, written, "t.jsonl"), options={"streaming": streaming})) == ROWS
    )


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "lines",
    [
        ['{"y": 1, "p": 0.9}', '{"y": 0, "p": 0.1}', '{"y": 1, "p": "high"}'],
        ['{"y": 1, "p": 0.9}', '{"y": 0, "p": 0.1}', '{"y": 1, "p": }'],
        ["[", '{"y": 1, "p": 0.9},', '{"y": 1, "p": }', "]"],
    ],
)
def test_a_fault_in_json_names_its_line_whatever_ends_it(tmp_path, lines, end):
    assert "line 3" in refusal(write(tmp_path, end.join(lines), "t.json"))


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"target": ["y"]}, "For one label column, leave out the brackets"),
        ({"target": []}, "This is empty. Give at least two."),
        ({"classes": ["1"]}, "This has only one entry. Give at least two."),
        ({"models": {}}, "This is empty. Give at least one entry."),
    ],
)
def test_a_list_that_is_too_short_is_told_how_long_it_must_be(keys, said):
    assert said in refusal(FRAME, **keys)
