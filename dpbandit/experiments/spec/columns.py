"""Which options a sweep varies, and each pairing's values for them: its place in the results."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

from dpbandit.experiments.spec import values as fields
from dpbandit.experiments.spec.sweep import Pairing
from dpbandit.experiments.spec.values import BUDGET, Options

_RESERVED = {
    *("agent", "part", "privacy", "intake", "seed", "seeds", "round", "regret", "reward"),
    *("seconds", "status", "tuned", "overrides", "versus", "setting", "environment", "estimate"),
}


class Places(NamedTuple):
    """A place lacks the options that mean nothing to its agent, such as `lasso`'s epsilon.

    Attributes:
        shared: The columns that tell settings apart. The others are one agent's own sweep.
    """

    columns: list[str]
    shared: list[str]
    places: list[Options]


def locate(pairings: list[Pairing], mentioned: set[str]) -> Places:
    """Options in `mentioned` count as swept even if they have one value."""
    settings = [_setting(pairing) for pairing in pairings]
    choices = [_choices(pairing) for pairing in pairings]
    by_label = defaultdict(list)
    for index, pairing in enumerate(pairings):
        by_label[pairing.label].append(index)

    def swept(values: list[Options]) -> list[str]:
        groups = ([values[index] for index in group] for group in by_label.values())
        found = {key for group in groups for key in _varying(group)} | mentioned
        return [key for key in _keys(values) if key in found]

    of_setting = list(dict.fromkeys([*_varying(map(_common, pairings)), *swept(settings)]))
    of_setting.sort(key=lambda key: key not in ("setting", "environment"))
    of_agent = swept(choices)
    of_agent += [key for key in _varying(p.row_options for p in pairings) if key not in of_agent]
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
    of_rows = {"epsilon", *_keys(pairing.row_options for pairing in pairings)}
    common = [key for key in of_agent if key in of_rows or len(sweepers[key]) != 1]
    places = []
    for pairing, setting, chosen in zip(pairings, settings, choices, strict=True):
        place = {columns[k]: setting.get(k, pairing.environment.default(k)) for k in of_setting}
        for key in of_agent:
            compared = key in common and key != "delta" and key in pairing.agent.parameters
            if key in chosen or compared or pairing.label in sweepers[key]:
                place[names[key]] = chosen.get(key, pairing.agent.default(key))
        places.append({key: fields.scalar(value) for key, value in place.items()})
    shared = [*columns.values(), *(names[key] for key in common)]
    return Places([*columns.values(), *names.values()], shared, places)


def _mirrors(key: str, settings: list[Options], choices: list[Options]) -> bool:
    """Whether every agent's option equals the environment's of that name, so one column serves."""
    pairs = [(one.get(key), other.get(key)) for one, other in zip(settings, choices, strict=True)]
    return all(a is not None and fields.scalar(a) == fields.scalar(b) for a, b in pairs)


def _common(pairing: Pairing) -> Options:
    """The setting before any agent's overrides."""
    return {"setting": pairing.row_title or "untitled", **pairing.setting}


def _setting(pairing: Pairing) -> Options:
    return {"environment": pairing.environment.name} | _common(pairing) | pairing.overrides


def _choices(pairing: Pairing) -> Options:
    labels = {key: value for key, value in pairing.row_options.items() if key not in BUDGET}
    return labels | pairing.options


def _keys(tables: Iterable[Options]) -> list[str]:
    return list(dict.fromkeys(key for table in tables for key in table))


def _varying(tables: Iterable[Options]) -> list[str]:
    """The keys whose values differ. A missing key differs from any value."""
    rows = list(tables)

    def values(key: str) -> set[Any]:
        return {fields.scalar(row[key]) if key in row else None for row in rows}

    return [key for key in _keys(rows) if len(values(key)) > 1]
