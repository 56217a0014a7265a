"""The YAML config: its schema, and loading that keeps line numbers and hides secrets."""
