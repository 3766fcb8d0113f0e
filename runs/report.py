"""A name that release 0.1.0 documented, kept importable. The code is in `runs.reports`."""
