"""How far one user moves each mechanism's input, against what the ledger says that they pay."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dpbandit.numerics.arrays import Floats
from dpbandit.privacy.accounting.charge import Charge, steps_of
from dpbandit.privacy.audit.replay.listener import Listener, Release, Tape, label

ROUNDING = 1 + 1e-6
_VAST = 1e100
Changes = dict[tuple[int, int], Floats]  # by mechanism, releases before tapes, and by step


class Move(NamedTuple):
    """Of one release's input, or of a running mechanism's increments added up."""

    charge: Charge
    uses: float  # how many releases at the charge's noise this one is worth
    distances: Floats  # (users, users), in the norm of the charge's sensitivity

    @property
    def sizes(self) -> Floats:
        """In units of the noise."""
        return np.where(self.distances > 0, self.distances / self.charge.scale, 0.0)

    @property
    def rho(self) -> Floats:
        unit = replace(self.charge, sensitivity=1.0, scale=1.0, uses=self.uses, next_picks=0)
        return unit.rho * self.sizes**2


def changes(run: Listener, script: Listener) -> Changes:
    """Each input of a replay less the script's, where that is more than rounding."""
    found = {}
    for index, (one, other) in enumerate(zip(run.releases, script.releases, strict=True)):
        if not np.array_equal(one.exact, other.exact):
            change = _difference(one.exact, other.exact)
            if np.abs(change).max() > _rounding(other.exact):
                found[index, 0] = change
    for index, (tape, expected) in enumerate(zip(run.tapes, script.tapes, strict=True)):
        read = ~np.isnan(expected.lines[:, :, 0]).any(1)
        steps = _difference(tape.exact[read], expected.exact[read])
        if tape.charge.noise != "local":  # whose inputs are not running sums
            steps = np.diff(steps, axis=0, prepend=0)
        moved = np.abs(steps).max((1, 2), initial=0) > _rounding(expected.exact)
        found |= {(len(run.releases) + index, int(t)): steps[t] for t in np.flatnonzero(moved)}
    return found


def moves(script: Listener, users: Sequence[Changes]) -> list[Move]:
    """Between every two users, in the order of release."""
    sources = script.sources
    distances: dict[int, Floats] = {}
    for key in sorted({key for user in users for key in user}):
        zero = np.zeros_like(next(user[key] for user in users if key in user))
        inputs, index = np.array([user.get(key, zero) for user in users]), key[0]
        apart = np.array([_distance(sources[index], inputs - one) for one in inputs])
        distances[index] = distances.get(index, 0) + np.where(np.isnan(apart), np.inf, apart)
    found = []
    for index, apart in distances.items():
        charge = sources[index].charge
        whole = charge.noise == "gumbel" or isinstance(sources[index], Tape)
        found.append(Move(charge, charge.uses if whole else 1, apart))
    return found


def shares(
    moved: list[Move], bills: list[list[Charge]], names: set[str]
) -> Iterator[tuple[str, Floats]]:
    """For each mechanism and every two users: their cost, as a share of what is paid.

    A share is in units of sensitivity over noise, so 1.25 calls for a quarter more noise.

    Args:
        bills: The ledger's lines on each round that the person pays for.
        names: Those under which releases are made. The others are pooled by kind of noise.
    """
    groups = defaultdict(list)
    for move in moved:
        groups[label(move.charge)].append(move)
    for name, group in groups.items():
        paid = [[line for line in bill if group_of(line, names) == name] for bill in bills]
        allowed = sum(math.sqrt(sum(line.rho for line in lines)) for lines in paid)
        share = np.sqrt(np.sum([move.rho for move in group], 0)) / allowed
        if len(bills) == 1 and allowed and group[0].charge.noise == "gumbel":
            share = np.maximum(share, _choices_share(group, paid[0]))
        yield name, np.nan_to_num(share, posinf=np.inf)


def group_of(line: Charge, names: set[str]) -> str:
    return label(line if line.name in names else replace(line, name=""))


def _choices_share(group: list[Move], lines: list[Charge]) -> Floats:
    """The accountant needs each choice to have a line of its own, or all to fit within one."""
    sizes = np.array([move.sizes for move in group for _ in range(int(move.uses))])
    allowed = np.array(sorted((size for _, size in steps_of(lines)), reverse=True))
    padded = np.r_[allowed, np.zeros(len(sizes))][: len(sizes), None, None]
    each = np.nan_to_num(-np.sort(-sizes, axis=0) / padded, posinf=np.inf).max(0)
    share: Floats = np.minimum(each, sizes.sum(0) / allowed[0])
    return share


def _distance(source: Release | Tape, changes: Floats) -> Floats:
    """The length of each of a stack of changes."""
    charge = source.charge
    rows = changes.reshape(len(changes), -1, changes.shape[-1] if changes.ndim > 1 else 1)
    if charge.noise == "local":
        distance = charge.sensitivity * rows.any((1, 2))
    elif charge.noise == "laplace":  # each entry is two scores, one of each sign
        distance = 2 * np.abs(rows).max(2).sum(1)
    elif charge.noise == "gumbel":
        scores = (source.exact > -np.inf).reshape(rows.shape[1:]) | rows.any(0)  # in the running
        top, bottom = (
            rows.max(2, where=scores, initial=-_VAST),
            rows.min(2, where=scores, initial=_VAST),
        )
        distance = np.maximum(top - bottom, 0).sum(1)
    else:
        distance = np.linalg.norm(np.linalg.norm(rows, charge.smoothness + 1, axis=2), axis=1)
    return np.asarray(distance, float)


def _difference(one: Floats, other: Floats) -> Floats:
    """Vast where either is not finite, unless both are the same."""
    same = (one == other) | (np.isnan(one) & np.isnan(other))
    return np.where(same, 0.0, np.nan_to_num(one - other, nan=_VAST, posinf=_VAST, neginf=-_VAST))


def _rounding(exact: Floats) -> float:
    return 1e-11 * float(np.abs(exact).max(where=np.isfinite(exact), initial=0))
