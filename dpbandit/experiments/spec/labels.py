"""Numbers, options and budgets in words, the same in messages, tables and figures."""

import math
import textwrap
from typing import Any

from dpbandit.core.origin import BASELINES
from dpbandit.experiments.spec.values import NOT_TAKEN, Options, scalar

_SYMBOLS = {"epsilon": "ε", "delta": "δ"}


def value(given: Any) -> str:
    """An option's value."""
    given = scalar(given)
    if isinstance(given, bool):
        return str(given).lower()
    if isinstance(given, str):
        return given
    if given == math.inf:
        return "∞"
    if given % 1 == 0 and abs(given) < 1e15:
        return f"{int(given):,}"
    return (
        f"{given:.1e}".replace(".0e", "e").replace("e-0", "e-")
        if abs(given) < 1e-3
        else f"{given:g}"
    )


def listing(options: Options, *, symbols: bool = False) -> str:
    """Options as "dim = 50, arms = 2". A setting's title and an environment stand alone."""
    names = _SYMBOLS if symbols else {}
    return ", ".join(
        value(given).removeprefix("dpbandit/")
        if key in ("setting", "environment")
        else f"{names.get(key, key)} = {value(given)}"
        for key, given in options.items()
        if scalar(given) != NOT_TAKEN
    )


def qualified(name: str, *details: str) -> str:
    """A name with any details that are not empty in brackets after it."""
    stated = ", ".join(filter(None, details))
    return f"{name} ({stated})" if stated else name


def wrapped(text: str, width: int) -> list[str]:
    """Lines that do not break inside "key = value"."""
    lines = textwrap.wrap(text.replace(" = ", "\xa0=\xa0"), width)
    return [line.replace("\xa0", " ") for line in lines]


def amount(number: float, like: float | None = None) -> str:
    """A result to three figures or to the unit; with `like`, to that number's decimal place."""
    size = abs(number if like is None else like)
    if not math.isfinite(number):
        return "" if math.isnan(number) else f"{number}"
    if size == 0 or not 1e-4 <= size < 1e9:
        return f"{number:.2g}"
    return f"{number:,.{max(0, 2 - math.floor(math.log10(size)))}f}"


def budget(privacy: str, epsilon: float | None, delta: float | None, unit: str = "round") -> str:
    """A guarantee such as "joint, ε = 1, δ = 1e-5". None leaves a part out."""
    if privacy == "none":
        return "not private"
    parts = {"epsilon": epsilon, "delta": delta}
    stated = {key: part for key, part in parts.items() if part is not None and not math.isnan(part)}
    model = f"{privacy} DP" if privacy in ("joint", "local") else f"privacy {privacy}"
    model += " per user" if unit == "user" else ""
    return ", ".join(filter(None, (model, listing(stated, symbols=True))))


def feedback(options: Options) -> str:
    """When rewards come, as a sentence."""
    delay, batch, distribution = (options[key] for key in ("delay", "batch", "distribution"))
    on_average = "" if distribution == "fixed" else f" on average ({distribution})"
    parts = [f"with a delay of {delay:,}{on_average}"] * (delay > 0)
    parts += [f"in batches of {batch:,}"] * (batch > 1)
    return f"Rewards come {', '.join(parts)}."


def heading(name: str) -> str:
    """A recorded quantity or an option, as an axis or a column calls it."""
    return (_SYMBOLS | BASELINES).get(name, name.replace("_", " "))
