"""The parts of the linear, logistic and Poisson environments."""
