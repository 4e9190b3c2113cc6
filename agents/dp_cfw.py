"""`dp-cfw`: greedy play on private corrective Frank-Wolfe."""

from typing import NamedTuple

from dpbandit.core.agent import CompiledAgent
from dpbandit.core.choice import Turn
from dpbandit.core.problem import Problem
from dpbandit.core.rule import Rule, row_index
from dpbandit.core.seeding import Seed
from dpbandit.core.sparse import Packed, predict_packed
from dpbandit.numerics.arrays import Floats
from dpbandit.numerics.jit import inlined
from dpbandit.optim.corrective.learner import Learner
from dpbandit.optim.corrective.rounds import Intake, take
from dpbandit.privacy import Budget


class _Policy(NamedTuple):
    estimates: Packed
    intercepts: Floats
    bonuses: Floats


class _State(NamedTuple):
    estimates: Packed
    intercepts: Floats
    bonuses: Floats
    intake: Intake


@inlined
def _score(state: _State | _Policy, context: Floats, turn: Turn, scores: Floats) -> None:
    predict_packed(state.estimates, context, scores)
    for arm in range(scores.size):
        scores[arm] += state.intercepts[arm]
    # Arms take turns to win near ties, so that a slightly low intercept starves none.
    scores[turn.acts % scores.size] += state.bonuses[turn.acts % scores.size]


@inlined
def _update(state: _State, context: Floats, arm: int, reward: float, t: int) -> None:
    take(state.intake, arm, context[row_index(arm, len(context))], reward)


class DPCFW(CompiledAgent):
    """The private agent to try first. Its regret grows with the logarithm of the dimension.

    It takes in data at the end of each epoch: a new vertex for every arm, and a refit of the
    weights of the vertices so far. It finds the scale and centre of rewards and features itself.

    Args:
        epsilon, delta: The budget. By default delta is min(1e-5, 0.1 / horizon).
        p: The estimates lie in the lp ball of the problem's radius. Keep 1 if few features matter,
            and take 2 if most do.
    """

    rule = Rule(_score, _update)
    intake = "growing epochs"

    def __init__(
        self,
        problem: Problem,
        *,
        seed: Seed = None,
        epsilon: float = 1.0,
        delta: float | str | None = None,
        rounds_per_user: int = 1,
        p: float | str = 1.0,
    ) -> None:
        super().__init__(problem, seed=seed)
        budget = Budget.over(problem.horizon, epsilon, delta, rounds_per_user)
        self._learner = Learner(problem, budget, p, seed)
        self.privacy = self._learner.privacy
        self._follow()

    @property
    def intercept(self) -> Floats:
        """The released intercepts, one for each arm."""
        return self._learner.release.intercepts.copy()

    def released(self) -> Floats:
        return self._learner.release.estimates

    def measures(self) -> dict[str, float]:
        return {"gradient_evaluations": self.rounds}

    def on_pause(self) -> None:
        self._learner.close()
        self._follow()

    def _follow(self) -> None:
        estimates, intercepts, bonuses = self._learner.release
        self.policy = policy = _Policy(Packed.of(estimates), intercepts, bonuses)
        self.state, self.pause = _State(*policy, self._learner.intake), self._learner.pause
