"""`fixed`: always the same arm."""

from dpbandit import checks
from dpbandit.core.agent import CompiledAgent
from dpbandit.core.choice import Turn
from dpbandit.core.problem import Problem
from dpbandit.core.rule import Rule, ignore, insist
from dpbandit.core.seeding import Seed
from dpbandit.numerics.arrays import Floats
from dpbandit.numerics.jit import helper


@helper
def _score(arm: int, context: Floats, turn: Turn, scores: Floats) -> None:
    insist(arm, scores)


class Fixed(CompiledAgent):
    """Always plays one arm.

    Args:
        arm: Which one, counted from 0.
    """

    rule = Rule(_score, ignore)
    intake = "never"

    def __init__(self, problem: Problem, *, seed: Seed = None, arm: int = 0) -> None:
        super().__init__(problem, seed=seed)
        self.state = checks.integer("arm", arm, most=problem.arms - 1)
