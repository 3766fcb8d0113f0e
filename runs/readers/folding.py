# ruff: noqa  # FORWARDER
from runs.readers.merging import fold  # FORWARD
from runs.readers.merging import merged  # FORWARD
