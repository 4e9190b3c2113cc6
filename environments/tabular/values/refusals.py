"""One refusal for all the columns that need a decision, with the options that settle them."""

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any

from dpbandit.checks import InputError, as_toml

from .cells import ColumnError


class Refusals:
    """Collects the columns' errors, so that a wide file takes one round of edits.

    Args:
        given: The user's options that advice may add to, since it must repeat them.
    """

    def __init__(self, given: Mapping[str, Any]) -> None:
        self._given = given
        self._errors: list[ColumnError] = []

    def __bool__(self) -> bool:
        return bool(self._errors)

    @contextlib.contextmanager
    def collecting(self) -> Iterator[None]:
        try:
            yield
        except ColumnError as error:
            self._errors.append(error)

    def raise_any(self) -> None:
        if not self._errors:
            return
        lines = [str(error) for error in self._errors]
        if len(lines) > 1:
            lines = [f"{len(lines)} columns need a decision:", *(f"- {line}" for line in lines)]
        options: dict[str, Any] = {}
        for error in self._errors:
            for key, value in error.fix.items():
                options[key] = _merged(options.get(key, self._given.get(key)), value)
        if options.get("thousands") == options.get("decimal") == ",":  # some column settles it
            del options["thousands"]
        if options and (len(lines) > 1 or options != self._errors[0].fix):
            lines += ["If the first advice is right each time, the options are:", as_toml(options)]
        raise InputError("\n".join(lines))


def _merged(old: Any, new: Any) -> Any:
    if isinstance(old, Mapping):
        return {**old, **{key: _merged(old.get(key), value) for key, value in new.items()}}
    if isinstance(old, list | tuple):
        added = [x for part in new.values() for x in part] if isinstance(new, Mapping) else new
        return list(dict.fromkeys([*old, *added]))
    return new
