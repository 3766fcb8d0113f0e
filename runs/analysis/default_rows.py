# ruff: noqa  # FORWARDER
from runs.analysis.arrangement import in_order_of_trial  # FORWARD
from runs.analysis.arrangement import default_rows  # FORWARD
from runs.analysis.arrangement import _is_shared  # FORWARD
