"""Formulas for intervals: arrays in, arrays out. docs/methods.md says when each is used."""
