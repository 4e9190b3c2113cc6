"""The error that reports failed runs."""

import numpy as np
import pandas as pd

from dpbandit.experiments.results.loading import Study
from dpbandit.experiments.results.results import Results

_MOST_FAILURES_SHOWN = 10


class RunError(RuntimeError):
    """Some runs failed. `results` holds the rest, and lists these in its `failures`."""

    def __init__(self, results: Results | Study) -> None:
        self.results = results
        lines = [
            f"{agent} failed{'' if pd.isna(at) else f' in round {int(at)}'} with seed {seed}: {why}"
            for agent, seed, at, why in results.failures[["agent", "seed", "round", "error"]].values
        ]
        # One line for each agent comes first, so that none is crowded out by another's seeds.
        repeated = results.failures["agent"].duplicated().to_numpy()
        shown = sorted(np.argsort(repeated, kind="stable")[:_MOST_FAILURES_SHOWN])
        count = f"{len(lines):,} run{'s' * (len(lines) > 1)} failed; all other results are kept"
        super().__init__("\n".join([count, *(lines[index] for index in shown)]))
