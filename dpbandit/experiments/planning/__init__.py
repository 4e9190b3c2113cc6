"""From a spec to checked, fingerprinted jobs."""
