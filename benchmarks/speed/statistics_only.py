"""Reading and statistics, intervals included, with no cross-check and no report."""

import sys
from pathlib import Path

from evalpipe import pipeline
from evalpipe.config.loading import load_config
from evalpipe.workers import open_workers

config = load_config(Path(sys.argv[1])).config
with open_workers() as workers:
    inputs = {"config": config, "options": pipeline.Options(), "workers": workers}
    pipeline.GRAPH.run("statistics", inputs, lambda stage: None)
