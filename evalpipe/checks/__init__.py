"""One file for each analysis: what it needs, its records and its findings."""
