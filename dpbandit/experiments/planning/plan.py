"""From a spec to checked jobs, and the cells that will show their results."""

import os
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

from dpbandit import checks, plugins
from dpbandit.checks import InputError, TooLargeError
from dpbandit.core.feedback.timeline import IMMEDIATE, Feedback
from dpbandit.core.problem import MAX_HORIZON
from dpbandit.experiments.planning import tuning, validate
from dpbandit.experiments.planning.build import versions
from dpbandit.experiments.planning.fingerprint import KNOWN, Fingerprints, digest
from dpbandit.experiments.planning.preflight import Preflight
from dpbandit.experiments.simulate.job import Job, Stream
from dpbandit.experiments.simulate.recorder import curve_rounds
from dpbandit.experiments.spec import sweep
from dpbandit.experiments.spec.columns import locate
from dpbandit.experiments.spec.factories import Factory, agent_factory
from dpbandit.experiments.spec.labels import listing
from dpbandit.experiments.spec.schema import Spec
from dpbandit.experiments.spec.sweep import Pair
from dpbandit.experiments.spec.values import Options, plain
from dpbandit.experiments.storage.manifest import Cell, Manifest

MAX_RUNS = 1_000_000


class Plan:
    """Making one raises `InputError` for anything in the spec that cannot run.

    Attributes:
        jobs: Every job, by key, tuning's candidates included.
        fingerprints: Knows the user's files that the jobs need.
        inherited: The user's modules that were imported before, and may differ from their files.
    """

    def __init__(self, spec: Spec) -> None:
        self.spec = spec
        self.jobs: dict[str, Job] = {}
        self._streams: dict[str, Stream] = {}
        self._code: dict[Factory, str] = {}
        self.fingerprints = Fingerprints()
        data = [self.fingerprints.of_file(path) for path in spec.data]
        plugins.forget_files(data)
        before = dict(sys.modules)
        pairs = sweep.pairs(spec)
        factories = {factory for pair in pairs for factory in (pair.agent, pair.environment)}
        self.fingerprints.packages |= {factory.package for factory in factories} - KNOWN
        located = locate(pairs, validate.mentioned(spec))
        self._wanted = validate.wanted(spec, located.columns)
        self._common = digest([self.fingerprints.of_package(), versions(), sorted(data)])

        cells: dict[object, tuple[Cell, Pair]] = {}
        for pair, params in zip(pairs, located.all_params, strict=True):
            cell = self._cell(pair, params)
            first, _ = cells.setdefault((cell.agent, *params.items()), (cell, pair))
            if (first.key, first.candidates) != (cell.key, cell.candidates):
                raise InputError(
                    f"two results called {cell.agent!r} could not be told apart; "
                    "give each agent a label, or each setting a title"
                )
            sweep.require_few(len(self.jobs))
        fresh = {module for name, module in sys.modules.items() if module is not before.get(name)}
        self.inherited = [module for module in self.fingerprints.modules if module not in fresh]
        self._require_few_runs([cell for cell, _ in cells.values()])
        self.preflight = Preflight(self._wanted, spec.seeds[0])
        kept = self._checked(list(cells.values()))

        used = [self.jobs[_keys(cell)[0]] for cell in kept if not cell.skipped]
        score = "regret" if all(job.reported for job in used) else "reward"
        totals = [f"{key}_total" for job in used for key in job.info_keys]
        names = [name.removeprefix("info.") for name in self._wanted if name != "estimate"]
        self.manifest = Manifest(
            title=spec.title,
            description=spec.description.strip(),
            versions=versions(),
            seeds=spec.seeds,
            tuning_seeds=spec.spare_seeds,
            tune_on=spec.tune_on or score,
            score=score,
            measures=list(dict.fromkeys(names + totals)),
            swept=located.columns,
            shared=located.shared,
            figures=spec.figures,
            tables=spec.tables,
            published=spec.published,
            cells=kept,
        )
        validate.complete(self.manifest, self._wanted, self.preflight.offered)

    def _cell(self, pair: Pair, params: Options) -> Cell:
        stream = self._stream(pair.environment, pair.environment_options)
        feedback = Feedback(**pair.feedback)
        label = f"agent {pair.label!r}" + (f" ({listing(params)})" if params else "")
        overrides = {key: value for key, value in pair.overrides.items() if key not in params}
        if "id" in pair.entry.environment:
            overrides = {"id": pair.environment.name} | overrides
        cell = Cell(
            agent=pair.label,
            labelled=pair.entry.label is not None,
            name=pair.agent.name,
            color=pair.entry.color,
            options=plain(pair.options),
            environment=pair.environment.name,
            environment_options=plain(pair.environment_options),
            params=params,
            overrides=listing(overrides),
            stream=_keyed(stream, feedback),
            feedback={} if feedback.immediate else dict(vars(feedback)),
        )
        for choice in tuning.candidates(pair):
            job = self._job(label, stream, pair.agent, pair.options | choice, feedback)
            cell.candidates.append({"options": plain(choice), "key": job.key})
        if not cell.candidates:
            cell.key = self._job(label, stream, pair.agent, pair.options, feedback).key
        return cell

    def _stream(self, factory: Factory, given: Options) -> Stream:
        options, horizon = self._with_files(given), given.get("horizon")
        if horizon is not None:
            horizon = checks.integer("horizon", horizon, least=1, most=MAX_HORIZON)
            del options["horizon"]
            if "horizon" in factory.parameters or (
                factory.accepted is None and self.spec.horizon is None
            ):
                options["horizon"] = horizon
        key = digest([self._common, self._digest(factory, options), horizon])
        return self._streams.setdefault(key, Stream(factory, options, horizon, key))

    def _job(
        self, label: str, stream: Stream, factory: Factory, given: Options, feedback: Feedback
    ) -> Job:
        options, checkpoints = self._with_files(given), self.spec.checkpoints
        recording = (sorted(self._wanted), checkpoints) if self._wanted else ()
        key = digest([_keyed(stream, feedback), self._digest(factory, options), recording])
        job = Job(label, stream, factory, options, checkpoints, key, feedback)
        return self.jobs.setdefault(key, job)

    def _digest(self, factory: Factory, options: Options) -> list[str]:
        if factory not in self._code:
            self._code[factory] = self.fingerprints.of(
                (factory.build, factory.target, factory.home)
            )
        return [self._code[factory], self.fingerprints.of(sorted(options.items()))]

    def _with_files(self, options: Options) -> Options:
        """The options, with each that names a data file made absolute and fingerprinted."""
        return {key: self._file(key, value) for key, value in options.items()}

    def _file(self, key: str, value: Any) -> Any:
        if isinstance(value, list):
            return [self._file(key, item) for item in value]
        if not isinstance(value, str | Path) or not str(value):
            return value
        for folder in (self.spec.folder, Path.cwd()):
            path = Path(os.path.abspath(folder / os.path.expanduser(value)))
            is_path = key == "path" or isinstance(value, Path) or path.suffix
            if path in self.spec.data or (is_path and os.path.isfile(path)):
                self.fingerprints.of_file(path)
                return path if isinstance(value, Path) else str(path)
        return value

    def _require_few_runs(self, cells: list[Cell]) -> None:
        tuning_runs = self.spec.tuning_seeds * sum(len(cell.candidates) for cell in cells)
        runs = len(cells) * len(self.spec.seeds) + tuning_runs
        if runs > MAX_RUNS:
            raise InputError(f"the sweep has {runs:,} runs; the limit is {MAX_RUNS:,}")

    def _checked(self, cells: list[tuple[Cell, Pair]]) -> list[Cell]:
        """Build everything once. A cell that is too large is skipped, unless all are."""
        uniform = agent_factory("uniform", self.spec.folder)
        by_stream = defaultdict(list)
        for job in self.jobs.values():
            by_stream[job.stream].append(job)
        verdicts: dict[str, Options | InputError] = {}
        baselines = {}
        for stream, jobs in by_stream.items():
            try:
                found = self.preflight.check(stream, jobs)
            except TooLargeError as error:
                found = [error] * len(jobs)
            verdicts |= {job.key: verdict for job, verdict in zip(jobs, found, strict=True)}
            if jobs[0].horizon and "uniform_regret" not in jobs[0].reported:
                baseline = self._job("uniform play", stream, uniform, {}, IMMEDIATE)
                self.preflight.check(stream, [baseline])
                baselines[stream.key] = baseline.key
        for cell, pair in cells:
            _judge(cell, verdicts, shipped_grid=pair.entry.tune is True)
            job = self.jobs[_keys(cell)[0]]
            cell.horizon, cell.uniform_key = job.horizon, baselines.get(job.stream.key, "")
        if all(cell.skipped for cell, _ in cells):
            raise TooLargeError(cells[0][0].skipped)
        self._plan_replays([cell for cell, _ in cells if cell.origin.get("replay")])
        return [cell for cell, _ in cells]

    def _plan_replays(self, cells: list[Cell]) -> None:
        """Check a model of a log: replay each agent to the last checkpoint that both reach."""
        for cell in cells:
            most = cell.origin["replay"]["horizon"]
            rounds = max(mark for mark in curve_rounds(cell.horizon) if mark <= most)
            for job in map(self.jobs.__getitem__, _keys(cell)):
                changed = job.stream.options | cell.origin["replay"] | {"horizon": rounds}
                stream = self._stream(job.stream.factory, changed)
                options = job.options | {"horizon": job.options.get("horizon", job.horizon)}
                label = f"{job.label}, replayed"
                replay = self._job(label, stream, job.factory, options, job.feedback)
                self.preflight.check(stream, [replay])
                cell.replay_keys[job.key] = replay.key


def _keyed(stream: Stream, feedback: Feedback) -> str:
    """A key for the rounds that agents meet, together with when their rewards come."""
    return stream.key if feedback.immediate else digest([stream.key, *vars(feedback).values()])


def _keys(cell: Cell) -> list[str]:
    return [candidate["key"] for candidate in cell.candidates] or [cell.key]


def _judge(cell: Cell, verdicts: dict[str, Options | InputError], *, shipped_grid: bool) -> None:
    """Give a cell its agent's facts, mark it skipped, or raise what is wrong with it."""
    found = [verdicts[key] for key in _keys(cell)]
    usable = [verdict for verdict in found if isinstance(verdict, dict)]
    for verdict in found:
        # A shipped grid may hold values that do not suit this problem; those are left out.
        excused = isinstance(verdict, TooLargeError) or (shipped_grid and usable)
        if isinstance(verdict, InputError) and not excused:
            raise verdict
    if usable:
        vars(cell).update(usable[0])
        cell.candidates = [c for c in cell.candidates if isinstance(verdicts[c["key"]], dict)]
    else:
        cell.skipped = str(found[0])
