"""Models whose outputs are in files of their own, matched to the rows by `dataset.id`."""
