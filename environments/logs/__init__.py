"""The parts of `dpbandit/Log-v0`."""
