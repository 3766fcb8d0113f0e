# ruff: noqa  # FORWARDER
from runs.models.access import Submission  # FORWARD
