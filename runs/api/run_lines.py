# ruff: noqa  # FORWARDER
from runs.api.run_exports import _FIELDS  # FORWARD
from runs.api.run_exports import PAGE  # FORWARD
from runs.api.run_exports import json_lines  # FORWARD
from runs.api.run_exports import csv_lines  # FORWARD
from runs.api.run_exports import _number_fields  # FORWARD
from runs.api.run_exports import _pages  # FORWARD
from runs.api.run_exports import _metrics_with_sd  # FORWARD
from runs.api.run_exports import _dimension_fields  # FORWARD
