from runs.reports.charts.runs import CellSide as Side  # noqa: F401  # FORWARD
from runs.reports.charts.runs import dots_figure, series_figure  # noqa: F401  # FORWARD
