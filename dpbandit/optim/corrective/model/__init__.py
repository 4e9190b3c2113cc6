"""What the releases so far say. Nothing here sees data."""
