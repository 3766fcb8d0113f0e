# ruff: noqa  # FORWARDER
from runs.compare.evidence import FORMAT  # FORWARD
from runs.compare.evidence import FrozenRun  # FORWARD
from runs.compare.evidence import freeze  # FORWARD
from runs.compare.evidence import FrozenRuns  # FORWARD
