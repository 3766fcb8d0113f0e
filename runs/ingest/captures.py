# ruff: noqa  # FORWARDER
from runs.ingest.parsing import host_facts  # FORWARD
from runs.ingest.parsing import json_object  # FORWARD
