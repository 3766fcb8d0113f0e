"""The `auto` test."""

from runs.stats.welch import Welch


class Auto(Welch):
    name = "auto"
