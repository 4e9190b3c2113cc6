"""Whether a worker, which imports the user's modules anew, would get what this process holds."""

import contextlib
import importlib
import sys
from pathlib import Path

from dpbandit.experiments.planning.fingerprint import Fingerprints
from dpbandit.experiments.planning.plan import Plan


def altered_modules(plan: Plan) -> list[str]:
    """Those that were edited after their import, or had a setting changed at run time."""
    if not plan.inherited:
        return []
    from joblib.externals import loky

    known = plan.fingerprints
    with loky.ProcessPoolExecutor(1) as pool:
        names = [module.__name__ for module in plan.inherited]
        fresh = pool.submit(_states, names, known.packages, known.roots).result()
    held = ((module.__name__, known.of_state(module)) for module in plan.inherited)
    return [name for name, state in held if fresh.get(name, state) != state]


def _states(modules: list[str], packages: set[str], roots: set[Path]) -> dict[str, str]:
    """A module that cannot be imported by name is left out: it is sent whole, or not at all."""
    sys.path[:0] = map(str, roots)
    imported = {}
    for name in modules:
        with contextlib.suppress(Exception):
            imported[name] = importlib.import_module(name)
    fingerprints = Fingerprints(packages)
    return {name: fingerprints.of_state(module) for name, module in imported.items()}
