"""Leaks that can be planted in any built-in agent."""

import contextlib
from dataclasses import replace
from unittest import mock

from dpbandit.privacy import RunningSum, release
from dpbandit.privacy.accounting.ledger import Epoch
from dpbandit.privacy.mechanisms import continual, generalized, gram, local
from dpbandit.privacy.mechanisms.running import BookedSum
from dpbandit.registry import agent_class

WAYS = ("a weak source", "an understated sensitivity", "another charge")


@contextlib.contextmanager
def less_noise(name, way, part=0.8):
    """The mechanism of that name gets `part` of the noise that it needs, in one of `WAYS`."""
    gate, take, allocate, fill = release.release, Epoch.take, RunningSum._allocate, RunningSum._fill
    line = BookedSum.line

    def leaky_gate(charge, exact, randomise):
        choice = charge.noise == "gumbel"
        if charge.name != name or way == "another charge":
            return gate(charge, exact, randomise)
        if way == "an understated sensitivity":
            return gate(charge, exact / part, randomise) * (1 if choice else part)
        return gate(charge, exact, lambda x: randomise(x / part) * (1 if choice else part))

    def leaky_take(epoch, wanted):
        charge = take(epoch, wanted)
        cheated = wanted == name and way == "another charge"
        return replace(charge, scale=part * charge.scale) if cheated else charge

    def leaky_line(*arguments):
        charge = line(*arguments)
        if charge.name != name or way != "an understated sensitivity":
            return charge
        return replace(charge, sensitivity=part * charge.sensitivity, scale=part * charge.scale)

    def leaky_allocate(sums, *arguments):
        allocate(sums, *arguments)
        if sums.charge().name == name and way == "an understated sensitivity":
            sums.sums = sums.sums._replace(clip=sums.sums.clip / part)

    def leaky_fill(sums, noise):
        fill(sums, noise)
        noise *= part if sums.charge().name == name and way == "a weak source" else 1

    with (
        mock.patch.object(BookedSum, "line", leaky_line),
        mock.patch.object(RunningSum, "_allocate", leaky_allocate),
        mock.patch.object(RunningSum, "_fill", leaky_fill),
        mock.patch.object(release, "release", leaky_gate),
        mock.patch.object(Epoch, "take", leaky_take),
    ):
        yield


@contextlib.contextmanager
def less_running_noise(way, part=0.8):
    """The same for the mechanisms that release throughout, in the first two ways."""
    sums, fill, clipped, law = (
        continual.Sums,
        generalized.Noise.fill,
        gram._clipped,
        local._calibrate,
    )

    def leaky_sums(*fields):
        honest = sums(*fields)
        if way == "an understated sensitivity":
            return honest._replace(clip=honest.clip / part)
        return honest._replace(scale=honest.scale * part)

    def weak_fill(noise, rows):
        fill(noise, rows)
        rows *= part

    with contextlib.ExitStack() as stack:
        stack.enter_context(mock.patch.object(continual, "Sums", leaky_sums))
        if way == "a weak source":
            stack.enter_context(mock.patch.object(generalized.Noise, "fill", weak_fill))
            stack.enter_context(mock.patch.object(local, "_calibrate", lambda e: law(e / part)))
        else:
            stack.enter_context(
                mock.patch.object(gram, "_clipped", lambda v, c: clipped(v, c / part**0.5))
            )
        yield


def with_unpaid_count(name):
    """The agent, with a trace of how often it has played the first arm in its estimate."""

    class Counting(agent_class(name)):
        pulls = 0

        def learn(self, context, arm, reward, user=None):
            super().learn(context, arm, reward, user)
            self.pulls += arm == 0

        def released(self):
            return super().released() + 1e-6 * self.pulls

    return Counting


def with_private_end(name):
    """The agent, with epochs that cannot end on a user who played the first arm."""

    class Waiting(agent_class(name)):
        def learn(self, context, arm, reward, user=None):
            if arm or self.rounds < self.pause - 1 or self.pause < 2:
                super().learn(context, arm, reward, user)

    return Waiting
