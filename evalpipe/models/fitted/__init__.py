"""Models fitted elsewhere: opened, matched to the data, and called as their authors call them."""
