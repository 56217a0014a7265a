"""One reader for each format. Each gives a table of pieces."""
