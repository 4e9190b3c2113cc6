"""Budgets, and the mechanisms through which data reaches anything that is released.

Neighbouring streams differ by replacing one round's user: the context and every arm's reward.
Each mechanism clips its own input and derives its noise from that clip and its budget.
"""

from dpbandit.privacy.budget import Budget
from dpbandit.privacy.gaussian import GaussianSum
from dpbandit.privacy.ledger import Charge, Privacy
from dpbandit.privacy.running import RunningSum
from dpbandit.privacy.vertex import VertexChoice

__all__ = ["Budget", "Charge", "GaussianSum", "Privacy", "RunningSum", "VertexChoice"]
