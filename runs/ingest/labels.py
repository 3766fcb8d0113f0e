# ruff: noqa  # FORWARDER
from runs.ingest.delivery import parse_labels  # FORWARD
from runs.ingest.delivery import checked_labels  # FORWARD
from runs.ingest.delivery import checked_key  # FORWARD
