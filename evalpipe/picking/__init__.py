"""Choosing the rows to label: a stratified sample whose probabilities follow the models."""
