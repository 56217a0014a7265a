"""Trained and saved models, and their predictions. Start with `predict.py`."""
