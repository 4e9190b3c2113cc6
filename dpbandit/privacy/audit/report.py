"""What an audit found."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class AuditReport:
    """An audit's result. `print` it for an account in words.

    Attributes:
        epsilon, delta: The claim.
        lower_bound: With the stated `confidence`, the true epsilon at `delta` is at least this.
        ceiling: The highest bound that this many runs could have given.
        runs: Runs in all, of which half chose the tests and half scored them.
        pairs: Pairs of neighbouring streams that were tried.
        tests: Tests that were scored, for which the confidence is corrected.
        horizons: The streams' lengths.
        watched: The releases that were watched.
        evidence: The pair and the event behind the bound.
        errors: What the agent raised, one entry for each run that failed.
    """

    agent: str
    epsilon: float
    delta: float
    confidence: float
    horizons: tuple[int, ...]
    watched: tuple[str, ...]
    lower_bound: float = 0.0
    ceiling: float = 0.0
    runs: int = 0
    pairs: int = 0
    tests: int = 0
    evidence: str = ""
    errors: tuple[str, ...] = ()

    @property
    def refuted(self) -> bool:
        return self.lower_bound > self.epsilon

    @property
    def verdict(self) -> str:
        """One of "refuted", "passed", and "inconclusive" if nothing could be tested."""
        if self.refuted:
            return "refuted"
        return "passed" if self.tests and 2 * len(self.errors) < self.runs else "inconclusive"

    def __str__(self) -> str:
        horizons = ", ".join(f"{horizon}" for horizon in self.horizons)
        lines = [
            f"{self.agent}: {self.verdict}",
            f"claim: epsilon = {self.epsilon:g} at delta = {self.delta:g}",
            f"watched: {', '.join(self.watched)}, on streams of {horizons} rounds",
        ]
        if not self.tests:
            advice = "Nothing that was watched ever varied with the data, so nothing was tested."
            return "\n".join([*lines, f"{advice} If the agent releases later, set its horizon."])
        lines += [
            f"lower bound: epsilon >= {self.lower_bound:.3f} at {100 * self.confidence:g}% "
            f"confidence, corrected for {self.tests} tests",
            f"effort: {self.runs:,} runs on {self.pairs} pairs of neighbouring streams, "
            f"which could show epsilon up to {self.ceiling:.1f}",
            f"best test: {self.evidence}",
        ]
        if self.ceiling <= self.epsilon:
            lines.append("warning: so few runs cannot refute so large a claim; audit a smaller one")
        if self.errors:
            lines.append(f"errors: {len(self.errors):,} runs failed, first with {self.errors[0]}")
        endings = {
            "refuted": "The claim is refuted: the releases tell two neighbours apart too well.",
            "passed": "Passing is evidence, not proof: a small or unusual leak can go unseen.",
            "inconclusive": "Most runs failed, so the releases were hardly tested.",
        }
        return "\n".join([*lines, endings[self.verdict]])
