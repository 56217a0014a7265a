"""Jobs that grow in other ways than rows: classes, models, files, markets, features and history."""

import shutil
from datetime import date, timedelta
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import yaml
from scipy.special import expit, logit, softmax

M = 1_000_000
FEATURES = [f"x{k}" for k in range(30)]


def _scored(rows: int, seed: int = 0, features: int = 0) -> pl.DataFrame:
    random = np.random.default_rng(seed)
    x = random.normal(size=(max(features, 2), rows))
    score = expit(x[0] + x[1] - 2)
    columns = {f"x{k}": own + 0.4 * seed * (k == 5) for k, own in enumerate(x[:features])}
    return pl.DataFrame({"y": (random.random(rows) < score) * 1, "s": score, **columns})


def _write(folder: Path, table: pl.DataFrame, files: int = 1, suffix: str = "parquet") -> str:
    folder.mkdir()
    for at, part in enumerate(table.iter_slices(-(-len(table) // files))):
        getattr(part, f"write_{suffix}")(folder / f"{at:04}.{suffix}")
    return f"{folder.name}/*.{suffix}"


def _classes(rows: int, count: int, precision: type[pl.DataType]) -> pl.DataFrame:
    random = np.random.default_rng(0)
    label = random.integers(count, size=rows)
    logits = random.normal(size=(rows, count)) + 4 * (np.arange(count) == label[:, None])
    table = pl.DataFrame({"y": label, "p": softmax(logits, axis=1)})
    return table.cast({"p": pl.List(precision)})


def make_jobs(work: Path, census: Path | None) -> Path:
    """A folder of configs with their data. It is made again only to add the census table."""
    if (folder := work / "jobs").exists() and (not census or (folder / "census").exists()):
        return folder
    for stale in (folder, draft := work / "draft"):
        shutil.rmtree(stale, ignore_errors=True)
    draft.mkdir()

    def job(name: str, path: str, dataset: dict[str, Any] | None = None, **keys: Any) -> None:
        config = {
            "dataset": {"path": path, "target": "y", **(dataset or {})},
            "models": {"m": {"scores": "s"}},
            **keys,
        }
        (draft / f"{name}.yaml").write_text(yaml.safe_dump(config))

    random = np.random.default_rng(0)
    job("small", _write(draft / "small", _scored(10_000)))
    for name, rows, count, precision in (
        ("classes100", 20_000, 100, pl.Float64),
        ("classes1000", 20_000, 1000, pl.Float64),
        ("images", 50_000, 1000, pl.Float32),  # as a network gives them for ImageNet's validation
    ):
        models = {"m": {"scores": "p", "classes": list(range(count))}}
        path = _write(draft / name, _classes(rows, count, precision))
        job(name, path, models=models, top_k=[5] if name == "images" else [])

    table = _scored(100_000)
    noise = random.normal(size=(20, len(table))) * np.linspace(0.3, 1, 20)[:, None]
    rivals = {f"s{k}": expit(logit(table["s"].to_numpy()) + own) for k, own in enumerate(noise)}
    path = _write(draft / "models", table.select("y").with_columns(**rivals))
    for count in (1, 20):
        job(f"models{count}", path, models={x: {"scores": x} for x in list(rivals)[:count]})
    job("pool", _write(draft / "pool", _scored(10 * M).with_row_index("id")), {"id": "id"})

    keyed = _scored(M).with_columns(
        key=pl.format("order-{}", pl.int_range(M)),
        customer=pl.format("customer-{}", pl.Series(random.integers(M // 5, size=M))),
    )
    join = {"path": _write(draft / "labels", keyed.select("key", "y")), "key": "key"}
    for files in (1, 300):
        path = _write(draft / f"keyed{files}", keyed.drop("y"), files)
        job(f"keyed{files}", path, {"group": "customer", "join": join})
    for files in (1, 2000):
        job(f"csv{files}", _write(draft / f"csv{files}", _scored(200_000), files, "csv"))

    markets = _scored(M).with_columns(market=pl.format("m{}", pl.int_range(M) % 40))
    job("markets", path := _write(draft / "markets", markets), for_each="market")
    job("market", path, {"where": "market = 'm0'"})

    before, after = (_write(draft / f"wide{seed}", _scored(M, seed, 30)) for seed in (0, 1))
    job("wide", before)
    job("segments", before, diagnose=["segments"])
    job(
        "drift", after, {"target": None, "features": FEATURES}, samples={"before": {"path": before}}
    )
    forest = {"m": {"estimator": "sklearn.ensemble.RandomForestClassifier"}}
    path = _write(draft / "forests", _scored(10_000, 0, 10).drop("s"))
    job("forests", path, models=forest, split={"method": "kfold", "folds": 6})
    if census:
        table = pl.read_parquet(census).rename({"employed": "y", "predicted_probability": "s"})
        table = table.with_columns(day=date(2020, 1, 1) + pl.col("batch") * timedelta(1))
        dataset = {"time": "day", "period": "day", "where": "batch > 0"}
        dataset_features = {"features": [name for name in table.columns if name.isupper()]}
        path = _write(draft / "census", table)
        job(
            "census",
            path,
            dataset | dataset_features,
            samples={"reference": {"where": "batch = 0"}},
        )
    return draft.rename(folder)
