# ruff: noqa  # FORWARDER
from runs.catalog.records import fact_evidence  # FORWARD
