"""Candidates against each other, against guessing, and against their training rows."""
