"""Choosing an agent's options from a grid, for each setting, on seeds that are never reported."""

import math

from dpbandit.checks import InputError
from dpbandit.experiments.spec.sweep import Pair, grid
from dpbandit.experiments.spec.values import BUDGET, Options
from dpbandit.experiments.storage.manifest import Manifest
from dpbandit.experiments.storage.runs import Runs


def candidates(pair: Pair) -> list[Options]:
    """The options to try, or none if the agent is not tuned."""
    tune, owner = pair.entry.tune, f"agent {pair.label!r}"
    if isinstance(tune, bool):
        shipped = getattr(pair.agent.build, "grid", {}) if tune else {}
        if tune and not shipped:
            raise InputError(f"{owner} ships no grid; write tune = {{ option = [values] }}")
        tune = {key: values for key, values in shipped.items() if key not in pair.options}
    for key in tune:
        if key in BUDGET:
            raise InputError(f"{owner} cannot tune {key}: the loosest budget would always win")
        if key in pair.entry.options:
            raise InputError(f"{owner} both sets and tunes {key}")
    return grid(pair.agent, tune) if tune else []


def choose(manifest: Manifest, runs: Runs) -> None:
    """Give each tuned cell the best of its candidates that finished every tuning seed."""
    seeds, sign = manifest.tuning_seeds, -1 if manifest.tune_on == "reward" else 1
    for cell in manifest.cells:
        finished = False
        for candidate in cell.candidates:
            curves = runs.read(candidate["key"], seeds, last_only=True)
            if len(curves.get("seed", ())) == len(seeds):
                finished = True
                score = float(curves[manifest.tune_on][:, -1].mean())
                if not math.isnan(score):
                    candidate["score"] = score
        scored = [candidate for candidate in cell.candidates if "score" in candidate]
        if finished and not scored:
            raise InputError(f"agent {cell.agent!r} has no {manifest.tune_on} to tune on")
        if scored:
            best = min(scored, key=lambda candidate: sign * candidate["score"])
            cell.key, cell.tuned = best["key"], best["options"]
