"""The latest rows, which need no labels, against a reference: drift and the drop to expect."""
