"""What the scores are worth along their range: curves, calibration and benefit."""
