"""Random delimited text, read by us and by Python's `csv` module.

`python -m tests.data.csv_oracle FIRST LAST` tries a long run of seeds.
"""

import csv
import io
import random
import sys
import tempfile
from collections import Counter
from pathlib import Path
from unittest.mock import patch

from evalpipe.config.dataset import Read
from evalpipe.data.readers.columns import read_piece
from evalpipe.data.readers.files import open_files
from evalpipe.errors import InputError

NAMES = ["a", "b", "c"]


def draw(seed):
    """A table as a careful or a careless writer leaves it, its dialect, and whether it is sound."""
    chance = random.Random(seed)
    separator, end = chance.choice(",;\t|"), chance.choice(["\n", "\r\n", "\r"])
    quote, escape = chance.choice(['"', '"', '"', "'", None]), chance.choice([None, None, "\\"])
    marks = ["x", "y", "é", "1", " ", separator, '"', "'", "\\", "\n", "\r\n"]
    carelessness, sound = chance.choice([0, 0, 0.05, 0.3]), True

    def field():
        nonlocal sound
        text = "".join(chance.choices(marks, [6, 6, 1, 3] + [1] * 7, k=chance.randrange(5)))
        if chance.random() < carelessness:
            sound = False
            return chance.choice([text, f'"{text}"', f'{text}"'])
        if not quote:
            return "".join(filter(str.isalnum, text))
        if not text.strip("xyé1") and chance.random() < 0.8:
            return text
        if escape:
            text = text.replace(escape, escape * 2)
        return quote + text.replace(quote, (escape or quote) + quote) + quote

    lines = [separator.join(field() for _ in NAMES) for _ in range(chance.randint(1, 12))]
    lines = [each for line in lines for each in [line] + [""] * (chance.random() < 0.05)]
    text = end.join([separator.join(NAMES), *lines]) + chance.choice(["", end])
    return text, Read(separator=separator, quote=quote or "none", escape=escape), sound


def by_csv(text, read):
    records = csv.reader(
        io.StringIO(text, newline=""),
        delimiter=read.separator,
        escapechar=read.escape,
        skipinitialspace=True,
        **({"quoting": csv.QUOTE_NONE} if read.quote == "none" else {"quotechar": read.quote}),
    )
    return [cells for record in records if any(cells := _trimmed(record))][1:]


def by_us(folder, read, piece_rows):
    with patch("evalpipe.data.readers.pieces.PIECE_ROWS", piece_rows):
        pieces = open_files("t.csv", folder, read, NAMES).pieces
    return [
        _trimmed(row) for piece in pieces for row in read_piece(piece, dict.fromkeys(NAMES)).rows()
    ]


def _trimmed(cells):
    """Spaces round a value, and empty fields after the last column, carry no meaning."""
    cells = [(cell or "").strip() for cell in cells]
    return cells if any(cells[len(NAMES) :]) else cells[: len(NAMES)]


def compare(seed, folder):
    """`read` or `refused`, in one piece and in many alike."""
    text, read, sound = draw(seed)
    (folder / "t.csv").write_bytes(text.encode())
    outcomes = set()
    for piece_rows in (1_000_000, 1 + seed % 3):
        try:
            assert by_us(folder, read, piece_rows) == by_csv(text, read), (seed, text)
            outcomes.add("read")
        except InputError as error:
            message = str(error)
            assert not sound and ", line " in message and "read." in message, (seed, text, message)
            outcomes.add("refused")
    assert len(outcomes) == 1, (seed, text)
    return outcomes.pop()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print(Counter(compare(seed, Path(scratch)) for seed in range(*map(int, sys.argv[1:]))))
