"""What an estimator is made of, and what it records of its inputs and its decisions."""
