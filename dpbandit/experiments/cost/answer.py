"""The table, the verdict and the figure of `dpbandit cost`."""

import math
from typing import TYPE_CHECKING, Any

import pandas as pd

from dpbandit.core.origin import BASELINES, MODEL, REPLAY, RESAMPLED, TABLE
from dpbandit.experiments.cost.spec import NOT_PRIVATE, PRIVATE
from dpbandit.experiments.report.origins import origin_notes, source_note
from dpbandit.experiments.report.tables import Table, delta_note
from dpbandit.experiments.results.results import Results
from dpbandit.experiments.spec import labels

if TYPE_CHECKING:
    from matplotlib.figure import Figure

NO_RELEASE = "This output is computed from the exact data: it is not a private release."
_ONLY = {TABLE: "", REPLAY: "", RESAMPLED: ", on resampled rows", MODEL: ", in the model"}


def table(results: Results) -> Table:
    """Reward a user, with a row for each number of users and a column for each agent."""
    manifest, summary = results.manifest, results.summary
    largest = (summary.reward_mean / summary.horizon).abs().max() or 1
    digits = max(2 - math.floor(math.log10(largest)), 0)

    def shown(row: Any, name: str, high: str) -> str:
        mean, margin = row[name], row.get(high, math.nan) - row[name]
        return " ± ".join(f"{x / row.horizon:,.{digits}f}" for x in (mean, margin) if pd.notna(x))

    rows = []
    for users, group in summary.groupby("horizon"):
        agents = [row for _, row in group.sort_values(["agent", "epsilon"]).iterrows()]
        rows.append(
            [labels.value(users), agents[0].source]
            + [shown(row, "reward_mean", "reward_ci_high") for row in agents]
            + [shown(agents[0], "best_fixed_reward", "best_fixed_reward_ci_high")]
        )
    header = ["users", "source", *(f"ε = {labels.value(e)}" for e in _epsilons(summary))]
    header += ["not private", BASELINES["best_fixed"]]
    notes = [f"Means over {len(manifest.seeds)} seeds ± a 95% interval."]
    if "logging" in manifest.baselines:
        earned = shown(summary.iloc[0], "logging_reward", "logging_reward_ci_high")
        notes.insert(0, f"The logging policy earned {earned}.")
    if (summary.unit == "user").any():
        notes.append(
            "People return in this file: the budget is each person's, and users are rounds."
        )
    notes += [delta_note(manifest.cells), *origin_notes(results, manifest.cells)]
    title = f"Reward per user: {PRIVATE} at each ε, and {NOT_PRIVATE}, which is not private"
    return Table(title, header, 2, {"": rows}, notes)


def verdicts(results: Results) -> list[str]:
    """For each epsilon, from how many users on the agent is significantly above the best arm."""
    summary = results.summary.sort_values("horizon")
    if all(cell.origin["too_few_events"] for cell in results.manifest.cells):
        return [
            f"The log is too thin to tell whether {PRIVATE} overtakes the best fixed arm: it "
            "cannot separate the agents."
        ]
    lines = []
    for epsilon in _epsilons(summary):
        own = summary[(summary.agent == PRIVATE) & (summary.epsilon == epsilon)]
        ahead = own.reward_ci_low > own.best_fixed_reward
        if "best_fixed_regret" in own:  # where regret is known, it has less noise
            ahead = ahead.where(own.regret_mean.isna(), own.regret_ci_high < own.best_fixed_regret)
        lasting = own[ahead[::-1].cummin()[::-1].astype(bool)]
        subject = f"At ε = {labels.value(epsilon)}, {PRIVATE}"
        if len(lasting):
            first = lasting.iloc[0]
            verdict = f"overtakes the best fixed arm by {first.horizon:,} users"
        else:
            first = own.iloc[-1]
            verdict = f"does not clearly overtake the best fixed arm within {first.horizon:,} users"
        lines.append(f"{subject} {verdict}{_ONLY[first.source]}.")
    return lines


def figure(results: Results) -> "Figure":
    import matplotlib as mpl

    from dpbandit.experiments.report.figures import plots, style

    summary = results.summary
    made_up = summary.horizon[summary.source.isin([MODEL, RESAMPLED])]
    with mpl.rc_context(style.theme(small=False)):
        drawn = plots.ResultsFigure((9, 4.6), layout="constrained")
        left, right = drawn.subplots(1, 2, sharey=True)
        results.plot("epsilon", ax=left, legend=False)
        results.plot("users", ax=right, legend=False)
        users = results.manifest.figures[1].where["horizon"]
        left.set_title(f"with {labels.value(users)} users")
        right.set_ylabel("")
        low, high = right.dataLim.intervaly
        if low < high:  # the differences matter here, not the distance from 0
            right.set_ylim(low - 0.05 * (high - low), high + 0.05 * (high - low))
        if len(made_up):
            real = summary.horizon[summary.horizon < made_up.min()]
            start = real.max() if len(real) else made_up.min()
            right.axvspan(start, made_up.max(), color="0.5", alpha=0.1, linewidth=0)
            right.set_title(f"shaded: {summary.source[made_up.index[0]]}")
        note = " ".join([*source_note(results.manifest.cells), NO_RELEASE])
        look: Any = {"loc": "outside lower center", "ncols": 4, "frameon": False}
        drawn.legend(*right.get_legend_handles_labels(), title=note, title_fontsize="small", **look)
    return drawn


def _epsilons(summary: pd.DataFrame) -> list[float]:
    return sorted(set(summary.epsilon[summary.agent == PRIVATE]))
