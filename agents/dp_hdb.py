"""`dp-hdb`: the bandit of Han et al. (2022), a streaming Frank-Wolfe optimizer for each arm."""

from typing import Any, ClassVar

from dpbandit.core.problem import Problem

from .common.streaming import StreamingAgent


class DPHDB(StreamingAgent):
    """The paper's agent. At epsilon = 1 and 10,000 rounds it is close to uniform play.

    It pulls the arms in turn, and freezes its estimates. From then on it plays the best current
    prediction among the arms whose frozen prediction is near the best.

    Args:
        forced_pulls: Opening pulls of each arm, or "paper" for ln(dT) ln(T) / epsilon^2. An
            epsilon above 1 counts as 1 here, since sampling error does not fall with it.
            "auto" is about as many as an estimate needs to leave zero.
        margin: The h of the paper: an arm stays in play within h / 2 of the best. By default h
            is the bound on a prediction, which is 1 in the paper's setting.
        mechanism, clip, step, temperature: See `optim.StreamingFrankWolfe`.
        options: `epsilon`, `delta`, `p` and `context_norm`, as for that optimizer, and
            `rounds_per_user`.
    """

    grid: ClassVar[dict[str, list[Any]]] = {"clip": ["worst-case", "tight"]}

    def __init__(
        self,
        problem: Problem,
        *,
        forced_pulls: int | str = "paper",
        margin: float | None = None,
        mechanism: str = "paper",
        clip: float | str = "worst-case",
        step: float = 1.0,
        temperature: float = 0.0,
        **options: Any,
    ) -> None:
        options.update(mechanism=mechanism, clip=clip, step=step, temperature=temperature)
        super().__init__(problem, forced_pulls=forced_pulls, margin=margin, **options)
