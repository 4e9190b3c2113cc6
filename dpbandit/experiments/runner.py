"""Running a spec from start to finish."""

import contextlib
import os
import shutil
import tempfile
import weakref
from pathlib import Path

from dpbandit import checks
from dpbandit.checks import InputError
from dpbandit.experiments.parallel.dispatch import Dispatcher
from dpbandit.experiments.parallel.progress import Progress
from dpbandit.experiments.planning import tuning
from dpbandit.experiments.planning.plan import Plan
from dpbandit.experiments.results import files
from dpbandit.experiments.results.failures import RunError
from dpbandit.experiments.results.loading import Study
from dpbandit.experiments.results.results import Results
from dpbandit.experiments.simulate import isolation
from dpbandit.experiments.spec.labels import listing
from dpbandit.experiments.spec.schema import SpecSource, read_spec
from dpbandit.experiments.storage.folder import Folder, locked
from dpbandit.experiments.storage.runs import Runs

MAX_JOBS = 1024
_MOST_NOTES = 10


def run(
    spec: SpecSource,
    out: str | os.PathLike[str] | None = None,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: bool = True,
) -> Results:
    """Run a spec and return its results.

    Args:
        spec: The path of a TOML file, or a dict of the same form.
        out: A folder for the runs, tables and figures. Runs already in it are not repeated.
            Without one, results last as long as the returned object.
        jobs: Local processes. By default all cores, once the work is large enough to gain.
        scheduler: The address of a Dask scheduler, to run there.
        progress: Whether to report on standard error.

    Raises:
        InputError: The spec or the folder cannot be used. No work has been done.
        RunError: Some runs failed. The rest are stored, and are in its `results`.
    """
    runner = Runner(jobs, scheduler, progress=progress)
    results = runner.execute(runner.plan(spec), None if out is None else Path(out).expanduser())
    if results.manifest.failures:
        raise RunError(results)
    return results


class Runner:
    """The two halves of `run`, so that a study can check all its parts before it runs any."""

    def __init__(self, jobs: int | None, scheduler: str | None, *, progress: bool) -> None:
        if jobs is not None and scheduler is not None:
            raise InputError("give jobs for this machine or a scheduler, not both")
        self._jobs = None if jobs is None else checks.integer("jobs", jobs, least=1, most=MAX_JOBS)
        self._scheduler = scheduler
        self.progress = Progress(shown=progress)

    def plan(self, spec: SpecSource) -> Plan:
        with isolation.kept_random_state(), self.progress.watching_compiler():
            return Plan(read_spec(spec))

    def execute(self, plan: Plan, out: Path | None) -> Results:
        skipped = [cell for cell in plan.manifest.cells if cell.skipped]
        for cell in skipped[:_MOST_NOTES]:
            where = f" at {listing(cell.params)}" if cell.params else ""
            self.progress.note(f"Skipped {cell.agent}{where}: {cell.skipped}")
        for reason in sorted(plan.fingerprints.unknown) if out else ():
            self.progress.note(f"These runs will not be reused, since {reason}.")
        path = Path(tempfile.mkdtemp(".dpbandit")) if out is None else out.absolute()
        with (
            isolation.kept_random_state(),
            self.progress.watching_compiler(),
            locked(path) as folder,
        ):
            runs = Runs(path)
            if out is None:
                weakref.finalize(runs, shutil.rmtree, path, ignore_errors=True)
            self._fill(plan, folder, runs)
            results = Results(plan.manifest, runs)
            if out is not None and not folder.has_reports:
                files.write(results, folder)
        return results

    def execute_study(self, specs: dict[str, Path], out: Path) -> Study:
        """Run each part into a subfolder, and join their summaries in `out`."""
        plans = {name: self.plan(spec) for name, spec in specs.items()}
        with locked(out) as folder:
            if "cells" in folder.index:
                raise InputError(f"{out} holds the results of another spec; use another folder")
            parts: dict[str, Results] = {}
            folder.require_free(files.STUDY_FILES)
            folder.discard_reports()
            for name, plan in plans.items():
                self.progress.note(f"{name}: {plan.spec.title}")
                parts[name] = self.execute(plan, out / name)
                folder.describe({"parts": list(parts)}, files.STUDY_FILES)
            study = Study(parts)
            files.write_study(study, folder)
        return study

    def _fill(self, plan: Plan, folder: Folder, runs: Runs) -> None:
        """Tune, then play what is missing. The folder can be read at every moment."""
        manifest, names = plan.manifest, files.file_names(plan.manifest)
        if "parts" in folder.index:
            raise InputError(f"{folder.path} holds a study of several parts; use another folder")
        folder.require_free(names)
        if (folder.path / "runs").is_file():
            folder.require_free(["runs"])
        cells = [cell for cell in manifest.cells if not cell.skipped]
        dispatcher = Dispatcher(plan, runs, self.progress, self._jobs, self._scheduler)

        def play(keys: list[str], seeds: list[int], activity: str) -> None:
            if missing := dispatcher.missing(keys, seeds):
                folder.describe(manifest.to_json(), names)
                folder.discard_reports()
                dispatcher.play(missing, activity)

        with contextlib.closing(dispatcher):
            candidates = [candidate["key"] for cell in cells for candidate in cell.candidates]
            play(candidates, manifest.tuning_seeds, "Tuning")
            tuning.choose(manifest, runs)
            keys = [key for cell in cells for key in (cell.uniform_key, cell.key)]
            keys += [cell.replay_keys.get(cell.key, "") for cell in cells]
            play(keys, manifest.seeds, "Running")
        manifest.failures = [failure._asdict() for failure in sorted(dispatcher.failures)]
        folder.describe(manifest.to_json(), names)
