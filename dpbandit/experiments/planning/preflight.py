"""Building each environment and agent once before any work, to refuse what cannot run."""

import contextlib
import math
import numbers
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from dpbandit import checks, plugins
from dpbandit.checks import InputError, TooLargeError
from dpbandit.core.environment import ACCEPTED, GROUP, BanditEnv
from dpbandit.core.feedback.arrivals import MASK, USER, Reader
from dpbandit.core.feedback.users import Visits
from dpbandit.core.loop import plays_blocks, require_mask
from dpbandit.core.problem import Problem, problem_of
from dpbandit.experiments.simulate.episode import Environments
from dpbandit.experiments.simulate.job import Job, Stream
from dpbandit.experiments.simulate.loops import reads_blocks
from dpbandit.experiments.simulate.recorder import measured
from dpbandit.experiments.spec.values import Options
from dpbandit.privacy.accounting.ledger import require_within_claim

_REPORTS = ("regret", "uniform_regret")
_FEATURE_SECONDS, _COMPILED_ROUND_SECONDS, _PYTHON_ROUND_SECONDS = 3e-9, 3e-7, 1e-5
_BYTES_PER_PARAMETER = 64  # for the state that an agent does not declare


@dataclass
class Preflight:
    """Checks jobs, and fills in what only the built objects can tell.

    Attributes:
        wanted: The names to record. One that starts with "info." is a key of `info`.
        offered: The names that some job could record.
    """

    wanted: list[str]
    seed: int
    environments: Environments = field(default_factory=Environments)
    offered: set[str] = field(default_factory=set)

    def check(self, stream: Stream, jobs: list[Job]) -> list[Options | InputError]:
        """For each of a stream's jobs: its privacy and intake, or why it cannot be built."""
        with (
            _blamed(f"environment {stream.factory.name!r}", Exception),
            self.environments.opened(stream) as env,
        ):
            opening = env.reset(seed=self.seed)
            problem = _problem(env, stream)
            reader = Reader(problem, opening[1])
            _, _, terminated, truncated, info = env.step(reader.first_on_offer(*opening))
            if terminated or truncated:  # a last observation needs neither key
                info = {key: opening[1][key] for key in (MASK, USER) if key in opening[1]} | info
            reader.require_same_keys(info)
            self.offered |= {key for key, value in info.items() if _is_number(value)}
            return [self._checked(job, env, problem, info) for job in jobs]

    def _checked(self, job: Job, env: Any, problem: Problem, info: Options) -> Options | InputError:
        job.horizon = problem.horizon
        job.reported = tuple(key for key in _REPORTS if key in info and "regret" in info)
        replay = ACCEPTED in info and isinstance(env.unwrapped, BanditEnv)
        job.grouped = replay and GROUP in info
        explicit = [name.removeprefix("info.") for name in self.wanted if name.startswith("info.")]
        job.info_keys = (*(name for name in self.wanted if name in info), *explicit)
        job.measures = tuple(n for n in self.wanted if n.removeprefix("info.") not in job.info_keys)
        drawing = _FEATURE_SECONDS * problem.rows * problem.dim
        job.cost = problem.horizon * (_PYTHON_ROUND_SECONDS + drawing)
        try:
            with _blamed(job.label, (TypeError, ValueError)), checks.memory_required() as sizes:
                job.feedback.require_memory(problem)
                agent = _built(job, env, self.seed)
                if job.measures:
                    self.offered |= set(measured(env, agent))
                if MASK in info:
                    require_mask(agent)
                facts = _facts(agent, job.options)
                if not job.factory.built_in:
                    require_within_claim(getattr(agent, "privacy", None))
                if USER in info and Visits.of(agent) is not None:
                    facts["unit"] = "user"
                if isinstance(env.unwrapped, BanditEnv) and env.unwrapped.origin:
                    facts["origin"] = vars(env.unwrapped.origin)
        except InputError as error:
            return error
        except Exception:  # not a matter of options: its runs will fail, and be reported
            return {}
        if plays_blocks(agent) and reads_blocks(job, env):
            job.cost = problem.horizon * (_COMPILED_ROUND_SECONDS + drawing)
            job.memory = sum(sizes) + _BYTES_PER_PARAMETER * problem.models * problem.dim
            # A plug-in may use the global generators, change a block, or draw in `measures`.
            job.shares = job.built_in if job.measures else job.factory.built_in
            if replay:  # each agent accepts other rows, and is shown about one for each arm
                job.cost, job.shares = job.cost * problem.arms, False
        return facts


def _problem(env: Any, stream: Stream) -> Problem:
    problem = problem_of(env, horizon=stream.horizon)
    if isinstance(env.unwrapped, BanditEnv) and problem.horizon > env.unwrapped.problem.horizon:
        raise InputError(
            f"horizon = {problem.horizon} is longer than its one episode; "
            f"the nearest valid value is {env.unwrapped.problem.horizon:,}"
        )
    return problem


def _built(job: Job, env: Any, seed: int) -> Any:
    if "seed" in job.options:
        raise InputError("seed is not an option in a spec; set seeds at the top")
    checks.integer("horizon", job.options.get("horizon", job.horizon), least=job.horizon)
    agent = job.make_agent(env, seed)
    for method in ("act", "learn"):
        if not callable(getattr(agent, method, None)):
            raise InputError(f"it has no method {method}; an agent needs act and learn")
    return agent


def _facts(agent: Any, options: Options) -> Options:
    facts: Options = {"intake": str(getattr(agent, "intake", ""))}
    privacy = getattr(agent, "privacy", None)
    if privacy is not None:
        budget = {"epsilon": float(privacy.epsilon), "delta": float(privacy.delta)}
        return facts | budget | {"privacy": str(privacy.model)}
    if _is_number(options.get("epsilon")):
        facts |= {"privacy": "undeclared", "epsilon": float(options["epsilon"]), "delta": math.nan}
    return facts


def _is_number(value: object) -> bool:
    return isinstance(value, numbers.Real | np.bool_)


@contextlib.contextmanager
def _blamed(owner: str, kinds: Any) -> Iterator[None]:
    """Turn these kinds of exception into a short message that starts with their owner."""
    try:
        yield
    except TooLargeError:
        raise
    except kinds as error:
        message = plugins.explained(error)
        raise InputError(message if message.startswith(owner) else f"{owner}: {message}") from error
