"""The one gate between a private statistic and what is released. The audit listens here.

Mechanisms that release throughout reach the same listener through `mechanisms.tape`.
"""

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from dpbandit.numerics.arrays import Floats, Ints
from dpbandit.privacy.accounting.charge import Charge

Output = TypeVar("Output")
LISTENER: ContextVar[Any] = ContextVar("listener", default=None)


class Calibrated:
    """A mechanism whose noise, for all its releases, is fixed when it is built."""

    _charge: Charge

    def charge(self, name: str | None = None) -> Charge:
        """Its line in a ledger. Its releases go by that name from now on."""
        if name is not None:
            self._charge = replace(self._charge, name=name)
        return self._charge


def release(charge: Charge, exact: Floats, randomise: Callable[[Floats], Output]) -> Output:
    """`randomise(exact)`, unless an audit is recording or replaying the releases."""
    listener = LISTENER.get()
    return randomise(exact) if listener is None else listener.release(charge, exact, randomise)


def noisy(exact: Floats, charge: Charge, rng: np.random.Generator) -> Floats:
    """The Gaussian mechanism, with the charge's noise on every entry."""
    return release(charge, exact, lambda x: x + charge.scale * rng.standard_normal(x.shape))


def noisy_top(scores: Floats, charge: Charge, rng: np.random.Generator) -> Ints:
    """The exponential mechanism: the indices of each row's `charge.uses` best, best first.

    One draw of Gumbel noise gives the same distribution as that many choices without replacement
    (Durfee and Rogers 2019). The sensitivity covers all rows: their scores' ranges add.
    """
    picks = int(charge.uses)

    def choose(scores: Floats) -> Ints:
        losses = charge.scale * np.log(rng.standard_exponential(scores.shape)) - scores
        if picks == 1:
            return np.asarray(losses.argmin(-1, keepdims=True))
        best = np.argpartition(losses, picks - 1)[..., :picks]
        return np.take_along_axis(best, np.take_along_axis(losses, best, -1).argsort(), -1)

    return release(charge, scores, choose)
