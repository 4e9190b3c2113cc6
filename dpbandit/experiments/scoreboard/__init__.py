"""The scoreboard: agents' regret on many kinds of problem, against the best known."""
