from runs.reports.charts.runs import history_figure  # noqa: F401  # FORWARD
