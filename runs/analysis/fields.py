from runs.compare.spec import choice  # noqa: F401  # FORWARD
