"""From the pieces that were read to the usable rows, with their classes, outputs and slices."""
