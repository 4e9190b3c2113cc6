"""What a budget buys, and what an agent's releases have cost."""
