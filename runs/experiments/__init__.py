"""Experiments as they run: the agents' reports, lists of them, and what follows an end."""
