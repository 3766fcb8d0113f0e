from runs.reports.charts.runs import charts_of  # noqa: F401  # FORWARD
