"""What the first screen and the first printed page say."""
