"""Single columns of text as numbers, dates and labels."""
