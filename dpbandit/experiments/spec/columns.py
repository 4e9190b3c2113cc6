"""The results table's parameter columns, and each (environment, agent) pair's values in them."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

from dpbandit.experiments.spec.sweep import Pair
from dpbandit.experiments.spec.values import BUDGET, Options, scalar

_RESERVED = {
    *("agent", "part", "privacy", "intake", "seed", "seeds", "round", "regret", "reward"),
    *("seconds", "status", "tuned", "overrides", "versus", "setting", "environment", "estimate"),
    "unit",
}


class Columns(NamedTuple):
    """A pair's params lack the options that mean nothing to its agent, such as `lasso`'s epsilon.

    Attributes:
        shared: The columns that tell settings apart. The others are one agent's own sweep.
    """

    columns: list[str]
    shared: list[str]
    all_params: list[Options]


def locate(pairs: list[Pair], mentioned: set[str]) -> Columns:
    """Options in `mentioned` count as swept even if they have one value."""
    settings = [_setting(pair) for pair in pairs]
    choices = [_choices(pair) for pair in pairs]
    by_label = defaultdict(list)
    for index, pair in enumerate(pairs):
        by_label[pair.label].append(index)

    def swept(values: list[Options]) -> list[str]:
        groups = ([values[index] for index in group] for group in by_label.values())
        found = {key for group in groups for key in _varying(group)} | mentioned
        return [key for key in _keys(values) if key in found]

    of_setting = list(dict.fromkeys([*_varying(map(_common, pairs)), *swept(settings)]))
    of_setting.sort(key=lambda key: key not in ("setting", "environment"))
    of_agent = swept(choices)
    of_agent += [key for key in _varying(p.row_options for p in pairs) if key not in of_agent]
    of_agent = [key for key in of_agent if not _mirrors(key, settings, choices)]
    names = {key: f"agent_{key}" if key in {*of_setting, *_RESERVED} else key for key in of_agent}
    taken = (_RESERVED | set(BUDGET)) - {"setting", "environment"}
    columns = {key: f"environment_{key}" if key in taken else key for key in of_setting}

    sweepers = {
        key: {
            label for label, group in by_label.items() if key in _varying(choices[i] for i in group)
        }
        for key in of_agent
    }
    of_rows = {"epsilon", *_keys(pair.row_options for pair in pairs)}
    common = [key for key in of_agent if key in of_rows or len(sweepers[key]) != 1]
    all_params = []
    for pair, setting, chosen in zip(pairs, settings, choices, strict=True):
        params = {columns[k]: setting.get(k, pair.environment.default(k)) for k in of_setting}
        for key in of_agent:
            compared = key in common and key != "delta" and key in pair.agent.parameters
            if key in chosen or compared or pair.label in sweepers[key]:
                params[names[key]] = chosen.get(key, pair.agent.default(key))
        all_params.append({key: scalar(value) for key, value in params.items()})
    shared = [*columns.values(), *(names[key] for key in common)]
    return Columns([*columns.values(), *names.values()], shared, all_params)


def _mirrors(key: str, settings: list[Options], choices: list[Options]) -> bool:
    """Whether every agent's option equals the environment's of that name, so one column serves."""
    pairs = [(one.get(key), other.get(key)) for one, other in zip(settings, choices, strict=True)]
    return all(a is not None and scalar(a) == scalar(b) for a, b in pairs)


def _common(pair: Pair) -> Options:
    """The setting before any agent's overrides."""
    taken = {*pair.environment.parameters, *pair.environment_options}
    feedback = {f"feedback_{k}" if k in taken else k: v for k, v in pair.feedback.items()}
    return {"setting": pair.row_title or "untitled", **pair.setting, **feedback}


def _setting(pair: Pair) -> Options:
    return {"environment": pair.environment.name} | _common(pair) | pair.overrides


def _choices(pair: Pair) -> Options:
    labels = {key: value for key, value in pair.row_options.items() if key not in BUDGET}
    return labels | pair.options


def _keys(tables: Iterable[Options]) -> list[str]:
    return list(dict.fromkeys(key for table in tables for key in table))


def _varying(tables: Iterable[Options]) -> list[str]:
    """The keys whose values differ. A missing key differs from any value."""
    rows = list(tables)

    def values(key: str) -> set[Any]:
        return {scalar(row[key]) if key in row else None for row in rows}

    return [key for key in _keys(rows) if len(values(key)) > 1]
