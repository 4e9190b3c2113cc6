"""The regret harness: specs, runs, stored results, summaries and figures."""
