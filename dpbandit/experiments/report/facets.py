"""Sorting cells into panels, sections and lines by their places."""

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


def part_of(place: Options, keys: Iterable[str]) -> tuple[tuple[str, Any], ...]:
    return tuple((key, place[key]) for key in keys if key in place)


def agrees(place: Options, corner: Options) -> bool:
    return all(place.get(key, value) == value for key, value in corner.items())


def follows(places: list[Options], key: str, leader: str) -> bool:
    """Whether `key` varies only as `leader` does, as two options in the same rows may."""
    pairs = {(place[leader], place[key]) for place in places if leader in place and key in place}
    return len({value for _, value in pairs}) > 1 and len(pairs) == len(dict(pairs))


def corners(places: list[Options], facet: list[str]) -> list[Options]:
    """The panels' places. A cell that lacks one of the options joins every panel that fits."""
    parts = list(dict.fromkeys(part_of(place, facet) for place in places))
    shapes = {tuple(key for key, _ in part) for part in parts}
    covered = {
        part_of(dict(part), shape)
        for part in parts
        for shape in shapes
        if set(shape) < set(dict(part))
    }
    return [dict(part) for part in parts if part not in covered]


def varying(places: list[Options], keys: Iterable[str]) -> list[str]:
    """Those of `keys` whose values differ between the places that have them."""
    return [key for key in keys if len({place[key] for place in places if key in place}) > 1]
