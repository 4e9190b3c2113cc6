"""`uniform`: a uniformly random arm."""

from dpbandit.agent import CompiledAgent
from dpbandit.arrays import Floats
from dpbandit.jit import helper
from dpbandit.rule import Rule, ignore


@helper
def _score(state: int, context: Floats, t: int, scores: Floats) -> None:
    for arm in range(scores.size):
        scores[arm] = 0.0


class Uniform(CompiledAgent):
    """Plays a uniformly random arm."""

    rule = Rule(_score, ignore)
    intake = "never"
    state = 0
