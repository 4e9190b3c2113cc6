"""The resolved spec, as a results folder keeps it: all that reading results needs."""

import dataclasses
import math
from dataclasses import dataclass, field
from typing import Any

from dpbandit.core.origin import BASELINES, REPLAY
from dpbandit.experiments.spec.values import Options
from dpbandit.experiments.spec.views import FigureSpec, Published, Selection, TableSpec


@dataclass(kw_only=True)
class Cell:
    """One agent in one setting: a row of the summary.

    Attributes:
        agent: Its label, which the user wrote if `labelled`.
        params: Its values of the swept options.
        overrides: The environment's options that this agent replaces, in words.
        unit: What the guarantee protects: a "round", or a "user" where users are identified.
        feedback: The keys of `[feedback]`, unless rewards come at once.
        stream: Cells that share it meet the same rounds under the same seed.
        key: The name under which its runs are stored; empty until tuning has chosen.
        uniform_key: The same for uniform play, if the environment does not report that itself.
        origin: The fields of the environment's `Origin`, if it is made from data.
        replay_keys: On a model of a log: for `key`, or each candidate's, the same agent's replay.
        skipped: Why it was not run.
        candidates: For tuning: each candidate's `options` and `key`, and its `score` once known.
        tuned: The options that tuning chose.
    """

    agent: str
    labelled: bool = False
    name: str
    color: str = ""
    options: Options
    environment: str
    environment_options: Options
    params: Options
    overrides: str = ""
    horizon: int = 0
    epsilon: float = math.inf
    delta: float = 0.0
    privacy: str = "none"
    unit: str = "round"
    feedback: Options = field(default_factory=dict)
    intake: str = ""
    stream: str
    key: str = ""
    uniform_key: str = ""
    origin: Options = field(default_factory=dict)
    replay_keys: dict[str, str] = field(default_factory=dict)
    skipped: str = ""
    candidates: list[Options] = field(default_factory=list)
    tuned: Options = field(default_factory=dict)


@dataclass(kw_only=True)
class Manifest:
    """A whole sweep.

    Attributes:
        score: "regret", or "reward" if an environment reports no regret.
        measures: What else was recorded.
        swept: The swept options; `shared` are those that tell settings apart.
    """

    title: str
    description: str
    versions: dict[str, str]
    seeds: list[int]
    tuning_seeds: list[int]
    tune_on: str
    score: str
    measures: list[str]
    swept: list[str]
    shared: list[str]
    figures: list[FigureSpec]
    tables: list[TableSpec]
    published: list[Published]
    cells: list[Cell]
    failures: list[Options] = field(default_factory=list)

    @property
    def quantities(self) -> list[str]:
        """All that can be drawn or tabulated."""
        return list(dict.fromkeys([self.score, "reward", "seconds", *self.measures]))

    @property
    def columns(self) -> list[str]:
        """All that a table can show."""
        described = ["agent", "privacy", "intake", "epsilon", "delta", "horizon", "seeds", "tuned"]
        numbers = [*self.quantities, "uniform", f"uniform_{self.score}"]
        numbers += self.baselines + ["rows_used"] * self.replayed
        with_interval = [name for name in self.quantities if name != "seconds"]
        numbers += [f"{n}_{part}" for n in with_interval for part in ("mean", "ci_low", "ci_high")]
        return list(dict.fromkeys([*described, *self.swept, *numbers]))

    @property
    def baselines(self) -> list[str]:
        """The keys of `BASELINES` that some environment gives."""
        given = {key for cell in self.cells for key in cell.origin.get("baselines", ())}
        return [key for key in BASELINES if key in given]

    @property
    def replayed(self) -> bool:
        return any(cell.origin.get("kind") == REPLAY for cell in self.cells)

    def model(self, cell: Cell) -> str:
        """A cell's privacy model; at an infinite epsilon, the agent's at its other epsilons."""
        if cell.privacy != "none" or "epsilon" not in cell.params:
            return cell.privacy
        models = (other.privacy for other in self.cells if other.agent == cell.agent)
        return next((model for model in models if model != "none"), "none")

    def markup(self, view: Selection) -> list[str]:
        """What the user wrote as labels and holds TeX, if this view reads it as such."""
        if not view.math:
            return []
        written = [self.title, view.title, *(cell.agent for cell in self.cells if cell.labelled)]
        written += [str(cell.params.get("setting", "")) for cell in self.cells]
        written += [text for item in self.published for text in (item.label, item.source)]
        if isinstance(view, FigureSpec):
            written += [view.xlabel, view.ylabel, *(view.slopes or ())]
        return [text for text in dict.fromkeys(written) if "$" in text or "\\" in text]

    def to_json(self) -> Options:
        lists = ("figures", "tables", "published", "cells")
        content = vars(self) | {key: [vars(item) for item in getattr(self, key)] for key in lists}
        return content | {"cells": [_renamed(cell, "params", "place") for cell in content["cells"]]}

    @classmethod
    def from_json(cls, content: Options) -> "Manifest":
        kinds: dict[str, Any] = {
            "figures": FigureSpec,
            "tables": TableSpec,
            "published": Published,
            "cells": Cell,
        }
        values: Options = {field.name: content[field.name] for field in dataclasses.fields(cls)}
        values["cells"] = [_renamed(cell, "place", "params") for cell in values["cells"]]
        for key, kind in kinds.items():
            values[key] = [kind(**item) for item in values[key]]
        return cls(**values)


def _renamed(cell: Options, old: str, new: str) -> Options:
    return {new if key == old else key: value for key, value in cell.items()}
