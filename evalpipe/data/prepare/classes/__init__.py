"""The classes of the target, and the outputs that models have left in the table."""
