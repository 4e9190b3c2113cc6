"""Optimizers over an lp ball, usable with or without a bandit."""

from dpbandit.optim.ball import Ball
from dpbandit.optim.batch.mirror import NoisyMirrorDescent
from dpbandit.optim.batch.optimizer import BatchOptimizer
from dpbandit.optim.batch.sfw import NoisySFW
from dpbandit.optim.batch.sgd import NoisySGD
from dpbandit.optim.corrective.optimizer import CorrectiveFrankWolfe
from dpbandit.optim.corrective.tuning import Tuning
from dpbandit.optim.streaming.optimizer import SmoothedFrankWolfe, StreamingFrankWolfe

__all__ = [
    "Ball",
    "BatchOptimizer",
    "CorrectiveFrankWolfe",
    "NoisyMirrorDescent",
    "NoisySFW",
    "NoisySGD",
    "SmoothedFrankWolfe",
    "StreamingFrankWolfe",
    "Tuning",
]
