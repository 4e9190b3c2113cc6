"""Options given on the command line as `--set KEY=VALUE`."""

import tomllib
from typing import Any

from dpbandit.checks import InputError


def setting(text: str) -> tuple[str, Any]:
    """KEY=VALUE, where the value is written as in a spec but text needs no quotes."""
    key, equals, value = map(str.strip, text.partition("="))
    if not equals:
        raise InputError(f"--set {text} must have the form KEY=VALUE")
    try:
        return key, tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        return key, value
