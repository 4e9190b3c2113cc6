"""The order of acting and learning, against a queue written out by hand."""

import numpy as np
import pytest

from dpbandit import InputError
from dpbandit.core.feedback.timeline import Feedback, Timeline


def handed_over(feedback, sizes, seed=0):
    """(round, rounds played by then) for each reward, in the order of learning."""
    timeline, held, played, found = Timeline(feedback, seed), {}, 0, []
    for size in sizes:
        for step in timeline.extend(size).tolist():
            if step < 0:
                found.append((held.pop(~step), played))
            else:
                assert step not in held
                assert step < timeline.slots
                held[step], played = played, played + 1
    assert played == sum(sizes)
    return found


@pytest.mark.parametrize(("delay", "batch"), [(0, 1), (1, 1), (7, 1), (0, 10), (13, 5), (500, 1)])
def test_fixed_delays_and_batches(delay, batch):
    queue, expected = [], []
    for t in range(100):
        queue.append(t)
        while (t + 1) % batch == 0 and queue and queue[0] + delay <= t:
            expected.append((queue.pop(0), t + 1))
    assert handed_over(Feedback(delay, batch), [1, 2, 30, 7, 60]) == expected


@pytest.mark.parametrize(("distribution", "variance"), [("geometric", 420), ("uniform", 140)])
def test_random_delays_have_their_law_whatever_the_blocks(distribution, variance):
    feedback = Feedback(20, 1, distribution)
    found = handed_over(feedback, [20_000])
    assert found == handed_over(feedback, [1, 998, 1, 19_000])
    assert found != handed_over(feedback, [20_000], seed=1)
    delays = np.array([played - 1 - t for t, played in found])
    assert delays.min() == 0
    assert delays.mean() == pytest.approx(20, rel=0.03)
    assert delays.var() == pytest.approx(variance, rel=0.06)


def test_slots_do_not_grow_with_the_horizon():
    timeline = Timeline(Feedback(50, 30), 0)
    for _ in range(200):
        timeline.extend(100)
    assert timeline.slots <= 50 + 30 + 100


@pytest.mark.parametrize(
    "options", [{"delay": -1}, {"delay": 0.5}, {"batch": 0}, {"distribution": "reward"}]
)
def test_bad_options_are_named(options):
    with pytest.raises(InputError, match=f"^{next(iter(options))} = "):
        Feedback(**options)
