"""From a threshold in the config to a decision about every row, and its errors."""
