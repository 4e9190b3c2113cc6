"""Optimizers over an lp ball, usable with or without a bandit."""

from dpbandit.optim.ball import Ball
from dpbandit.optim.streaming import SmoothedFrankWolfe, StreamingFrankWolfe

__all__ = ["Ball", "SmoothedFrankWolfe", "StreamingFrankWolfe"]
