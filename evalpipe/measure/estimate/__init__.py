"""From the sums to each metric with its interval, and to differences between candidates."""
