"""Labels beside the target's: how far raters agree, and what a judge's labels add."""
