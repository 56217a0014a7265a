"""What `evalpipe init` can tell of some files that have no config. Start with `survey.py`."""
