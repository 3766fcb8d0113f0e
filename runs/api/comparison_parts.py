# ruff: noqa  # FORWARDER
from runs.api.comparison_exports import _MOST_RUNS  # FORWARD
from runs.api.comparison_exports import _METRIC  # FORWARD
from runs.api.comparison_exports import _Chart  # FORWARD
from runs.api.comparison_exports import _Charts  # FORWARD
from runs.api.comparison_exports import _Figure  # FORWARD
from runs.api.comparison_exports import _Evidence  # FORWARD
from runs.api.comparison_exports import Charts  # FORWARD
from runs.api.comparison_exports import OneChart  # FORWARD
from runs.api.comparison_exports import OneCell  # FORWARD
from runs.api.comparison_exports import _with_colours  # FORWARD
from runs.api.comparison_exports import _light_theme  # FORWARD
