"""Optimizers over an lp ball, usable with or without a bandit."""

from dpbandit.optim.ball import Ball

__all__ = ["Ball"]
