"""Sorting cells into panels, sections and lines by their parameters."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, TypeVar

from dpbandit.experiments.spec.values import Options

Item = TypeVar("Item")


def grouped(items: Iterable[Item], key: Any) -> dict[Any, list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def part_of(params: Options, keys: Iterable[str]) -> tuple[tuple[str, Any], ...]:
    return tuple((key, params[key]) for key in keys if key in params)


def agrees(params: Options, corner: Options) -> bool:
    return all(params.get(key, value) == value for key, value in corner.items())


def follows(all_params: list[Options], key: str, leader: str) -> bool:
    """Whether `key` varies only as `leader` does, as two options in the same rows may."""
    pairs = {
        (params[leader], params[key]) for params in all_params if leader in params and key in params
    }
    return len({value for _, value in pairs}) > 1 and len(pairs) == len(dict(pairs))


def beyond_title(all_params: list[Options], keys: list[str]) -> list[str]:
    """`keys`, less the options that a setting's title among them already stands for."""
    kept = ("setting", "epsilon") if "setting" in keys else keys
    return [key for key in keys if key in kept or not follows(all_params, key, "setting")]


def corners(all_params: list[Options], facet: list[str]) -> list[Options]:
    """The panels' parameters. A cell that lacks one of the options joins every panel that fits."""
    parts = list(dict.fromkeys(part_of(params, facet) for params in all_params))
    shapes = {tuple(key for key, _ in part) for part in parts}
    covered = {
        part_of(dict(part), shape)
        for part in parts
        for shape in shapes
        if set(shape) < set(dict(part))
    }
    return [dict(part) for part in parts if part not in covered]


def varying(all_params: list[Options], keys: Iterable[str]) -> list[str]:
    """Those of `keys` whose values differ between the cells that have them."""
    return [key for key in keys if len({params[key] for params in all_params if key in params}) > 1]
