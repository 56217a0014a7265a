"""Batches of rows, and the accumulators that add them up."""
