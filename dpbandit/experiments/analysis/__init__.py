"""Means, intervals and comparisons of stored runs."""
