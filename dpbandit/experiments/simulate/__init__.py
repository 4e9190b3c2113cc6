"""Playing one run."""
