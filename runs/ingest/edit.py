# ruff: noqa  # FORWARDER
from runs.ingest.curation import Edit  # FORWARD
