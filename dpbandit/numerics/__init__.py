"""Compiled arithmetic and random numbers. Nothing here knows of bandits."""
