"""The spec that `dpbandit cost` runs."""

import hashlib
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import gymnasium as gym

from dpbandit import checks
from dpbandit.checks import InputError, as_toml
from dpbandit.core.origin import MODEL, REPLAY, RESAMPLED, TABLE
from dpbandit.core.problem import MAX_HORIZON
from dpbandit.experiments.spec.values import Options

PRIVATE, NOT_PRIVATE = "dp-cfw", "linucb"
_FEWEST_USERS, _USERS, _MOST_REAL_USERS = 1000, 100_000, 1_000_000
_NEAR = 0.75
_EXTENSIONS = {TABLE: "resample", RESAMPLED: "resample", REPLAY: "model", MODEL: "model"}
_STAMP = "# Written by dpbandit cost ({}). Edit it, and play it with dpbandit run.\n"


def cost_spec(
    env: gym.Env[Any, Any],
    options: Options,
    epsilons: Sequence[float],
    users: int | None,
    seeds: int,
) -> str:
    """Real rows are played as far as they reach. Past that, they are resampled or modelled.

    Args:
        env: The table or log that `options`, with its "id", describe.
    """
    origin, horizon = env.get_wrapper_attr("origin"), env.get_wrapper_attr("problem").horizon
    reach = horizon if origin.kind in (TABLE, REPLAY) else 0
    if users is None:
        enough = reach > (0 if origin.too_few_events else _NEAR * _USERS)
        users = min(reach, _MOST_REAL_USERS) if enough else _USERS
    users = checks.integer("users", users, least=1, most=MAX_HORIZON)
    horizons = _horizons(min(reach, users), users)
    real, beyond = ([n for n in horizons if (n <= reach) == side] for side in (True, False))
    settings: list[Options]
    settings = [{"horizon": real}, {"horizon": beyond, _EXTENSIONS[origin.kind]: True}]
    view = {"y": "reward", "per_round": True, "ylabel": "reward per user", "facet": []}
    by_epsilon = {"name": "epsilon", "x": "epsilon", "where": {"horizon": (real or beyond)[-1]}}
    tables: list[tuple[str, Options]] = [
        ("[environment]", options),
        *(("[[setting]]", setting) for setting in settings if setting["horizon"]),
        ("[[agent]]", {"name": PRIVATE, "epsilon": sorted(set(epsilons))}),
        ("[[agent]]", {"name": NOT_PRIVATE}),
        ("[[figure]]", by_epsilon | view),
        ("[[figure]]", {"name": "users", "x": "horizon", "xlabel": "users"} | view),
    ]
    head = {"title": "The cost of privacy", "seeds": checks.integer("seeds", seeds, least=2)}
    parts = [as_toml(head), *(f"{name}\n{as_toml(table)}" for name, table in tables)]
    return _stamped("\n\n".join(parts) + "\n")


def _horizons(reach: int, most: int) -> list[int]:
    """1, 2 and 5 times the powers of ten, with the two ends in place of their near neighbours."""
    ends = {reach, most} - {0}
    steps = (digit * 10**power for power in range(1, 11) for digit in (1, 2, 5))
    inside = (n for n in steps if min(_FEWEST_USERS, min(ends) / 5) <= n < most)
    return sorted(
        {*ends, *(n for n in inside if all(not _NEAR < n / end < 1 / _NEAR for end in ends))}
    )


def _stamped(body: str) -> str:
    return _STAMP.format(hashlib.sha256(body.encode()).hexdigest()[:8]) + body


def require_unedited(spec: Path, outputs: Sequence[Path]) -> None:
    """Refuse to replace a spec that the user has changed, or files that this did not write."""
    if not spec.exists():
        if taken := [path for path in outputs if path.exists()]:
            raise InputError(f"{taken[0]} was not written by dpbandit cost; choose another --out")
        return
    text = spec.read_text(encoding="utf-8", errors="replace")
    if text != _stamped(re.sub(r"\A.*\n", "", text)):
        raise InputError(
            f"{spec} has been edited; play it with dpbandit run, or choose another --out"
        )
