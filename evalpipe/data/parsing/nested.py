"""Paths into records and lists, such as `output.score` and `probability[1]`."""

import json
import mmap
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import polars as pl
from numpy.typing import NDArray

from evalpipe.data.parsing.numbers import widened
from evalpipe.data.parsing.spelling import BadValue
from evalpipe.errors import suggest

Step = str | int
_VECTOR_FIELDS = {"type", "size", "indices", "values"}  # Spark's
_LONGEST_VECTOR = 2**20
_BLOCK_VALUES = 2**16  # so that a block is transposed within the processor's cache
LENGTH = "(length)"  # a step of our own: how many items a list has

LIST_CURE = (
    "Name a position, as in {}[1], or for a model's scores list the class at each position in its "
    "`classes`."
)
_LAST_STEP = re.compile(r"(.+?)(?:\.([^.[\]]+)|\[(-?\d{1,9})\])", re.DOTALL)
# Numbers between brackets, as JSON, Python, NumPy or PostgreSQL write them.
_FLAT_LIST = r"(?i)^[\[({](?:[-+\d\s.,e]|nan|null|none)*[\])}]$"
_NUMPY_NAMES = r"np\.float\d+\(([^)]*)\)"


def parse_path(name: str) -> Iterator[tuple[str, list[Step]]]:
    """Each way to read a name as a column and steps, the longest column first.

    >>> list(parse_path("a.b[1]"))
    [('a.b[1]', []), ('a.b', [1]), ('a', ['b', 1])]
    """
    steps: list[Step] = []
    yield name, steps
    while parts := _LAST_STEP.fullmatch(name):
        name, steps = parts[1], [parts[2] or int(parts[3]), *steps]
        yield name, steps


def length_of(column: str) -> str:
    """The path that reads the number of items in a column of lists."""
    return f"{column}.{LENGTH}"


def follow(
    values: pl.Series, steps: Sequence[Step], keys: Set[str], decoded: dict[str, pl.Series]
) -> pl.Series:
    """What lies at the end of the steps; null where a row lacks it.

    `keys` are those that any path names, and `decoded` is a cache.
    """
    for step in steps:
        if not values.count():
            return pl.Series(values.name, dtype=pl.String).clear(len(values))
        if values.dtype in (pl.String, pl.Categorical):
            if values.name not in decoded:
                decoded[values.name] = from_text(values.cast(pl.String), keys)
            values = decoded[values.name]
        name = f"{values.name}[{step}]" if isinstance(step, int) else f"{values.name}.{step}"
        values = _step(as_list(values), step).alias(name)
    return values


def unpacked(
    blocks: Iterable[pl.Series], rows: int, steps: Mapping[str, Step]
) -> dict[str, pl.Series]:
    """These positions of lists of floats, as rows of one matrix of doubles, and their LENGTH.

    It is far quicker than `follow` for each. There are none unless the blocks hold `rows` lists in
    all, which are equally long and have every position.
    """
    positions = {name: step for name, step in steps.items() if isinstance(step, int)}
    at, lengths, done = np.array([*positions.values()]), set(), 0
    # numpy would ask for huge pages, which can take a virtual machine far longer to supply.
    memory = mmap.mmap(-1, max(8 * len(at) * rows, 8), access=mmap.ACCESS_COPY)
    matrix = np.ndarray((len(at), rows), np.float64, memory)
    with ThreadPoolExecutor(1) as thread:  # it fills in one block while the next is decoded
        filling: Future[None] = thread.submit(lambda: None)
        for lists in blocks:
            lengths.add(length := _common_length(lists))
            if not length or len(lengths) > 1 or not -length <= at.min() <= at.max() < length:
                return {}
            by_row = lists.cast(pl.Array(lists.dtype.inner, length)).to_numpy()  # type: ignore[attr-defined]
            filling.result()
            filling = thread.submit(_transpose, by_row, at, matrix[:, done : done + len(lists)])
            done += len(lists)
        filling.result()
    if not lengths or done != rows:
        return {}
    found = dict.fromkeys(steps, pl.repeat(lengths.pop(), rows, dtype=pl.UInt32, eager=True))
    for name, row in zip(positions, matrix, strict=True):
        found[name] = pl.Series(row, nan_to_null=True)
    return {name: column.alias(name) for name, column in found.items()}


def _common_length(lists: pl.Series) -> int | None:
    """None unless they are lists of floats, all of one length."""
    kind = lists.dtype
    if not (isinstance(kind, pl.List | pl.Array) and kind.inner in (pl.Float32, pl.Float64)):
        return None
    lengths = (lists.list if isinstance(kind, pl.List) else lists.arr).len().unique()
    return lengths[0] if len(lengths) == 1 else None


def _transpose(
    by_row: NDArray[np.floating], at: NDArray[np.integer], into: NDArray[np.float64]
) -> None:
    step = max(64, _BLOCK_VALUES // len(at))
    for rows in (slice(start, start + step) for start in range(0, len(by_row), step)):
        into[:, rows] = widened(by_row[rows].take(at, axis=1)).T


def from_text(written: pl.Series, keys: Set[str] | None = None) -> pl.Series:
    """Records and lists that a text format holds as text. Of a record, only `keys` are needed."""
    written = written.str.strip_chars().str.replace_all(_NUMPY_NAMES, "${1}")
    written = written.set(written.str.contains(r"(?i)^(|na|n/a|nan|null|none)$"), None)
    if written.str.contains(_FLAT_LIST).all():
        if (mixed := written.str.contains(r"\d,\d+\s+[-+\d]")).any():
            raise BadValue(written, mixed, "which has decimal commas. In a list, write points.")
        return written.str.extract_all(r"[^\[\](){},\s]+")
    if (plain := ~written.str.contains(r"^[\[{]")).any():
        raise BadValue(written, plain, "which is not a list or a record. Name the column alone.")
    try:
        return _pruned(written, keys).str.json_decode(infer_schema_length=None)
    except pl.exceptions.PolarsError:
        invalid = written.str.json_path_match("$").is_null() & written.is_not_null()
        raise BadValue(
            written,
            invalid if invalid.any() else written.is_not_null(),
            "which is not JSON of the same shape as the other rows. Write it with json.dumps.",
        ) from None


def _pruned(written: pl.Series, keys: Set[str] | None) -> pl.Series:
    """The records with only these keys. Other fields may differ in type from row to row."""
    if keys is None or not written.str.contains("{", literal=True).any():
        return written
    first, kept = written.is_not_null().arg_max(), {*keys, *_VECTOR_FIELDS}

    def prune(at: int, text: str) -> str:
        def fields(record: dict[str, object]) -> dict[str, object]:
            # The first row keeps the other names, for a message that suggests one.
            return {
                k: v if k in kept else None for k, v in record.items() if k in kept or at == first
            }

        with suppress(ValueError, RecursionError):
            return json.dumps(json.loads(text, object_hook=fields, parse_constant=json_constant))
        return text

    return pl.Series(written.name, [t and prune(at, t) for at, t in enumerate(written)], pl.String)


def json_constant(name: str) -> float | None:
    """The value of Python's NaN or Infinity in JSON, where NaN is missing."""
    return None if name == "NaN" else float(name)


def as_list(values: pl.Series) -> pl.Series:
    """Fixed-size arrays and Spark's vectors as lists. Anything else is left as it is."""
    if values.dtype == pl.Array:
        return values.arr.to_list()
    fields = values.struct.fields if values.dtype == pl.Struct else []
    is_vector = "values" in fields and ("type" in fields or {"size", "indices"} <= set(fields))
    if not is_vector or not set(fields) <= _VECTOR_FIELDS:
        return values
    # pandas makes floats of whole numbers beside a null, so 3 may have become 3.0.
    parts = values.struct.unnest()
    numbers = {x: parts[x].cast(pl.Float64, strict=False) for x in ("type", "size") if x in fields}
    is_sparse = numbers["type"] == 0 if "type" in fields else parts["indices"].is_not_null()
    if not is_sparse.any():
        return parts["values"].alias(values.name)
    sizes = numbers.get("size", pl.repeat(None, len(values), dtype=pl.Float64, eager=True))
    lacking = ~sizes.is_between(0, _LONGEST_VECTOR).fill_null(False) | ("indices" not in fields)
    if (wrong := (is_sparse & lacking).fill_null(False)).any():
        raise BadValue(values, wrong, "which is a sparse vector with no usable size or indices.")
    rows = zip(is_sparse, sizes, parts["indices"].to_list(), parts["values"].to_list(), strict=True)
    dense = [_dense(size, places, held) if sparse else held for sparse, size, places, held in rows]
    return pl.Series(values.name, dense, pl.List(pl.Float64), strict=False)


def _dense(size: float, places: list[float] | None, held: list[float] | None) -> list[float]:
    """A sparse vector as a list, with 0 in the places that it leaves out."""
    by_place = dict(zip(map(float, places or ()), held or (), strict=False))
    return [by_place.get(place, 0.0) for place in range(int(size))]


def _step(values: pl.Series, step: Step) -> pl.Series:
    present = values.is_not_null()
    if values.dtype == pl.List:
        if isinstance(step, int):
            return values.list.get(step, null_on_oob=True)
        if step in (LENGTH, "values"):  # a Spark vector's values, now that it is a list
            return values.list.len() if step == LENGTH else values
        raise BadValue(values, present, f"which is a list. Name a position, as in [0].{step}.")
    if values.dtype != pl.Struct:
        raise BadValue(values, present, "which is not a list or a record. Name the column alone.")
    if str(step) not in (fields := values.struct.fields):
        lacking = "is not a list" if step == LENGTH else f"has no field {step!r}"
        raise BadValue(values, present, f"which {lacking}. {suggest(str(step), fields)}")
    return values.struct[str(step)]
