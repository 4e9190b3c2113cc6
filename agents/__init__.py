"""The built-in agents, one a file. They register as `dpbandit.agents` entry points."""
