# ruff: noqa  # FORWARDER
from runs.stats.arrays import ROUNDING  # FORWARD
from runs.stats.arrays import Moments  # FORWARD
from runs.stats.arrays import pool  # FORWARD
from runs.stats.arrays import order_statistics  # FORWARD
