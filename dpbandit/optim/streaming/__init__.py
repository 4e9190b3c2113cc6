"""The streaming Frank-Wolfe recursion of Han et al. (2022)."""
