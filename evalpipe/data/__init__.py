"""From files, databases and frames to one cleaned table. Start with `loading.py`."""
