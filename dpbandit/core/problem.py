"""All that an agent may know before it sees data."""

import contextlib
import math
from dataclasses import dataclass, field
from typing import Any

import gymnasium as gym
import numpy as np

from dpbandit import checks
from dpbandit.checks import InputError
from dpbandit.core.observations import Space, as_box, as_context
from dpbandit.numerics.arrays import Floats

LINKS = ("identity", "logistic", "poisson")
DECLARED = ("horizon", "link", "context_bound", "reward_bound", "radius")
MOMENTS = ("feature_mean", "feature_covariance")
_FLOAT = np.dtype(np.float64)  # quicker to pass than its class
MAX_DIM = 10_000_000
MAX_ARMS = 10_000
MAX_PARAMETERS = 100_000_000  # arms times dim
MAX_HORIZON = 10_000_000_000
BOX = ("feature_low", "feature_high")
_UNBOUNDED = 1e30  # some environments write the largest float32 for "unbounded"


class _Assumed(float):
    """The value of a bound that nobody has declared."""


_ONE = _Assumed(1)


@dataclass(frozen=True, kw_only=True)
class Problem:
    """The public facts of a bandit problem.

    The bounds guide an agent's accuracy. Privacy never relies on the data keeping to them.
    One that is left out is 1, and `declares` tells it from a declared 1.

    Attributes:
        dim: Features in a context, d.
        arms: Arms, K.
        horizon: Rounds, T.
        shared: Whether a context has a feature row for each arm and the arms share one
            parameter. Otherwise there is one row, and a parameter for each arm.
        link: "identity", "logistic" or "poisson".
        context_bound: A bound on a feature's absolute value.
        reward_bound: A bound on a reward's absolute value.
        radius: The radius R of the lp ball that holds a parameter.
        context_shape: A context's shape: (arms, dim) if shared, else (dim,) by default.
        first_arm: The number of the first arm, as in `Discrete(arms, start=first_arm)`.
        feature_mean: The mean of a feature row, with shape (dim,), if public data tells it.
        feature_covariance: Its covariance, with shape (dim, dim), likewise. It may be singular.
        feature_low: Each feature's least value, with shape (dim,), as the observation space's
            `Box` declares it. An entry may be infinite.
        feature_high: Each feature's greatest value, likewise.
        space: The space of the observations, if they must be flattened into contexts.
    """

    dim: int
    arms: int
    horizon: int
    shared: bool = False
    link: str = "identity"
    context_bound: float = _ONE
    reward_bound: float = _ONE
    radius: float = _ONE
    context_shape: tuple[int, ...] = ()
    first_arm: int = 0
    feature_mean: Floats | None = field(default=None, compare=False, repr=False)
    feature_covariance: Floats | None = field(default=None, compare=False, repr=False)
    feature_low: Floats | None = field(default=None, compare=False, repr=False)
    feature_high: Floats | None = field(default=None, compare=False, repr=False)
    space: Space | None = field(default=None, compare=False, repr=False)

    def __post_init__(self) -> None:
        plain: dict[str, Any] = {
            "dim": checks.integer("dim", self.dim, least=1, most=MAX_DIM),
            "arms": checks.integer("arms", self.arms, least=1, most=MAX_ARMS),
            "horizon": checks.integer("horizon", self.horizon, least=1, most=MAX_HORIZON),
            "shared": checks.flag("shared", self.shared),
            "link": checks.choice("link", self.link, LINKS),
        }
        for key in filter(self.declares, ("context_bound", "reward_bound", "radius")):
            plain[key] = checks.number(key, getattr(self, key), above=0, least=1e-30, most=1e30)
        dim, arms = plain["dim"], plain["arms"]
        if arms * dim > MAX_PARAMETERS:
            raise InputError(
                f"arms = {arms} times dim = {dim} is past the limit of {MAX_PARAMETERS:,}"
            )
        if self.shared or math.prod(self.context_shape) != dim or not self.context_shape:
            plain["context_shape"] = (arms, dim) if self.shared else (dim,)
        for key, shape in zip(MOMENTS, [(dim,), (dim, dim)], strict=True):
            if getattr(self, key) is not None:
                plain[key] = _read_only(key, checks.finite(key, getattr(self, key)), shape)
        if self.feature_low is not None or self.feature_high is not None:
            low, high = (_read_only(k, checks.floats(k, getattr(self, k)), (dim,)) for k in BOX)
            if not (low <= high).all():
                raise InputError("feature_low must be at most feature_high, for every feature")
            plain |= {"feature_low": low, "feature_high": high}
            edge = float(max(-low.min(), high.max()))
            if 0 < edge < _UNBOUNDED and not self.declares("context_bound"):
                plain["context_bound"] = edge
        vars(self).update(plain)

    def declares(self, bound: str) -> bool:
        """Whether "context_bound", "reward_bound" or "radius" was given, and not assumed."""
        return not isinstance(getattr(self, bound), _Assumed)

    @property
    def rows(self) -> int:
        """Feature rows in a context."""
        return self.arms if self.shared else 1

    @property
    def models(self) -> int:
        """Parameter vectors to learn."""
        return 1 if self.shared else self.arms

    def context(self, observation: Any) -> Floats:
        """An observation as contiguous floats of `context_shape`. It may be the caller's array."""
        try:
            array = np.asarray(observation, _FLOAT, "C")
            if array.shape == self.context_shape:
                return array
        except (TypeError, ValueError, OverflowError):
            pass
        return as_context(observation, self.context_shape, self.space)

    def contexts(self, observations: Any) -> Floats:
        """The `context` of each of several observations, along a first axis."""
        if hasattr(observations, "toarray"):
            observations = observations.toarray()
        with contextlib.suppress(InputError):
            array = checks.floats("contexts", observations)
            if array.shape[1:] == self.context_shape:
                return array
        return np.array([self.context(observation) for observation in observations])


def _read_only(key: str, values: Floats, shape: tuple[int, ...]) -> Floats:
    array = values.view()
    if array.shape != shape:
        raise InputError(f"{key} has shape {array.shape}; it must be {shape}")
    array.flags.writeable = False  # every agent gets the same array
    return array


def problem_of(env: gym.Env[Any, Any], **given: Any) -> Problem:
    """The problem that an environment poses, with the values in `given` put first.

    An environment declares the names in `DECLARED` in a `problem` attribute, or as attributes.
    """
    observations, actions = env.observation_space, env.action_space
    box = as_box(observations)
    if not isinstance(actions, gym.spaces.Discrete):
        raise InputError(f"the action space must be Discrete, not {actions}")

    owner = getattr(env.unwrapped, "problem", None)
    owner = owner if isinstance(owner, Problem) else env.unwrapped
    facts = {key: getattr(owner, key) for key in DECLARED if getattr(owner, key, None) is not None}
    shape, sides = box.shape, (box.low, box.high)
    if observations is not env.unwrapped.observation_space:
        facts.pop("context_bound", None)  # a wrapper has changed the contexts
    elif isinstance(owner, Problem):
        facts |= {key: getattr(owner, key) for key in MOMENTS}
    facts |= {key: value for key, value in given.items() if value is not None}
    if "horizon" not in facts:
        raise InputError("the environment declares no horizon; pass horizon, the number of rounds")

    shared = len(shape) == 2 and shape[0] == actions.n
    dim = shape[1] if shared else math.prod(shape)
    low, high = (side.astype(float).reshape(-1, dim) for side in sides)
    low[low <= -_UNBOUNDED], high[high >= _UNBOUNDED] = -math.inf, math.inf
    return Problem(
        dim=dim,
        feature_low=low.min(0),
        feature_high=high.max(0),
        arms=int(actions.n),
        shared=bool(shared),
        context_shape=shape,
        first_arm=int(actions.start),
        space=None if box is observations else observations,
        **facts,
    )
