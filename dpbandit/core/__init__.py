"""What agents, environments and the harness agree on: the problem, the bases and the links."""
