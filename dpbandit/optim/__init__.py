"""Optimizers over an lp ball, usable with or without a bandit."""
