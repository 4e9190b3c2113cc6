import pytest
from support.episodes import play_episode


@pytest.fixture
def play():
    """One run's regret, and uniform play's."""

    def totals(*arguments, **options):
        episode = play_episode(*arguments, **options)
        return episode.regrets.sum(), episode.uniform

    return totals
