"""Output folders with 30 and 1,000 earlier runs of a job: python histories.py CONFIG FOLDER"""

import sys
from datetime import date, timedelta
from pathlib import Path

import evalpipe
from evalpipe.store.history import StoredHistory

config, folder = map(Path, sys.argv[1:])
document = evalpipe.run(config)._document
for runs in (30, 1000):
    for days_ago in range(1, runs + 1):
        day = date(2025, 1, 1) - timedelta(days_ago)
        own = {
            "id": f"{day:%Y%m%d}T000000000000Z-000000",
            "as_of": f"{day}T00:00:00",
            "data_hash": f"{day}",
        }
        earlier = document.model_copy(update={"run": document.run.model_copy(update=own)})
        results = earlier.model_dump_json(by_alias=True).encode()
        StoredHistory(folder / str(runs), earlier.name).record(earlier, results, "", None)
