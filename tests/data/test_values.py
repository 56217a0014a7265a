"""Numbers, dates and the types of features."""

from datetime import date, datetime, time
from decimal import Decimal

import numpy as np
import polars as pl
import pytest

from evalpipe.config.dataset import Read
from evalpipe.data.parsing.dates import dates
from evalpipe.data.parsing.inference import typed
from evalpipe.data.parsing.nested import length_of, unpacked
from evalpipe.data.parsing.numbers import numbers
from evalpipe.data.parsing.spelling import MISSING, BadValue, Spelling
from evalpipe.data.readers import pieces
from evalpipe.data.readers.columns import read_piece
from evalpipe.data.readers.formats import columnar

USUAL = Spelling(missing=MISSING)


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ([" 1 ", "+2.5", "1e-3", ".5", "−4"], [1, 2.5, 0.001, 0.5, -4]),
        (["1,234.5", "2,000", "1 000"], [1234.5, 2000, 1000]),
        (["1.234,5", "2.000", "1\u00a0000,25"], [1234.5, 2000, 1000.25]),
        (["0,125", "1,234"], [0.125, 1.234]),
        (["57%", "$1.50", "-€3", "1'000"], [0.57, 1.5, -3, 1000]),
        (["(1,234.50)", "2.5-", "($3)", "(5%)", "5\uff05"], [-1234.5, -2.5, -3, -0.05, 0.05]),
        (["1", "", "NA", "?", "None", "#DIV/0!", "NaN", "-"], [1, *[None] * 7]),
    ],
)
def test_numbers(written, meant):
    assert numbers(pl.Series(written), USUAL).to_list() == meant


@pytest.mark.parametrize(
    "written", [["1,234"], ["0,5", "0.5"], ["1,2,3"], ["<5"], ["1.2.3"], ["(-5)"]]
)
def test_numbers_that_are_not_plain_are_refused(written):
    with pytest.raises(BadValue):
        numbers(pl.Series(written), USUAL)


@pytest.mark.parametrize(("comma", "meant"), [(True, 1.234), (False, 1234)])
def test_the_decimal_mark_can_be_set(comma, meant):
    assert numbers(pl.Series(["1,234"]), Spelling(decimal_comma=comma)).item() == meant


@pytest.mark.parametrize("values", [[-999, 1], [-999.0, 1.0], ["-999.0", "1"]])
def test_a_number_can_mark_a_missing_value(values):
    assert typed(pl.Series(values), Spelling(missing=("-999",))).to_list() == [None, 1]


@pytest.mark.parametrize(
    "written",
    [
        *("2024-01-31", "2024/1/31", "31/01/2024", "1/31/2024", "31.01.2024", "31-01-2024"),
        *("1/31/24", "31 Jan 2024", "31-JAN-24", "January 31, 2024", "Jan 31st, 2024", 20240131),
        *("2024-01-31T00:00:00", "2024-01-31 00:00:00.000", "2024-01-31T00:00Z", 1706659200),
        *("2024-01-31T02:00:00+02:00", "2024-01-31 00:00:00 UTC", "1/31/2024 12:00 AM"),
        date(2024, 1, 31),
    ],
)
def test_dates(written):
    assert dates(pl.Series([written, None]), USUAL).to_list() == [datetime(2024, 1, 31), None]


def test_one_telling_date_settles_the_order():
    assert dates(pl.Series(["01/02/2024", "13/02/2024"]), USUAL)[0] == datetime(2024, 2, 1)
    assert dates(pl.Series(["01/02/2024", "02/13/2024"]), USUAL)[0] == datetime(2024, 1, 2)
    with pytest.raises(match=r"read\.date_format"):
        dates(pl.Series(["01/02/2024", "03/02/2024"]), USUAL)


@pytest.mark.parametrize(
    ("written", "form"), [("01/02/2024", "%d/%m/%Y"), ("45323", "excel"), ("24-02-01", "%y-%m-%d")]
)
def test_date_format(written, form):
    assert dates(pl.Series([written]), Spelling(date_format=form)).item() == datetime(2024, 2, 1)


@pytest.mark.parametrize(
    ("written", "form"),
    [
        (["13/02/2024", "02/13/2024"], None),
        (["2024-02-30"], None),
        (["01-02-03"], None),
        (["45323"], None),
        (["02/13/2024"], "%d/%m/%Y"),
        (["1 2 2024"], "%Q"),
    ],
)
def test_dates_that_do_not_fit_are_refused(written, form):
    with pytest.raises(BadValue):
        dates(pl.Series(written), Spelling(date_format=form))


@pytest.mark.parametrize(
    ("values", "kind", "meant"),
    [
        (["1", " 2", "NA"], pl.Int64, [1, 2, None]),
        (["1", "2.5", " "], pl.Float64, [1, 2.5, None]),
        (["TRUE", "false", "?"], pl.Boolean, [True, False, None]),
        (["2024-01-31", ""], pl.Date, [date(2024, 1, 31), None]),
        ([" a", "None", "NA"], pl.String, ["a", "None", None]),
        (["0", "1", "3+"], pl.String, ["0", "1", "3+"]),
        ([Decimal("1.5")], pl.Float64, [1.5]),
        ([time(0, 1)], pl.Float64, [60]),
        ([float("nan"), 1.0], pl.Float64, [None, 1]),
    ],
)
def test_types(values, kind, meant):
    column = typed(pl.Series(values), USUAL)
    assert (column.dtype, column.to_list()) == (kind, meant)


@pytest.mark.parametrize(
    "values", [[*map(str, range(99)), "about 7"], [f"{n} kg" for n in range(30)]]
)
def test_a_numeric_column_does_not_turn_into_categories(values):
    with pytest.raises(BadValue, match="looks numeric"):
        typed(pl.Series(values), USUAL)


def test_single_precision_scores_meet_a_cutoff_as_they_do_in_numpy():
    short = np.arange(1, 1000, dtype=np.float32) / np.float32(1000)
    scores = np.sort(np.concatenate([short, np.nextafter(short, 0), np.nextafter(short, 1)]))
    read = numbers(pl.Series(scores), USUAL).to_numpy()
    assert (np.diff(read) > 0).all()
    for cutoff in np.arange(1, 1000) / 1000:
        assert ((read >= cutoff) == (scores >= np.float32(cutoff))).all()


@pytest.mark.parametrize("kind", [pl.List(pl.Float32), pl.Array(pl.Float32, 3)])
def test_lists_of_one_length_are_read_as_a_matrix(kind):
    rows = [[9.0, 9.0, 9.0], [0.7, None, 0.25], [0.5, float("nan"), 0.1]]
    lists = pl.Series(rows, dtype=kind)[1:]
    read = pl.DataFrame(unpacked([lists[:1], lists[1:]], 2, {"last": -1, "first": 0, "gap": 1}))
    assert read.rows() == [(0.25, 0.7, None), (0.1, 0.5, None)]
    assert unpacked([lists], 2, {"beyond": 3}) == {}
    assert unpacked([lists], 3, {"first": 0}) == {}


@pytest.mark.parametrize("rows", [[[0.5], [0.5, 0.5]], [[0.5], None], [None], []])
def test_other_lists_are_left_to_be_read_by_position(rows):
    lists = pl.Series(rows, dtype=pl.List(pl.Float32))
    for blocks in ([lists], [lists[:1], lists[1:]]):
        assert unpacked(blocks, len(rows), {"first": 0}) == {}


@pytest.mark.parametrize("kind", [pl.List(pl.Float32), pl.Array(pl.Float64, 2)])
@pytest.mark.parametrize("piece_rows", [3, 10])
def test_long_lists_in_parquet_are_read_in_blocks(tmp_path, monkeypatch, kind, piece_rows):
    monkeypatch.setattr(columnar, "_MANY_VALUES", 0)
    monkeypatch.setattr(columnar, "_BLOCK_VALUES", 6)
    monkeypatch.setattr(pieces, "PIECE_ROWS", piece_rows)
    rows = [[0.7, 0.25], [None, 0.5], [0.125, 1.0], [0.1, 0.0], [0.3, 0.2]]
    table = pl.DataFrame({"y": range(5), " p": pl.Series(rows, dtype=kind)})
    table.write_parquet(path := tmp_path / "rows.parquet")
    wanted = {"p[1]": pl.Float64, "y": None, "p[0]": pl.Float64, length_of("p"): None}
    own = columnar.open_columnar(str(path), path.name, Read(), parquet=True).pieces
    assert len([*own[0].lists_in_blocks("p", 2)]) == (2 if len(own) == 1 else 0)
    read = pl.concat(read_piece(piece, wanted) for piece in own)
    assert read.rows() == [(second, y, first, 2) for y, (first, second) in enumerate(rows)]


def test_a_short_list_in_a_later_block_is_seen(tmp_path, monkeypatch):
    monkeypatch.setattr(columnar, "_MANY_VALUES", 0)
    monkeypatch.setattr(columnar, "_BLOCK_VALUES", 2)
    pl.DataFrame({"p": [[0.5, 0.25], [0.75]]}).write_parquet(path := tmp_path / "rows.parquet")
    (piece,) = columnar.open_columnar(str(path), path.name, Read(), parquet=True).pieces
    read = read_piece(piece, {"p[0]": pl.Float64, length_of("p"): None})
    assert read.rows() == [(0.5, 2), (0.75, 1)]
