"""Evidently's drift preset with PSI: python evidently_drift.py REFERENCE CURRENT"""

import sys

import pandas as pd
from evidently import Report
from evidently.presets import DataDriftPreset

reference, current = (pd.read_parquet(path).drop(columns="y") for path in sys.argv[1:])
Report([DataDriftPreset(method="psi")]).run(current, reference).save_html("evidently.html")
