"""`uniform`: a uniformly random arm."""

from dpbandit.core.agent import CompiledAgent
from dpbandit.core.choice import Turn
from dpbandit.core.rule import Rule, ignore
from dpbandit.numerics.arrays import Floats
from dpbandit.numerics.jit import helper


@helper
def _score(state: int, context: Floats, turn: Turn, scores: Floats) -> None:
    for arm in range(scores.size):
        scores[arm] = 0.0


class Uniform(CompiledAgent):
    """Plays a uniformly random arm."""

    rule = Rule(_score, ignore)
    intake = "never"
    state = 0
