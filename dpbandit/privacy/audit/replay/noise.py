"""Whether the noise that is drawn is the noise that is charged."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from dpbandit.numerics.arrays import Floats
from dpbandit.privacy.accounting.charge import Charge
from dpbandit.privacy.audit.black_box.bounds import audit_samples
from dpbandit.privacy.audit.replay.listener import Listener, Tape, label
from dpbandit.privacy.mechanisms.vertex import choose_all

_DRAWS = 20_000  # for each mechanism, at least
_TRIAL = 250  # choices that are tried at every release
_LONGEST = 1024  # steps of a running sum whose noise is whitened
_POWER = 1.645  # standard errors: a shortfall this far past a test's limit is seen 19 times in 20
_BOUND_ERROR = 0.03  # the standard error of a bound on a local epsilon near 1, from that many draws
_OFF = np.zeros((0, 0, 0))


class NoiseMeter:
    """Collects each mechanism's noise over some runs, in units of what its charges state.

    Attributes:
        resolution: By mechanism, the share of its noise whose lack would have been seen.
    """

    def __init__(self, risk: float, rng: np.random.Generator) -> None:
        from scipy.special import ndtri

        self.resolution: dict[str, float] = {}
        self._risk, self._limit, self._rng = risk, -float(ndtri(risk)), rng
        self._squares: dict[str, Floats] = defaultdict(lambda: np.zeros(2))  # a sum and a count
        self._choices: dict[str, Floats] = defaultdict(lambda: np.zeros(2))  # wins and trials
        self._draws: dict[str, list[Floats]] = defaultdict(list)
        self._outcomes: Counter[tuple[str, bytes]] = Counter()
        self._faults: list[str] = []

    @property
    def wants_more(self) -> bool:
        return any(count < _DRAWS / 4 for _, count in self._squares.values())

    def probe(self, charge: Charge, exact: Floats, randomise: Callable[[Floats], Any]) -> None:
        """Draw more of a release's noise, from the source that it is about to use."""
        name = label(charge)
        if charge.scale == 0:
            return
        if charge.noise == "local":
            if name not in self.resolution:
                self._responses(charge, randomise)
            return
        if charge.noise == "gumbel":
            # One score leads by enough to win with odds of e to 1.
            scores = np.zeros((_TRIAL if name in self._choices else _DRAWS, int(charge.uses) + 1))
            scores[:, 0] = charge.scale * (1 + math.log(charge.uses))
            wins = randomise(scores)[:, 0] == 0
            self._choices[name] += wins.sum(), len(wins)
            self._outcomes[name, wins[:_TRIAL].tobytes()] += 1
        while charge.noise != "gumbel" and exact.size and self._squares[name][1] < _DRAWS:
            self._count(charge, randomise(np.zeros_like(exact)) / charge.scale)

    def add(self, run: Listener, group: int) -> None:
        """Take in the noise of a finished run, whose charges cover `group` rounds of a user."""
        for _, charge, exact, output in run.releases:
            if charge.noise not in ("gumbel", "local") and charge.scale > 0:
                self._keep(charge, (output - exact) / charge.scale)
        for tape in run.tapes:
            kinds = {"laplace": self._vertices, "local": self._reports}
            if tape.charge.scale > 0:
                kinds.get(tape.charge.noise, self._running_sum)(tape, group)

    def faults(self) -> Iterator[str]:
        from scipy.special import chdtr

        yield from self._faults
        for name, (squares, count) in self._squares.items():
            self._resolve(name, 1 / math.sqrt(2 * count))
            if chdtr(count, squares) < self._risk:
                yield _shortfall(name, math.sqrt(squares / count))
        for name, (wins, count) in self._choices.items():
            chance = 1 / (1 + math.exp(-1))
            self._resolve(name, 1 / math.sqrt(count * chance * (1 - chance)))
            if _too_many(wins, count, chance, self._risk):
                yield _shortfall(name, 1 / math.log((wins + 0.5) / (count - wins + 0.5)))
        repeated = {name for (name, _), count in self._outcomes.items() if count > 1}
        repeated |= {name for name, draws in self._draws.items() if _repeats(draws)}
        if not repeated and _repeats([part for draws in self._draws.values() for part in draws]):
            repeated = set(self._draws)
        for name in sorted(repeated):
            yield f"{name!r} uses the same noise twice, within a run or under two seeds"

    def _resolve(self, name: str, error: float) -> None:
        self.resolution[name] = 1 - math.exp(-(self._limit + _POWER) * error)

    def _keep(self, charge: Charge, noise: Floats) -> None:
        self._count(charge, noise)
        self._draws[label(charge)].append(noise.ravel()[:_DRAWS])

    def _count(self, charge: Charge, noise: Floats) -> None:
        """A row's squared norm is chi-squared, for generalized Gaussian noise too."""
        norms = np.linalg.norm(np.atleast_1d(noise), charge.smoothness + 1, axis=-1)
        self._squares[label(charge)] += np.sum(norms**2), noise.size

    def _responses(self, charge: Charge, randomise: Callable[[Floats], Any]) -> None:
        """Randomised response keeps a 0, or a 1, with odds of at most e^epsilon to 1."""
        chance = 1 / (1 + math.exp(-charge.sensitivity / charge.scale))
        kept = max(np.sum(randomise(np.full(_DRAWS, truth)) == truth) for truth in (0.0, 1.0))
        if _too_many(kept, _DRAWS, chance, self._risk / 2):
            self._faults.append(f"{label(charge)!r} draws less noise than it is charged for")
        self._resolve(label(charge), _BOUND_ERROR)

    def _running_sum(self, tape: Tape, group: int) -> None:
        """Undo the stated correlation over time: what is left must be independent noise."""
        from scipy.linalg import solve_triangular

        charge, mechanism = tape.charge, tape.mechanism
        steps = np.array(getattr(mechanism, "steps", range(1, len(tape.lines) + 1)), int)
        read = np.flatnonzero((steps <= _LONGEST) & ~np.isnan(tape.lines[: len(steps)]).any((1, 2)))
        if not len(read):
            return
        response, factorization = np.eye(steps[read[-1]]), mechanism.factorization
        factorization.correlate(response, np.zeros((factorization.vectors, len(response))), 0)
        response = response[steps[read] - 1]
        root = np.linalg.cholesky(response @ response.T)
        noise = (tape.output[read] - tape.exact[read]) / charge.scale
        white = solve_triangular(root, noise.reshape(len(read), -1), lower=True)
        self._keep(charge, white.reshape(noise.shape))
        # A round shifts the next release and all later ones. A user's rounds are consecutive here.
        times = np.array(getattr(mechanism, "times", steps))[read]
        shifts = np.clip(times[:, None] - np.r_[0, times[:-1]], 0, group) / group
        uses = np.sum(solve_triangular(root, shifts, lower=True) ** 2, axis=0).max()
        if uses > charge.uses * (1 + 1e-6):
            self._faults.append(_shortfall(label(charge), math.sqrt(charge.uses / uses)))

    def _vertices(self, tape: Tape, group: int) -> None:
        """Two vertices whose scores lie two scales apart: the worse wins with chance e^-2."""
        charge, last = tape.charge, len(tape.lines) - 1
        rounds = np.arange(1, last + 2)
        needed = np.sum(np.minimum(rounds / group, 1) ** 2 / (rounds + 1))
        for t in (0, last):
            scale = charge.scale * math.sqrt((t + 2) * needed / charge.uses)
            totals, noise = np.full((_DRAWS, 1), -scale), self._rng.random((1, _DRAWS, 2))
            sums = tape.mechanism.sums._replace(totals=totals, noise=noise, tape=_OFF)
            wins, chance = np.sum(choose_all(sums, t) == 0), 1 - math.exp(-2)
            if _too_many(wins, _DRAWS, chance, self._risk):
                self._faults.append(f"{label(charge)!r} draws less noise than it is charged for")
        self._resolve(label(charge), math.sqrt(chance * (1 - chance) / _DRAWS) / (1.5 / math.e**2))

    def _reports(self, tape: Tape, group: int) -> None:
        """A local randomiser is audited outright, on opposite inputs and on different rows."""
        randomiser, name = tape.mechanism, label(tape.charge)
        if name in self.resolution:
            return
        epsilon, rows = tape.charge.sensitivity / tape.charge.scale, tape.lines.shape[1]
        randomiser.draws = randomiser.draws._replace(tape=_OFF)
        vector = np.eye(1, tape.size)[0] * randomiser.draws.clip
        first, *others = (
            [randomiser.report(row, sign * vector)[[0, -1], 0] for _ in range(_DRAWS)]
            for row, sign in ((0, 1), (0, -1), (rows - 1, 1))
        )
        bound = max(audit_samples(first, other, 0.0, 1 - self._risk) for other in others)
        if bound > epsilon:
            self._faults.append(f"{name!r} has epsilon >= {bound:.3g}, but is charged {epsilon:g}")
        self.resolution[name] = 1 - min(bound / epsilon, 1) * math.exp(
            -_POWER * _BOUND_ERROR / epsilon
        )


def _too_many(wins: float, count: float, chance: float, risk: float) -> bool:
    from scipy.special import bdtrc

    return bool(bdtrc(int(wins) - 1, int(count), chance) < risk)


def _repeats(draws: list[Floats]) -> bool:
    """Whether successive numbers recur together to nine places, which chance all but never does."""
    values = np.concatenate([np.zeros(0), *draws])[: 10 * _DRAWS].round(9)
    successive = values[:-1] + 1j * values[1:]
    return len(np.unique(successive)) < len(successive)


def _shortfall(name: str, share: float) -> str:
    return f"{name!r} draws {share:.0%} of the noise that it is charged for"
