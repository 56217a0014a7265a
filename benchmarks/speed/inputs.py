"""The benchmark's scored tables: 10% positive, distinct scores, ROC AUC about 0.86."""

from pathlib import Path

import numpy as np
import polars as pl
import yaml

FILE_ROWS = 10_000_000


def scored_files(folder: Path, rows: int) -> list[Path]:
    """Files of at most ten million rows. A larger table starts with the smaller one's file."""
    size = min(rows, FILE_ROWS)
    files = [folder / f"scores-{size}-{part}.parquet" for part in range(rows // size)]
    for part, path in enumerate(files):
        if not path.exists():
            _table(size, np.random.default_rng(part)).write_parquet(path)
    return files


def _table(rows: int, random: np.random.Generator) -> pl.DataFrame:
    label = random.random(rows) < 0.1
    odds = np.log(1 / 9) + 1.5 * random.normal(1.5 * (label - 0.5))
    return pl.DataFrame({"label": label.astype(np.int64), "a": 1 / (1 + np.exp(-odds))})


def scored_config(folder: Path, rows: int) -> Path:
    files = scored_files(folder, rows)
    pattern = f"{files[0].stem[:-1]}[0-{len(files) - 1}].parquet"
    config = {
        "dataset": {"path": pattern, "target": "label"},
        "models": {"a": {"scores": "a"}},
    }
    path = folder / f"{rows}.yaml"
    path.write_text(yaml.safe_dump(config))
    return path
