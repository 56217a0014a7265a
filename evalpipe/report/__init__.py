"""Views of the results document. Nothing here computes a statistic."""
