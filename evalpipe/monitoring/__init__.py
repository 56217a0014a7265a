"""What can be told without the latest labels: samples, drift, and the performance to expect."""
