"""Feedback as it comes in practice: late rewards, returning users and arms that come and go."""
