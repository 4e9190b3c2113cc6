"""The paper's recursion with better parts, played greedily."""

import math
from typing import Any

from dpbandit.core.problem import Problem

from .streaming import StreamingAgent


class SmoothedAgent(StreamingAgent):
    """Greedy play on an `optim.SmoothedFrankWolfe` for each arm.

    `dp-fw` is this agent when it is given an option of the recursion.

    Args:
        mechanism: The noisy running sum is a BLT, whose noise is mostly averaged away.
        clip: A tight clip, which nearly always binds, so that the noise is small beside a sample.
        step: The a in the step size a / (t + a). A larger one forgets early vertices sooner.
        temperature: The argmin's smoothing, in proportion to the known noise. 0 turns it off.
        forced_pulls: Opening pulls of each arm. "auto" is about as many as an estimate needs to
            leave zero, within a tenth of the horizon, and none if the arms share a parameter.
            Without them, where all rewards are positive, the first arm to rise keeps every round.
        margin: With forced pulls, a finite value turns on the paper's screening of arms.
    """

    def __init__(
        self,
        problem: Problem,
        *,
        mechanism: str = "blt",
        clip: float | str = "tight",
        step: float = 5.0,
        temperature: float = 1.0,
        forced_pulls: int | str = "auto",
        margin: float = math.inf,
        **options: Any,
    ) -> None:
        options.update(mechanism=mechanism, clip=clip, step=step, temperature=temperature)
        super().__init__(problem, forced_pulls=forced_pulls, margin=margin, **options)
