"""A run among earlier runs: their order, the baseline, what changed, and falls that last."""
