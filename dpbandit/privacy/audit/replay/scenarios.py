"""Where to put the replaced user, and among whom."""

from collections.abc import Iterator

import numpy as np

from dpbandit.core.seeding import generator
from dpbandit.privacy.audit.replay.runs import Run, Scenario, rounds_per_user
from dpbandit.privacy.audit.streams import Stream, ordinary_stream, silent_stream

_DELAY = 7
_EXTRA_VISITS = 2  # beyond those that the guarantee covers; they must not be learned from


def scenarios(pilot: Run, plain: Scenario) -> Iterator[Scenario]:
    """The most telling first: a user of each line of the ledger, and then of other epochs."""
    problem, horizon = plain.problem, plain.problem.horizon
    times = pilot.listener.moments
    starts = [0, *times[:-1]] if times else [0, horizon // 2, horizon - 1]
    lines = reversed(getattr(pilot.privacy, "mechanisms", ()))
    firsts = {(line.name, line.carry > 0): line.rounds.start for line in lines if line.rounds}
    needed = sorted({start for start in firsts.values() if start < horizon}) or [0]
    late = starts[3 * len(starts) // 4]

    def at(index: int, setting: str = "") -> Scenario:
        where = f"in round {index + 1} of {plain.description}{setting}"
        return plain._replace(description=where, rounds=(min(index, horizon - 1),))

    yield from map(at, needed)
    yield at(late)
    masks = None
    if pilot.loop.takes_mask:
        draws = generator(0, "audit masks").random((horizon, problem.arms))
        masks = draws >= np.minimum(draws.max(1, keepdims=True), 0.3)
    setting = ", with late rewards" + ("" if masks is None else " and masks")
    yield at(needed[-1], setting)._replace(delay=_DELAY, masks=masks)
    visits = rounds_per_user(pilot.privacy) + _EXTRA_VISITS * (
        getattr(pilot.privacy, "rounds_per_user", None) is not None
    )
    for start, gap in ((needed[-1], 1), (0, horizon // (2 * visits))) if visits > 1 else ():
        rounds = tuple(range(start, horizon, max(gap, 1))[:visits])
        yield at(start, f", returning {len(rounds) - 1} times")._replace(rounds=rounds)
    yield at(needed[-1], ", among silent users")._replace(others=silent_stream(problem))
    others = [*(time - 1 for time in times[:1]), starts[len(starts) // 3], starts[-1], horizon - 1]
    yield from (at(index) for index in dict.fromkeys(others) if index not in (*needed, late))


def other_crowds(plain: Scenario) -> dict[str, Stream]:
    """Streams that share no user with the ordinary one. Each round's best arm is learned."""
    opposite = ordinary_stream(plain.problem, -1)
    return {
        "opposite": opposite,
        "silent": silent_stream(plain.problem),
        "far larger": Stream(30 * opposite.contexts[::-1] + 30, 1000 * opposite.rewards),
    }
