"""Comparing a run's metrics with the figures that its tool printed."""


def as_printed(metrics, printed):
    """The metrics that were printed. Below 1, a finer figure that rounds to one counts as it."""
    return {
        name: value if value < 1 and round(metrics[name], 2) == value else metrics[name]
        for name, value in printed.items()
    }
