from runs.reports.grid import shade_of as heat  # noqa: F401  # FORWARD
