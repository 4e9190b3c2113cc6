"""The parts of the environments that read a file."""
