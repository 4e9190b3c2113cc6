"""Playing many runs, on this machine or a cluster."""
