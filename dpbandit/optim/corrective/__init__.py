"""Private corrective Frank-Wolfe: choose a vertex rarely, and refit the chosen ones' weights.

`rounds` is the only file that touches data, and it feeds mechanisms alone. `schedule` divides the
budget. `learner` makes the releases. `model` holds all that follows from them.
"""
