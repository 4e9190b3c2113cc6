"""What an audit found, and what it could not have found."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple


class MechanismCheck(NamedTuple):
    """How sharply a replay tested one mechanism.

    Attributes:
        move: The largest move of its input, as a share of what is charged.
        resolution: The share of its noise whose lack would have been seen 19 times in 20.
    """

    name: str
    move: float
    resolution: float


@dataclass(frozen=True, kw_only=True)
class AuditReport:
    """An audit's result. `print` it for an account in words.

    Attributes:
        epsilon, delta: The claim.
        faults: Each way in which the agent was seen to break its ledger, or the ledger the claim.
        mechanisms: Those that a replay checked.
        settings: The problems that it played.
        unexplained: A change that the replay could not judge, as the agent may add its own noise.
        lower_bound: With the stated `confidence`, the true epsilon at `delta` is at least this.
            Only the black-box tests give one.
        ceiling: The highest bound that this many runs could have given.
        shift: How far the best test saw one user move the releases, in standard deviations.
        needed_shift: How far a Gaussian release must move to be refuted 19 times in 20.
        detectable: The true epsilon of such a release.
        runs: Runs of the agent in all.
        pairs: Pairs of neighbouring streams that were tried.
        canaries: Those whose coins were open to guessing.
        tests: Black-box tests that were scored, for which the confidence is corrected.
        curve: Whether they also tested the trade-off curve of the ledger.
        horizons: The streams' lengths.
        watched: The releases that were watched.
        evidence: The event or the guesses behind the bound.
        errors: What the agent raised, one entry for each black-box run that failed.
    """

    agent: str
    epsilon: float
    delta: float
    confidence: float
    faults: tuple[str, ...] = ()
    mechanisms: tuple[MechanismCheck, ...] = ()
    settings: tuple[str, ...] = ()
    unexplained: str = ""
    lower_bound: float = 0.0
    ceiling: float = 0.0
    shift: float = 0.0
    needed_shift: float = math.inf
    detectable: float = math.inf
    runs: int = 0
    pairs: int = 0
    canaries: int = 0
    tests: int = 0
    curve: bool = False
    horizons: tuple[int, ...] = ()
    watched: tuple[str, ...] = ()
    evidence: str = ""
    errors: tuple[str, ...] = ()

    @property
    def refuted(self) -> bool:
        return bool(self.faults) or self.lower_bound > self.epsilon

    @property
    def verdict(self) -> str:
        """One of "refuted", "passed", and "inconclusive" if nothing could be tested."""
        if self.refuted:
            return "refuted"
        replayed = not self.unexplained and any(check.move for check in self.mechanisms)
        tested = self.tests and 2 * len(self.errors) < self.runs
        return "passed" if replayed or tested else "inconclusive"

    def with_test(self, bound: float, evidence: str, shift: float, needed: float) -> "AuditReport":
        """Keep the higher bound, and the shifts of the more powerful test."""
        report = self
        if bound > self.lower_bound or not self.evidence:
            report = replace(report, lower_bound=bound, evidence=evidence)
        if needed <= self.needed_shift:
            report = replace(report, shift=shift, needed_shift=needed)
        return report

    def __str__(self) -> str:
        lines = [
            f"{self.agent}: {self.verdict}",
            f"claim: epsilon = {self.epsilon:g} at delta = {self.delta:g}",
            *(f"fault: {fault}" for fault in self.faults),
        ]
        if self.settings and not self.faults:
            lines += self._replay()
        if self.tests:
            lines += self._black_box()
        if self.runs:
            lines.append(
                f"effort: {self.runs:,} runs, {self.pairs:,} pairs of neighbouring streams"
            )
        if self.errors:
            lines.append(f"errors: {len(self.errors):,} runs failed, first with {self.errors[0]}")
        endings = {
            "refuted": "The claim is refuted.",
            "passed": "Passing is evidence, not proof: other streams and options were not tried.",
            "inconclusive": "Most runs failed, so the releases were hardly tested."
            if self.tests
            else "Nothing that was watched ever varied with the data, so nothing was tested. "
            "If the agent releases later, set its horizon.",
        }
        return "\n".join([*lines, endings[self.verdict]])

    def _replay(self) -> list[str]:
        lines = [f"replayed with the releases forced equal: {'; '.join(self.settings)}"]
        for name, move, resolution in self.mechanisms:
            missed = f"noise short by under {math.ceil(100 * resolution)}%"
            if move < 0.995:
                missed += (
                    f", or a move up to {1 / move:.3g} times as large" if move else ", or any move"
                )
            lines.append(
                f"  {name}: a user moved it by {move:.0%} of its charge. Could be missed: {missed}"
            )
        if self.unexplained:
            return [*lines, f"  not settled by the replay: {self.unexplained}"]
        return [*lines, f"  no other route: {', '.join(self.watched)} did not change"]

    def _black_box(self) -> list[str]:
        horizons = ", ".join(map(str, self.horizons))
        against = "the claim and the ledger's whole trade-off curve" if self.curve else "the claim"
        lines = [
            f"tested from outside against {against}: {', '.join(self.watched)}, on streams of "
            f"{horizons} rounds" + (f", and {self.canaries:,} canaries" if self.canaries else ""),
            f"lower bound: epsilon >= {self.lower_bound:.3f} at {100 * self.confidence:g}% "
            f"confidence, corrected for {self.tests} tests",
            f"best test: {self.evidence}",
        ]
        if self.refuted:
            return lines
        if self.ceiling <= self.epsilon and not self.curve:
            return [
                *lines,
                "warning: so few runs cannot refute so large a claim; audit a smaller one",
            ]
        return [
            *lines,
            f"power: at best, on a Gaussian sum in plain view, these tests catch a true epsilon of "
            f"{self.detectable:.2g} or more 19 times in 20. That takes a shift of "
            f"{self.needed_shift:.2g} standard deviations, and they saw {self.shift:.2f}.",
            "Could be missed: any smaller leak, and a leak of any size that shows this little in "
            "what was watched, as behind a choice or a fit.",
        ]
