"""Tests of whether two sets of figures differ, on plain arrays."""
