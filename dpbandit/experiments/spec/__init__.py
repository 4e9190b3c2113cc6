"""Reading a spec, and expanding it into pairs of an environment and an agent."""
