"""Analyses of the levels of slices, and of periods."""
