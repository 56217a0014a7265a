"""How many rows settle a gate: from a run's own figures, or from assumed ones."""
