"""Statistics: predictions in, estimates, comparisons and findings out."""
