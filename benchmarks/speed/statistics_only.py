"""Reading and statistics, intervals included, with no cross-check and no report."""

import sys
from pathlib import Path

from evalpipe import pipeline
from evalpipe.config.loading import load_config

pipeline.run_up_to("analyses", load_config(Path(sys.argv[1])), pipeline.Options())
