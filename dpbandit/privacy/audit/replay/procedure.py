"""The replay: check the ledger, the noise, each input's move, and every other route."""

import dataclasses
import itertools
import math
import time
from collections.abc import Iterator
from typing import Any

import numpy as np

from dpbandit.core.problem import Problem
from dpbandit.privacy.accounting.charge import Charge
from dpbandit.privacy.accounting.ledger import Privacy, overspending
from dpbandit.privacy.audit.replay.listener import label
from dpbandit.privacy.audit.replay.moves import ROUNDING, Move, changes, group_of, moves, shares
from dpbandit.privacy.audit.replay.noise import NoiseMeter
from dpbandit.privacy.audit.replay.runs import Run, Scenario, rounds_per_user
from dpbandit.privacy.audit.replay.scenarios import other_crowds, scenarios
from dpbandit.privacy.audit.report import AuditReport, MechanismCheck
from dpbandit.privacy.audit.streams import extreme_users, ordinary_stream, released_values
from dpbandit.privacy.audit.subject import Subject

# Horizons to try in turn, each with the moments of release that make it long enough. The first
# mode goes on to late epochs, and the others past a warm-up.
_LONG = ((2048, 12), (4096, 12), (8192, 4), (32768, 0))
_SHORT = ((512, 4), (2048, 3), (8192, 1), (32768, 0))
_SECONDS = 20.0  # after which no further scenario begins, by default
_MOST_NOISE_RUNS = 32  # in each mode
_LARGEST_STREAM = 2**23  # numbers, beyond which the horizon grows no more
_ACCOUNTANTS_SLACK = 1.05  # its grid rounds each choice's range up


class Replay:
    """Making one runs it, until the first fault.

    Attributes:
        faults: What refutes the claim.
        route: How something released was seen to change although all outputs were forced equal.
        settings: The problems that were played. There are none unless the agent releases through
            the gate, and repeats itself under one seed.
    """

    def __init__(
        self, subject: Subject, runs: int | None, risk: float, rng: np.random.Generator
    ) -> None:
        self.faults: list[str] = []
        self.route: str | None = None
        self.runs = self.pairs = 0
        self._subject, self._rng, self._meter = subject, rng, NoiseMeter(risk, rng)
        self._shares: dict[str, float] = {}
        self._names: set[str] = set()  # under which releases were made
        self._spent: set[str] = set()  # mechanisms that were seen to use all of their lines
        self._lines: list[Charge] = []
        self._watched: tuple[str, ...] = ()
        pilots = list(self._pilots())
        self.settings = [plain for _, plain in pilots]
        for pilot, plain in pilots:
            self._check_noise(pilot, plain)
        self.faults += self._meter.faults()
        for _, plain in pilots:
            self._check_crowds(plain)
        deadline = time.process_time() + _SECONDS
        turns = itertools.zip_longest(*(scenarios(*pilot) for pilot in pilots))
        for scenario in filter(None, itertools.chain.from_iterable(turns)):
            spent = self.runs >= runs if runs else time.process_time() > deadline
            if self.faults or (spent and self.pairs) or (self.route and not self.unseen):
                break
            self._check_neighbours(scenario)
        if self.route and not self.unseen:
            self.faults.append(f"a release that is not paid for: {self.route}")

    @property
    def unseen(self) -> list[str]:
        """The charges that may pay for noise of the agent's own, which a replay cannot force."""
        groups = {line.name: group_of(line, self._names) for line in self._lines}
        return [
            name
            for name, group in groups.items()
            if name not in self._names and group not in self._spent
        ] + ["noise that no ledger lists"] * (not self._lines)

    def reported(self, report: AuditReport) -> AuditReport:
        resolution, unexplained = self._meter.resolution, ""
        if self.route and self.unseen:
            unexplained = f"{self.route}; {', '.join(self.unseen)} may pay for that"
        claims = [self._subject.claim(plain.problem) for plain in self.settings]
        return dataclasses.replace(
            report,
            delta=max(delta for _, delta in claims),  # it may depend on the horizon
            faults=tuple(self.faults),
            mechanisms=tuple(
                MechanismCheck(name, self._shares.get(name, 0.0), resolution.get(name, 1.0))
                for name in resolution | self._shares
            ),
            settings=tuple(plain.description for plain in self.settings),
            unexplained=unexplained,
            runs=self.runs,
            pairs=self.pairs,
            horizons=tuple(sorted({plain.problem.horizon for plain in self.settings})),
            watched=self._watched,
        )

    def _run(self, *arguments: Any, **options: Any) -> Run:
        self.runs += 1
        return Run(self._subject.build, *arguments, **options)

    def _pilots(self) -> Iterator[tuple[Run, Scenario]]:
        """For each mode that the agent can play, an ordinary run that reaches many releases."""
        subject = self._subject
        for index, (mode, options) in enumerate(subject.modes):
            ladder = [(subject.horizon, 0)] if subject.horizon else _SHORT if index else _LONG
            for horizon, enough in ladder:
                problem = subject.problem(horizon, mode)
                plain = Scenario(
                    _described(problem, options), problem, options, ordinary_stream(problem)
                )
                plain = plain._replace(seed=int(self._rng.integers(2**32)))
                pilot = self._run(plain)
                heard = pilot.listener
                continual = heard.tapes and not heard.moments
                large = 4 * plain.others.contexts.size > _LARGEST_STREAM
                if len(heard.moments) >= enough or continual or large or pilot.failure:
                    break
            if pilot.failure or not heard.sources:
                if index == 0:
                    return
            elif self._run(plain, None, pilot).difference(pilot) is None:
                self._watched = *released_values(pilot.agent), "actions"
                yield pilot, plain

    def _check_noise(self, pilot: Run, plain: Scenario) -> None:
        self._check_ledger(pilot)
        self._meter.add(pilot.listener, rounds_per_user(pilot.privacy))
        for count, seed in enumerate(self._rng.integers(2**32, size=_MOST_NOISE_RUNS)):
            if count >= 2 and not self._meter.wants_more:
                break
            run = self._run(plain._replace(seed=int(seed)), probe=self._meter.probe)
            if run.failure is None:
                self._meter.add(run.listener, rounds_per_user(run.privacy))
                self._check_ledger(run)

    def _check_ledger(self, run: Run) -> None:
        """It is within the claim, and every release has a line with no more noise than it drew."""
        lines = _lines(run)
        charges = [source.charge for source in run.listener.sources]
        self._names |= {charge.name for charge in charges} - {""}
        self._lines += {(line.name, line.noise): line for line in lines}.values()
        listed = set(lines)
        faults = [overspending(run.privacy)]
        faults += [_unbooked(charge, lines) for charge in charges if lines and charge not in listed]
        self.faults += [fault for fault in faults if fault and fault not in self.faults][:1]

    def _check_crowds(self, plain: Scenario) -> None:
        """Replacing everyone shows a dependence that one user would seldom tip."""
        script = self._run(plain, plain.others)
        for name, crowd in other_crowds(plain).items() if script.failure is None else ():
            if not self.route and (change := self._run(plain, crowd, script).difference(script)):
                self.route = f"{change} when all users are {name} ones, in {plain.description}"

    def _check_neighbours(self, scenario: Scenario) -> None:
        users = extreme_users(scenario.problem)
        first, *others = names = list(users)
        script, changed = self._run(scenario, users[first]), [{}]  # type: ignore[var-annotated]
        if script.failure is not None:
            self.route = f"{script.difference(script)} on {first} {scenario.description}"
            return
        self._check_ledger(script)
        for name in others:
            run = self._run(scenario, users[name], script)
            if change := run.difference(script):
                self.route = (
                    self.route or f"{change} between {first} and {name} {scenario.description}"
                )
            # After another route, later users' inputs differ too, and say nothing of this one.
            changed.append({} if change else changes(run.listener, script.listener))
        self.pairs += math.comb(len(users), 2)
        for name, share, what in self._costs(script, scenario, moves(script.listener, changed)):
            one, other = np.unravel_index(share.argmax(), share.shape)
            self._shares[name] = max(self._shares.get(name, 0), float(share.max()))
            if share.max() > ROUNDING and not self.faults:
                amount = f"{share.max():.3g} times {what}"
                amount = amount if share.max() < math.inf else "more than that user pays for at all"
                self.faults.append(
                    f"{name!r} moves by {amount}, between {names[one]} and {names[other]} "
                    f"{scenario.description}"
                )

    def _costs(
        self, script: Run, scenario: Scenario, moved: list[Move]
    ) -> Iterator[tuple[str, np.ndarray, str]]:
        """For each mechanism and every two users, a share that must not exceed 1."""
        rounds = scenario.rounds[: rounds_per_user(script.privacy)]
        for charge, _, distances in moved if len(rounds) == 1 else ():
            if charge.sensitivity > 0 and (rounds[0] in charge.rounds or not charge.rounds):
                yield label(charge), distances / charge.sensitivity, "its sensitivity"
        if not _lines(script):
            self._check_total(scenario, moved)
            return
        bills = [script.privacy.charges_on(index) for index in rounds]
        for name, share in shares(moved, bills, self._names):
            self._spent |= {name} if share.max() > 0.99 else set()
            yield name, share, "what its line in the ledger covers"
        self._check_order(script.privacy, bills[0], moved)

    def _check_total(self, scenario: Scenario, moved: list[Move]) -> None:
        """With no ledger, the dearest pair's moves are added up and held against the claim."""
        epsilon, delta = self._subject.claim(scenario.problem)
        pair = np.argmax(np.sum([move.rho for move in moved], axis=0))
        measured = [
            dataclasses.replace(
                charge, sensitivity=apart.flat[pair], uses=uses, rounds=range(1), next_picks=0
            )
            for charge, uses, apart in moved
            if apart.flat[pair]
        ]
        spent = Privacy(epsilon, max(delta, 1e-100), "joint", measured).spent()
        choices = any(charge.noise == "gumbel" for charge in measured)
        if spent > epsilon * (_ACCOUNTANTS_SLACK if choices else ROUNDING):
            self.faults.append(
                f"one user's moves cost epsilon = {spent:.4g} {scenario.description}"
            )

    def _check_order(self, privacy: Any, bill: list[Charge], moved: list[Move]) -> None:
        """A `Ledger` enforces its order. Charges that are listed by hand may be in another."""
        order = [*dict.fromkeys(label(move.charge) for move in moved)]
        groups = [group_of(line, self._names) for line in bill]
        if type(privacy) is Privacy and sorted(groups) == sorted(order) and groups != order:
            lines = [bill[groups.index(name)] for name in order]
            if fault := overspending(dataclasses.replace(privacy, mechanisms=lines)):
                self.faults.append(f"in the order of release, {fault}")


def _described(problem: Problem, options: dict[str, Any]) -> str:
    layout = "shared" if problem.shared else "per-arm"
    shape = f"dim {problem.dim}, {problem.arms} arms, {layout}"
    more = "".join(f", {key} = {value}" for key, value in options.items())
    return f"{problem.horizon} rounds ({shape}, {problem.link}{more})"


def _lines(run: Run) -> list[Charge]:
    """Those of a finite claim."""
    claimed = getattr(run.privacy, "epsilon", math.inf) < math.inf
    return list(getattr(run.privacy, "mechanisms", ())) if claimed else []


def _unbooked(charge: Charge, lines: list[Charge]) -> str | None:
    """What is wrong with a release whose charge does not stand in the ledger as it is."""
    kind = [line for line in lines if line.noise == charge.noise and line.sensitivity]
    if charge.name:
        named = [line for line in kind if line.name == charge.name]
        needed = [line.scale for line in named if line.rounds == charge.rounds]
        needed = needed or [line.scale for line in named]
    else:  # a bare mu or scale: the dearest line that it could be part of
        spread = math.sqrt(charge.uses)
        needed = [
            charge.sensitivity * spread * line.scale / (line.sensitivity * math.sqrt(line.uses))
            for line in kind
        ]
    if not needed:
        return f"{label(charge)!r} is released, but has no line in the ledger"
    if charge.scale * ROUNDING < min(needed):
        share = charge.scale / min(needed)
        return f"{label(charge)!r} draws {share:.0%} of the noise in its line of the ledger"
    return None
