"""`dp-cfw`: private corrective Frank-Wolfe, refitted at the end of each epoch."""

from typing import NamedTuple

from dpbandit.core.choice import Turn
from dpbandit.core.rule import Rule
from dpbandit.numerics.arrays import Floats
from dpbandit.numerics.jit import inlined
from dpbandit.optim.corrective.rounds import Statistics, take

from .common.corrective import CorrectiveAgent, Policy, rate


class _Acting(NamedTuple):
    policy: Policy


class _State(NamedTuple):
    policy: Policy
    statistics: Statistics


@inlined
def _score(state: _State | _Acting, context: Floats, turn: Turn, scores: Floats) -> None:
    rate(state.policy, context, turn, scores)


@inlined
def _update(state: _State, context: Floats, arm: int, reward: float, t: int) -> None:
    take(state.statistics, context, arm, reward, t)


class DPCFW(CorrectiveAgent):
    """The default private agent.

    It finds out for itself the centre and scale of rewards and features, whether few features
    matter or many, whether rewards have rare large values, and when the problem has changed.

    Args:
        epsilon, delta: The budget. By default delta is min(1e-5, 0.1 / horizon).
        rounds_per_user: How many of one user's rounds it learns from, under that one budget.
        p: `estimate` lies in the lp ball of the problem's radius. From about 2 on, the parameter is
            taken to be dense from the start.
        memory: About how many rounds old data should count for.
        tuning: Values for some of the constants in `optim.Tuning`.
    """

    rule = Rule(_score, _update)
    intake = "growing epochs"

    def follow_learner(self) -> None:
        policy = self.epoch_policy()
        self.policy, self.state = _Acting(policy), _State(policy, self.learner.statistics)
        self.pause = self.learner.pause
