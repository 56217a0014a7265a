"""The output folder: atomic writes, results files, history and the fit cache."""
