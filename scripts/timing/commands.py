"""Wall-clock time and peak memory of whole commands. It needs a POSIX system."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from stopwatch import heading, machine, row

SMALL = 'horizon = 10_000\nseeds = 5\n[[agent]]\nname = ["dp-cfw", "dp-hdb"]\n'
LONG = 'horizon = {}\nseeds = {}\n[environment]\ndim = {}\narms = 5\n[[agent]]\nname = "{}"\n'
TABLE = 'seeds = 1\n[environment]\nid = "dpbandit/Table-v0"\npath = "{}"\nlabel = "y"\n'
LOG = "log.csv", "--action", "action", "--reward", "reward", "--propensity", "0.2"
HERE = {"PYTHONPATH": str(Path(__file__).resolve().parent)}
MAKE_TABLES = """
import numpy as np, pandas as pd
table = pd.DataFrame(np.random.default_rng(0).integers(256, size=(60_000, 784))).add_prefix("x")
table = pd.concat([table, (table["x0"] % 10).rename("y")], axis=1)
table.to_csv("table.csv", index=False)
table.to_parquet("table.parquet")
import features
features.people(100_000).drop(columns="label").to_csv("log.csv", index=False)
"""


def report(title: str, *arguments: str) -> None:
    start = time.perf_counter()
    command = [sys.executable, "-m", "dpbandit", *arguments]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"dpbandit {' '.join(arguments)} failed")
    megabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    row(title, time.perf_counter() - start, megabytes)


def run(title: str, spec: str, out: str | None = None, jobs: int = 1) -> None:
    Path("spec.toml").write_text(spec)
    out = out or tempfile.mkdtemp(dir=".")
    report(title, "run", "spec.toml", "--out", out, "--jobs", str(jobs))


def main() -> None:
    heading("command", "seconds", "peak MB of a process")
    report("`reproduce`, compiling", "reproduce", "--out", "first")
    report("`reproduce`, compiled", "reproduce", "--out", "second")
    report("`--help`", "--help")
    run("a small run, figures included", SMALL, "small")
    report("`plot` of it", "plot", "small")
    for name in ("dp-hdb", "dp-fw", "dp-cfw"):
        run(f"`{name}`, 10 million rounds at d = 50", LONG.format(10**7, 1, 50, name))
        run(f"`{name}`, 10,000 rounds at d = 100,000", LONG.format(10**4, 1, 10**5, name))
    for jobs in (1, 2):
        run(
            f"100 runs of `dp-cfw`, `--jobs {jobs}`",
            LONG.format(10**5, 100, 1000, "dp-cfw"),
            jobs=jobs,
        )
    for title in ("a sweep of 10,000 short runs", "resuming it"):
        run(title, LONG.format(500, 10_000, 10, "dp-fw"), "sweep")
    subprocess.run([sys.executable, "-c", MAKE_TABLES], check=True, env=os.environ | HERE)
    for path in ("table.parquet", "table.csv"):
        run(
            f"`dp-cfw` on 60,000 by 784, `{path}`",
            TABLE.format(path) + '[[agent]]\nname = "dp-cfw"',
        )
    report("`describe` of a log of 100,000 rows", "describe", *LOG)
    report("`cost` of it", "cost", *LOG, "--jobs", "1")
    report("`audit dp-cfw`", "audit", "dp-cfw")
    print(f"\n{machine('numba')}")  # last, since a child's peak starts at this process's memory


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        os.environ["NUMBA_CACHE_DIR"] = os.path.join(scratch, "compiled")
        main()
