"""One module a section. Each turns the results into a conclusion and the evidence for it."""
