"""The stored results document, and the look-up that finds a figure in it."""
