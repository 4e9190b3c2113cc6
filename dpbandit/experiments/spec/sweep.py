"""Expanding a spec's lists and rows into every pair of an environment and an agent."""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dpbandit import checks
from dpbandit.checks import InputError
from dpbandit.core.feedback.timeline import IMMEDIATE, Feedback
from dpbandit.core.problem import DECLARED
from dpbandit.experiments.spec.factories import Factory, agent_factory, environment_factory
from dpbandit.experiments.spec.lists import choices
from dpbandit.experiments.spec.schema import AgentSpec, Spec
from dpbandit.experiments.spec.values import BUDGET, Options, listed, matches, scalar, table, text

MAX_CELLS = 100_000


@dataclass(frozen=True)
class Pair:
    """One agent in one setting, with a single value for each option.

    Attributes:
        setting: The environment's options as the spec gives them to all agents.
        overrides: Those that this agent replaces.
        row_title: The title of its `[[setting]]`, if that has one.
        row_options: What its `[[setting]]` gives to agents, whether or not this one takes it.
        feedback: The keys of `[feedback]` that any setting gives.
    """

    entry: AgentSpec
    label: str
    agent: Factory
    options: Options
    environment: Factory
    setting: Options
    overrides: Options
    row_title: str
    row_options: Options
    feedback: Options

    @property
    def environment_options(self) -> Options:
        return self.setting | self.overrides


def pairs(spec: Spec) -> list[Pair]:
    agent_of = _cached(agent_factory, spec.folder)
    environment_of = _cached(environment_factory, spec.folder)
    agents = [(entry, agent_of(name)) for entry in spec.agents for name in listed(entry.name)]
    _require_takers("[every_agent]", spec.every_agent, agents)
    for entry, agent in agents:
        if agent.accepted is not None:
            known = {*agent.accepted, *DECLARED, *AgentSpec.model_fields} - {"problem"}
            tuned = entry.tune if isinstance(entry.tune, dict) else {}
            checks.known_options(f"agent {agent.name!r}", entry.options | tuned, known)
    found: list[Pair] = []
    for row in spec.settings or [{}]:
        row = dict(row)
        title = text("title", row.pop("title", ""))
        for_agents = table("a setting's agent", row.pop("agent", {}))
        feedbacks = _feedbacks(spec, _feedback_of(row))
        if isinstance(row.get("feedback"), Mapping):
            del row["feedback"]
        given = spec.environment | row
        for name in listed(given.pop("id")):
            environment = environment_of(name)
            # A budget in a row can only be meant for the agents.
            budget = {k: row[k] for k in BUDGET if k in row and k not in environment.parameters}
            _require_takers("[[setting]]", for_agents | budget, agents)
            own = {key: value for key, value in given.items() if key not in budget}
            settings = grid(environment, own)
            for setting, feedback, (entry, agent) in itertools.product(settings, feedbacks, agents):
                shared = Pair(entry, "", agent, {}, environment, setting, {}, title, {}, feedback)
                found += _variants(spec, shared, for_agents | budget, environment_of)
                require_few(len(found))
    for entry, _ in agents:
        if not any(pair.entry is entry for pair in found):
            raise InputError(f"when = {entry.when} matches no setting")
    return found


def grid(factory: Factory, options: Options) -> list[Options]:
    """Every combination of the options' values."""
    axes = [choices(factory, key, value) for key, value in options.items()]
    require_few(math.prod(map(len, axes)))
    return [dict(zip(options, values, strict=True)) for values in itertools.product(*axes)]


def _feedback_of(row: Options) -> Options:
    """A row's own `[feedback]`. If that key holds no table, it is the environment's option."""
    return dict(row["feedback"]) if isinstance(row.get("feedback"), Mapping) else {}


def _feedbacks(spec: Spec, of_row: Options) -> list[Options]:
    """Every combination of the values of `[feedback]`, over which a row's own take precedence."""
    defaults = vars(IMMEDIATE)
    tables = [spec.feedback, *map(_feedback_of, spec.settings)]
    for one in tables:
        checks.known_options("[feedback]", one, defaults)
    given = {key: defaults[key] for one in tables for key in one}
    given |= spec.feedback | of_row
    for key, values in given.items():
        if not listed(values):
            raise InputError(f"{key} = [] sweeps over nothing")
    require_few(math.prod(len(listed(values)) for values in given.values()))
    combinations = itertools.product(*map(listed, given.values()))
    feedbacks = [Feedback(**dict(zip(given, values, strict=True))) for values in combinations]
    return [{key: getattr(feedback, key) for key in given} for feedback in feedbacks]


def require_few(cells: int) -> None:
    if cells > MAX_CELLS:
        raise InputError(
            f"the sweep has at least {cells:,} combinations of setting and agent; "
            f"the limit is {MAX_CELLS:,}"
        )


def _variants(
    spec: Spec, base: Pair, row_options: Options, environment_of: Callable[[Any], Factory]
) -> Iterator[Pair]:
    """One agent's pairs with one setting."""
    entry, agent = base.entry, base.agent
    overrides = dict(entry.environment)
    environment = environment_of(overrides.pop("id")) if "id" in overrides else base.environment
    for row in grid(agent, row_options):
        shared = {key: value for key, value in spec.every_agent.items() if _takes(agent, key)}
        shared |= {key: [value] for key, value in row.items() if _takes(agent, key)}
        combinations = grid(agent, shared | entry.options), grid(environment, overrides)
        require_few(math.prod(map(len, combinations)))
        for options, replaced in itertools.product(*combinations):
            facts = {"id": environment.name, "title": base.row_title}
            facts |= base.feedback | base.setting | replaced | row | options
            checks.known_options("when", entry.when, {*facts, *environment.parameters})
            facts = {key: environment.default(key) for key in entry.when} | facts
            if matches({key: scalar(facts[key]) for key in entry.when}, entry.when):
                label = agent.name if entry.label is None else entry.label
                yield Pair(
                    *(entry, label, agent, options, environment),
                    *(base.setting, replaced, base.row_title, row, base.feedback),
                )


def _takes(agent: Factory, key: str) -> bool:
    return key in agent.parameters or key in DECLARED


def _require_takers(owner: str, options: Options, agents: list[tuple[AgentSpec, Factory]]) -> None:
    names = {name for _, agent in agents for name in agent.parameters} - {"self", "problem", "seed"}
    checks.known_options(owner, options, {*names, *DECLARED, *BUDGET})


def _cached(find: Callable[[Any, Path], Factory], folder: Path) -> Callable[[Any], Factory]:
    """`find`, giving one `Factory` for one name."""
    found: dict[object, Factory] = {}

    def cached(name: Any) -> Factory:
        key = name if isinstance(name, str) else id(name)
        if key not in found:
            found[key] = find(name, folder)
        return found[key]

    return cached
