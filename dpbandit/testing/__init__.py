"""Checks that an agent or an environment keeps its contract. Each error names the likely cause."""
