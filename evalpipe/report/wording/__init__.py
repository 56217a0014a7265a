"""Sentences that the first page, the sections and the short formats share."""
