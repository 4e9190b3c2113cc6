"""Private optimizers that see all samples at once."""
