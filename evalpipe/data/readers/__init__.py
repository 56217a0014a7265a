"""Each file format and database, as pieces of a table that can be read one at a time."""
