"""Drawing figures with Matplotlib and seaborn."""
