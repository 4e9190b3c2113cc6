"""A batch optimizer dressed as an agent, so that a spec can run it. It is not in the registry."""

from typing import Any

from dpbandit import checks
from dpbandit.checks import InputError
from dpbandit.core.agent import CompiledAgent
from dpbandit.core.choice import Turn
from dpbandit.core.problem import DECLARED, Problem
from dpbandit.core.rule import Rule, insist
from dpbandit.core.samples import Samples, keep
from dpbandit.core.seeding import Seed
from dpbandit.numerics.arrays import Floats
from dpbandit.numerics.jit import helper
from dpbandit.optim import BatchOptimizer, NoisyMirrorDescent, NoisySFW, NoisySGD

_METHODS = {"sfw": NoisySFW, "mirror-descent": NoisyMirrorDescent, "sgd": NoisySGD}


@helper
def _score(samples: Samples, context: Floats, turn: Turn, scores: Floats) -> None:
    insist(0, scores)


class Offline(CompiledAgent):
    """Stores the samples of a one-armed problem, and fits them after the last round.

    Args:
        method: "sfw", "mirror-descent" or "sgd".
        epsilon, delta, p, clip, context_norm: See `optim.BatchOptimizer`.
        settings: The method's own options, such as `{ passes = 10 }`.
    """

    rule = Rule(_score, keep)
    intake = "once, at the end"

    def __init__(
        self,
        problem: Problem,
        *,
        seed: Seed = None,
        method: str = "sgd",
        epsilon: float = 1.0,
        delta: float | str | None = None,
        p: float | str = 2.0,
        clip: float | str = "auto",
        context_norm: float | None = None,
        settings: dict[str, Any] | None = None,
    ) -> None:
        super().__init__(problem, seed=seed)
        if problem.arms != 1:
            raise InputError(f"arms = {problem.arms} is out of range; a batch optimizer needs 1")
        factory = _METHODS[checks.choice("method", method, _METHODS)]
        options = {key: getattr(problem, key) for key in DECLARED if key != "horizon"}
        options |= {"seed": seed, "epsilon": epsilon, "delta": delta, "p": p, "clip": clip}
        options |= {"context_norm": context_norm}
        known = (checks.option_names(factory) or set()) - {"dim", "samples", *options}
        checks.known_options(f"method {method!r}", settings or {}, known)
        self.optimizer: BatchOptimizer = factory(
            problem.dim, problem.horizon, **options, **(settings or {})
        )
        self.privacy = self.optimizer.privacy
        checks.require_memory("a batch optimizer", 8 * problem.horizon * (problem.dim + 4))
        self.state = Samples.empty(range(problem.horizon), problem.dim)
        self.pause = problem.horizon

    def released(self) -> Floats:
        return self.optimizer.estimate[None]

    def on_pause(self) -> None:
        self.optimizer.fit(self.state.rows, self.state.rewards)

    def measures(self) -> dict[str, float]:
        return {"gradient_evaluations": self.optimizer.gradient_evaluations}
