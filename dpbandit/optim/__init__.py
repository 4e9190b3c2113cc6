"""Optimizers over an lp ball, usable with or without a bandit."""

from dpbandit.optim.ball import Ball
from dpbandit.optim.batch import BatchOptimizer
from dpbandit.optim.corrective.optimizer import CorrectiveFrankWolfe
from dpbandit.optim.mirror import NoisyMirrorDescent
from dpbandit.optim.sfw import NoisySFW
from dpbandit.optim.sgd import NoisySGD
from dpbandit.optim.streaming import SmoothedFrankWolfe, StreamingFrankWolfe

__all__ = [
    "Ball",
    "BatchOptimizer",
    "CorrectiveFrankWolfe",
    "NoisyMirrorDescent",
    "NoisySFW",
    "NoisySGD",
    "SmoothedFrankWolfe",
    "StreamingFrankWolfe",
]
