"""Analyses of scores along their range: curves, calibration and net benefit."""
