"""Analyses that look at single rows: where a model fails, why, and which labels are in doubt."""
