"""Analyses of the rows themselves: how many there are, which are missing, and what leaks."""
