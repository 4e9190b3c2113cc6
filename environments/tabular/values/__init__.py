"""What cells mean, and how to say so when that is in doubt."""
