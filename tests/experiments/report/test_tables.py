"""Tables that go into a paper."""

import re

import numpy as np
import pytest
from scipy.stats import ttest_rel

import dpbandit
from dpbandit import InputError
from dpbandit.experiments.analysis.statistics import leaders
from dpbandit.privacy import Privacy


class Erring:
    """Errs at a rate that grows with `errors` and falls with epsilon."""

    def __init__(self, problem, *, seed, errors=0.0, epsilon=1.0):
        self.rng, self.rate = np.random.default_rng(seed), abs(errors) / min(epsilon, 10)
        if epsilon < np.inf:
            self.privacy = Privacy(epsilon, 1e-5, "joint", ())

    def act(self, context):
        return int(self.rng.random() < self.rate)

    def learn(self, context, arm, reward):
        pass


def play(*agents, **keys):
    environment = {"dim": 8, "intercepts": [[3, 0]]}
    spec = {"horizon": 200, "seeds": 5, "environment": environment, "agent": list(agents)}
    return dpbandit.run(spec | keys, progress=False)


@pytest.fixture(scope="module")
def results():
    rates = {"good": 0.2, "$x_1$ <twin>": 0.2, "bad": 0.6}
    agents = [
        {"name": Erring, "label": k, "errors": v, "epsilon": [1, 2]} for k, v in rates.items()
    ]
    return play(*agents, "fixed")


def rows(markdown):
    return [line[2:-2].split(" | ") for line in markdown.splitlines() if line.startswith("| ")]


def marked(markdown):
    return [row[0] for row in rows(markdown) if "**" in "".join(row)]


def test_columns_and_digits(results):
    header, first, *_ = rows(
        results.to_markdown(columns=["epsilon", "regret", "reward_mean"], digits=2)
    )
    row = results.summary.iloc[0]
    margin = row["regret_ci_high"] - row["regret_mean"]
    assert header == ["agent", "ε", "regret", "reward mean"]
    assert first == [
        "good",
        "1",
        f"{row['regret_mean']:.2f} ± {margin:.2f}",
        f"{row['reward_mean']:.2f}",
    ]
    labels = [row[0] for row in rows(results.to_markdown(columns=["regret"]))]
    assert labels[1:3] == ["good (ε = 1)", "good (ε = 2)"]
    with pytest.raises(InputError, match="nearest is 'regret'"):
        results.to_latex(columns=["regrt"])


def test_the_best_and_its_equals_are_marked_at_each_budget(results):
    twin = r"\$x\_1\$ \<twin\>"
    assert marked(results.to_markdown(best=True)) == ["fixed"]
    assert marked(results.to_markdown(best="private")) == ["good", "good", twin, twin]
    assert marked(results.to_markdown(best=True, columns=["reward"])) == ["fixed"]
    across = results.to_latex(best="private", across="epsilon", columns=["regret"])
    assert re.search(r"good & \\textbf{.*} & \\textbf{.*} \\\\", across)
    assert across.count(r"\textbf") == 4


def test_marks_agree_with_scipys_paired_test():
    rng, outcomes = np.random.default_rng(0), set()
    for _ in range(100):
        pair = 5 * rng.normal(size=6) + rng.normal(size=(2, 6)) + [[0], [1.2]]
        tied = ttest_rel(*pair).pvalue > 0.05
        outcomes.add(tied)
        finals = {i: {"seed": np.arange(6), "regret": row} for i, row in enumerate(pair)}
        assert leaders(finals, "regret") == ({0, 1} if tied else {pair.mean(axis=1).argmin()})
    assert len(outcomes) == 2


def test_a_label_holds_tex_only_when_asked_and_never_html(results):
    assert r"\$x\_1\$ $<$twin$>$ & " in results.to_latex()
    assert "$x_1$ <twin> & " in results.to_latex(math=True)
    assert ">$x_1$ &lt;twin&gt;</td>" in results._repr_html_()


@pytest.mark.parametrize(("grid", "edge"), [([0.5, 0.1, 0.9], True), ([-0.5, 0.1, 0.9], False)])
def test_tuning_says_when_its_winner_is_at_the_edge(grid, edge):
    results = play({"name": Erring, "tune": {"errors": grid}})
    assert list(results.tuning["at_edge"]) == [False, edge, False]
    assert (
        "edge of its grid, so try a wider one: Erring (errors = 0.1)" in results.to_markdown()
    ) == edge
