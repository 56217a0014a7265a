"""`calibrate` for models that are not trained here."""
