"""What happens around an estimator: encoding, imputing, resampling and calibration."""
