"""Budgets, and the mechanisms through which data reaches anything that is released.

Neighbouring streams differ by replacing one round's user: the context and every arm's reward.
Each mechanism clips its own input and derives its noise from that clip and its budget.
"""

from dpbandit.privacy.accounting.budget import Budget
from dpbandit.privacy.accounting.charge import Charge
from dpbandit.privacy.accounting.ledger import Ledger, Privacy
from dpbandit.privacy.mechanisms.gaussian import GaussianSum
from dpbandit.privacy.mechanisms.running import RunningSum
from dpbandit.privacy.mechanisms.vertex import VertexChoice

__all__ = ["Budget", "Charge", "GaussianSum", "Ledger", "Privacy", "RunningSum", "VertexChoice"]
