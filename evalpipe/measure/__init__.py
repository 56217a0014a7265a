"""From predictions to estimates. Start with `evaluate.py`; docs/architecture.md has the terms."""
