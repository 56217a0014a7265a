import gc
import gzip
import pickle
import re
import tempfile
from datetime import date, timedelta
from pathlib import Path

import boto3
import numpy as np
import polars as pl
import pytest
from moto.server import ThreadedMotoServer
from polars.testing import assert_frame_equal

from evalpipe.errors import InputError
from tests.data.reading import TRAINED, load, pairs, refusal, table

STREAM = {"streaming": True, "identify": True}
EVERYTHING = {
    "positive": "yes",
    "weight": "w",
    "group": "g",
    "time": "day",
    "where": "x > -2",
    "window": {"last": "80d"},
    "top": {"slices": ["site", "x", ["site", "g"]], "thresholds": {"budget": {"top": 5}}},
}


class Pickling:
    """Passes the work and its results through pickle, as a cluster does."""

    def map(self, function, items, label):
        for item in items:
            work, argument = pickle.loads(pickle.dumps((function, item)))
            yield pickle.loads(pickle.dumps(work(argument)))


@pytest.fixture(scope="module")
def rows():
    random, count = np.random.default_rng(0), 300
    return pl.DataFrame(
        {
            "y": random.choice(["yes", "no", "No", ""], count),
            "p": random.random(count),
            "w": random.integers(0, 9, count),
            "g": random.integers(0, 12, count),
            "x": random.normal(size=count),
            "site": sorted(random.choice(["a", "b", "c"], count)),
            "day": [date(2024, 1, 1) + timedelta(n // 3) for n in range(count)],
        }
    )


def save(rows, path):
    if path.suffix == ".gz":
        path.write_bytes(gzip.compress(rows.write_csv().encode()))
    else:
        writer = {".csv": "csv", ".jsonl": "ndjson", ".parquet": "parquet", ".arrow": "ipc"}
        getattr(rows, f"write_{writer[path.suffix]}")(path)
    return path


@pytest.mark.parametrize("name", ["t.parquet", "t.arrow", "t.csv", "t.csv.gz", "t.jsonl"])
def test_streamed_rows_equal_those_in_memory(rows, tmp_path, monkeypatch, name):
    path = save(rows, tmp_path / name)
    held = load(path, **EVERYTHING, options={"identify": True})
    monkeypatch.setattr("evalpipe.data.readers.pieces.PIECE_ROWS", 100)
    streamed = load(path, **EVERYTHING, options=STREAM | {"workers": Pickling()})
    frames = [pickle.loads(pickle.dumps(partition))() for partition in streamed.partitions]
    assert (held.streaming, streamed.streaming) == (False, True)
    assert len(frames) > 1
    assert max(frame.height for frame in frames) <= 105
    assert_frame_equal(pl.concat(frames), table(held), check_exact=True)
    for field in ("summary", "fingerprint", "candidates", "slicings", "periods", "why_dropped"):
        assert getattr(streamed, field) == getattr(held, field)


def test_streaming_starts_beyond_the_limit_on_rows_evaluated(rows, tmp_path, monkeypatch):
    path = save(rows, tmp_path / "t.parquet")
    monkeypatch.setattr("evalpipe.data.memory.MOST_HELD_ROWS", 100)
    assert load(path, positive="yes").streaming
    assert not load(path, positive="yes", where="p < 0.2").streaming
    monkeypatch.setattr("evalpipe.data.memory.MOST_STREAMED_GROUPS", 10)
    assert "more than 10 groups" in refusal(path, positive="yes", group="g")


def test_small_files_share_a_partition(rows, tmp_path):
    for part, frame in enumerate(rows.iter_slices(100)):
        save(frame, tmp_path / f"{part}.parquet")
    assert len(load(tmp_path / "*.parquet", positive="yes", options=STREAM).partitions) == 1


def test_training_is_not_streamed(rows):
    dataset = load(rows, positive="yes", models=TRAINED, options=STREAM)
    assert not dataset.streaming
    assert any("not streamed" in note for note in dataset.summary.notes)


def test_a_bad_row_in_a_late_piece_is_found_first(tmp_path, monkeypatch):
    monkeypatch.setattr("evalpipe.data.readers.pieces.PIECE_ROWS", 10)
    rows = pl.DataFrame({"y": [0, 1] * 20, "p": [0.5] * 39 + [float("inf")]})
    assert "line 41" in refusal(save(rows, tmp_path / "t.csv"), options=STREAM)
    assert "row 40" in refusal(save(rows, tmp_path / "t.parquet"), options=STREAM)


def test_a_file_that_changes_between_passes_is_noticed(rows, tmp_path):
    dataset = load(save(rows, tmp_path / "t.parquet"), positive="yes", options=STREAM)
    save(rows.head(50), tmp_path / "t.parquet")
    with pytest.raises(InputError, match="changed while"):
        table(dataset)


def test_an_unpacked_copy_goes_with_its_dataset(rows, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    dataset = load(save(rows, tmp_path / "t.csv.gz"), positive="yes", options=STREAM)
    assert len(list(tmp_path.iterdir())) == 2
    del dataset
    gc.collect()
    assert [path.name for path in tmp_path.iterdir()] == ["t.csv.gz"]


def test_a_frames_fingerprint_follows_its_values_not_its_chunks(rows):
    chunked = pl.concat(rows.iter_slices(7))
    changed = rows.with_columns(rows["p"].clone().scatter(9, 0.5))
    first, same, other = (load(f, positive="yes").fingerprint for f in (rows, chunked, changed))
    assert first == same != other


@pytest.fixture(scope="module")
def bucket():
    server = ThreadedMotoServer("127.0.0.1", port=0, verbose=False)
    server.start()
    endpoint = f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    with pytest.MonkeyPatch.context() as patch:
        for name, value in {
            "AWS_ACCESS_KEY_ID": "testing",
            "AWS_SECRET_ACCESS_KEY": "testing",
            "AWS_REGION": "us-east-1",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_ENDPOINT_URL": endpoint,
            "AWS_ALLOW_HTTP": "true",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": "/dev/null",
            "AWS_SHARED_CREDENTIALS_FILE": "/dev/null",
            "NO_PROXY": "127.0.0.1",
            "no_proxy": "127.0.0.1",
        }.items():
            patch.setenv(name, value)
        patch.delenv("AWS_PROFILE", raising=False)
        client = boto3.client("s3", endpoint_url=endpoint)
        client.create_bucket(Bucket="scores")
        yield client
    server.stop()


@pytest.mark.parametrize("kind", ["parquet", "csv.gz", "jsonl"])
def test_an_object_store_gives_the_local_rows(bucket, rows, tmp_path, kind):
    for part, frame in enumerate(rows.iter_slices(150)):
        path = save(frame, tmp_path / f"{part}.{kind}")
        bucket.upload_file(str(path), "scores", f"daily/{path.name}")
    local = load(tmp_path / f"*.{kind}", positive="yes")
    remote = load(f"s3://scores/daily/*.{kind}", positive="yes", options=STREAM)
    assert pairs(remote) == pairs(local)
    assert remote.summary.source == f"s3://scores/daily/*.{kind} (2 files)"


@pytest.mark.parametrize("folder", ["données", "New York", "a%20b", "a+b"])
@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_a_glob_in_a_store_matches_as_a_local_one(bucket, rows, tmp_path, folder, kind):
    path = save(rows, tmp_path / f"t.{kind}")
    for key in ("é 1", "_é 2", "deeper/é 3", "x"):
        bucket.upload_file(str(path), "scores", f"{folder}/{key}.{kind}")
    for key in ("", f"é 0.{kind}"):
        bucket.put_object(Bucket="scores", Key=f"{folder}/{key}", Body=b"")
    remote = load(f"s3://scores/{folder}/*é [0-9].{kind}", positive="yes")
    assert pairs(remote) == pairs(load(path, positive="yes"))
    assert any(f"é 0.{kind}" in note for note in remote.summary.notes)


@pytest.mark.parametrize("tail", ["/**/*", "/", ""])
def test_all_that_spark_leaves_in_a_store_gives_each_row_once(bucket, rows, tmp_path, tail):
    path = save(rows, tmp_path / "t.parquet")
    for key in ("out/site=z/part-0", "out/_temporary/0/part-0"):
        bucket.upload_file(str(path), "scores", key)
    bucket.put_object(Bucket="scores", Key="out/_SUCCESS", Body=b"")
    top = {"slices": ["site"]}
    remote = load(f"s3://scores/out{tail}", positive="yes", top=top)
    assert pairs(remote) == pairs(load(path, positive="yes"))
    assert remote.slicings[0].levels == ["a", "b", "c"]


def test_a_delta_table_in_a_store_gives_its_current_rows(bucket, rows, tmp_path):
    rows.write_delta(tmp_path)
    rows.head(50).write_delta(tmp_path, mode="overwrite")
    for file in filter(Path.is_file, tmp_path.rglob("*")):
        bucket.upload_file(str(file), "scores", f"table/{file.relative_to(tmp_path)}")
    current = pairs(load(rows.head(50), positive="yes"))
    assert pairs(load("s3://scores/table", positive="yes")) == current
    assert "Delta table" in refusal("s3://scores/tab*/**/*.parquet", positive="yes")


@pytest.mark.parametrize("table", ["cities", "les données"])
def test_a_delta_partition_with_a_space_in_a_store(bucket, rows, tmp_path, table):
    rows = rows.with_columns(city=pl.lit("New York"))
    rows.write_delta(tmp_path, delta_write_options={"partition_by": "city"})
    for file in filter(Path.is_file, tmp_path.rglob("*")):
        bucket.upload_file(str(file), "scores", f"{table}/{file.relative_to(tmp_path)}")
    remote = load(f"s3://scores/{table}", positive="yes", where="city = 'New York'")
    assert pairs(remote) == pairs(load(rows, positive="yes"))


@pytest.mark.parametrize("name", ["t.csv.gz", "t.json", "t.csv"])
def test_a_worker_needs_no_temporary_file_of_ours(rows, tmp_path, monkeypatch, name):
    encoding = "utf-16" if name == "t.csv" else "utf-8"
    text = (rows.write_json() if name == "t.json" else rows.write_csv()).encode(encoding)
    (tmp_path / name).write_bytes(gzip.compress(text) if name.endswith(".gz") else text)
    (tmp_path / "ours").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "ours"))
    dataset = load(tmp_path / name, positive="yes", read={"encoding": encoding}, options=STREAM)
    here, sent = table(dataset), pickle.dumps(dataset.partitions)
    del dataset
    gc.collect()
    assert not list((tmp_path / "ours").iterdir())
    assert_frame_equal(pl.concat(part() for part in pickle.loads(sent)), here)


@pytest.mark.parametrize("name", ["absent.parquet", "absent/*.parquet", "absent.csv"])
def test_a_missing_object_is_named(bucket, name):
    assert f"s3://scores/{name}" in refusal(f"s3://scores/{name}")


@pytest.mark.parametrize("name", ["t.parquet", "t.arrow", "t.csv", "t.jsonl"])
def test_a_signed_url_is_read_and_its_signature_kept_out(bucket, rows, tmp_path, name):
    bucket.upload_file(str(save(rows, tmp_path / name)), "scores", name, {"ACL": "public-read"})
    url = bucket.generate_presigned_url("get_object", {"Bucket": "scores", "Key": name})
    dataset = load(url, positive="yes", options=STREAM)
    assert dataset.summary.source == url.partition("?")[0]
    bucket.delete_object(Bucket="scores", Key=name)
    message = refusal(url)
    assert name in message
    if name in ("t.parquet", "t.arrow"):  # text is copied on opening; these are read again
        with pytest.raises(InputError) as later:
            table(dataset)
        message += str(later.value)
    assert not re.search("Signature|AccessKey", message)
