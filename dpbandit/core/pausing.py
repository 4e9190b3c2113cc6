"""What agents, optimizers and mechanisms that take in one round after another have in common."""

from typing import Any

from dpbandit.checks import InputError


class Pausing:
    """Counts rounds, pauses compiled code for work in NumPy, and refuses half-done updates.

    Attributes:
        rounds: Rounds learned so far.
        pause: The value of `rounds` at which `on_pause` is next called.
    """

    rounds = 0
    pause = -1
    _kernels: tuple[str, ...] = ()  # cached attributes that hold compiled code, and do not pickle
    _updating = False  # stays true if an update is cut short, as by Ctrl-C

    def on_pause(self) -> None:
        """Refit, or draw more noise, and move `pause` on."""

    def _begin_update(self) -> None:
        if self._updating:
            raise InputError(
                f"an earlier call to this {type(self).__name__} was interrupted or failed halfway; "
                "going on could reuse its noise or count a user twice, so build a new one"
            )
        self._updating = True

    def _end_update(self, rounds: int) -> None:
        """`rounds` is the new total."""
        self.rounds = rounds
        if rounds == self.pause:
            self.on_pause()
        self._updating = False

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key not in self._kernels}
