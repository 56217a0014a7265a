"""Gates: the figure that each judges, its limits, and what can keep it from passing."""
