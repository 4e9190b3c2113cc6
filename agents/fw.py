"""`fw`: streaming Frank-Wolfe without privacy, played greedily."""

import math
from typing import Any, ClassVar

from dpbandit.core.problem import Problem
from dpbandit.core.seeding import Seed
from dpbandit.privacy.accounting.ledger import NOT_PRIVATE

from .common.streaming import StreamingAgent


class FW(StreamingAgent):
    """The paper's recursion with no noise and no clip.

    Args:
        p: The parameters lie in the lp ball of the problem's radius.
        step: The a in the step size a / (t + a).
    """

    grid: ClassVar[dict[str, list[Any]]] = {"step": [1.0, 2.0, 4.0]}

    def __init__(
        self, problem: Problem, *, seed: Seed = None, p: float | str = 1.0, step: float = 1.0
    ) -> None:
        super().__init__(
            problem,
            seed=seed,
            epsilon=math.inf,
            p=p,
            mechanism="blt",
            clip=math.inf,
            step=step,
            temperature=0.0,
            forced_pulls=0,
            margin=math.inf,
        )
        self.privacy = NOT_PRIVATE
